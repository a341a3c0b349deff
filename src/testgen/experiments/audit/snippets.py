"""The files that Python code in a shell line plainly opens."""

import re

_LITERAL = r"""[rf]?["']([^"'\n]{1,300})["']"""
_ASSIGNED = re.compile(rf"\b(\w{{1,60}}) ?= ?(?:(?:pathlib\.)?Path\()?{_LITERAL}")
_TARGET = rf"(?:{_LITERAL}|(\w{{1,60}}))"
_OPENED = re.compile(rf"""\bopen\( ?{_TARGET} ?(?:, ?(?:mode ?= ?)?["']([rwaxbt+]{{1,3}})["'])?""")
_METHOD = re.compile(rf"(?:Path\({_TARGET}\)|\b(\w{{1,60}}))\.(read|write)_(?:text|bytes)\(")


def files_in_python(code: str) -> tuple[list[str], list[str]]:
    """The paths read and the paths written."""
    names = dict(_ASSIGNED.findall(code))
    uses = [
        (text or names.get(name), bool(set(mode) & set("wax+"))) for text, name, mode in _OPENED.findall(code)
    ]
    uses += [
        (text or names.get(inner or name), verb == "write")
        for text, inner, name, verb in _METHOD.findall(code)
    ]
    return [path for path, writes in uses if path and not writes], [
        path for path, writes in uses if path and writes
    ]
