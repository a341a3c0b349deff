"""Ask for JSON of one shape, and find the JSON or the code in a reply that may also hold prose and broken fences."""

import ast
import re
from contextlib import suppress
from textwrap import dedent
from typing import Any

from testgen.support.calls import parse_python
from testgen.support.markdown import find_fences

MAX_ATTEMPTS = 200
"""Bounds the parses spent on one reply, so that nonsense cannot take quadratic time."""

_PYTHON = {"python", "python3", "py", "py3", "pytest"}
_CODE_START = re.compile(
    r"(?:async def|def|class|import|assert|for|while|if|with) |from [\w.]+ import |try:|#!|@\w|\"\"\""
    r"|[A-Za-z_][\w.]*(?:\(| ?= ?|: [\w\[\], |]{1,80} = )"
)
_JSON_START = re.compile(r"[{\[]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_DATA_START = re.compile(r"""\{\s*+(?:["'}]|//)|\[\s*+(?:["'{\[\]]|-?\d|true|false|null)""")
_CLOSED_AFTER_CODE = re.compile(r"(?m)(?<=[^`\s])(?=```[ \t]*+$)")


def extract_json(text: str) -> Any:
    """The JSON object or array in a reply, or None. Part of a cut-off value is never returned."""
    import json_repair

    text = _without_reasoning(text)
    for source in (*(fence.body for fence in find_fences(text) if fence.language == "json"), text):
        # json-repair would complete a value that was cut off, and make one of the brackets in prose.
        # It gets only whole spans that start as data, and the longest first, because of "[1]".
        for span in sorted(filter(_DATA_START.match, _bracketed(source)), key=len, reverse=True):
            with suppress(ValueError, RecursionError):
                if isinstance(value := json_repair.loads(span), dict | list):
                    return value
    return None


def extract_code(text: str, language: str = "python") -> str:
    """The code in a reply, ending in a newline, or "" if there is none. It may still not parse.

    Of several fenced blocks, the longest that defines something wins over those that show usage.
    """
    text = _without_reasoning(text)
    names = _PYTHON if language in _PYTHON else {language.lower()}
    mended = _CLOSED_AFTER_CODE.sub("\n", text)
    fences = find_fences(mended, indented=False) or find_fences(mended)
    blocks = [(f.language, f.body.strip("\n").rstrip()) for f in fences if f.body.strip()]
    fenced = [code for name, code in blocks if name in names] or [code for name, code in blocks if not name]
    if language not in _PYTHON:
        code = max(fenced or [code for _, code in blocks] or [text.strip()], key=len)
    elif _is_python(text):
        code = dedent(text).strip("\n").rstrip()  # any fence in it is part of a string
    else:
        code = max([*fenced, _unfenced(text)], key=_rank)
    return f"{code}\n" if code else ""


def _without_reasoning(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text


def _unfenced(text: str) -> str:
    """Code that comes before any fence, without the prose around it."""
    lines = re.split(r"^[ \t]*(?:```|~~~)", text, maxsplit=1, flags=re.MULTILINE)[0].split("\n")
    start = next((i for i, line in enumerate(lines) if _CODE_START.match(line)), len(lines))
    lines = lines[start:]
    prose = [i for i, line in enumerate(lines) if line[:1].isalpha() and not _CODE_START.match(line)]
    for end in [*prose[:MAX_ATTEMPTS], len(lines)][::-1]:
        if _is_python(code := "\n".join(lines[:end]).rstrip()):
            return code
    return "\n".join(lines).rstrip()


def _rank(code: str) -> tuple[bool, bool, int]:
    defines = re.search(r"^(?:async def|def|class) ", code, re.MULTILINE) is not None
    return defines, _is_python(code), len(code)


def _is_python(code: str) -> bool:
    """Whether it parses and is more than a bare word, as "Sorry" would be."""
    module = parse_python(dedent(code))
    last = module.body[-1] if module and module.body else None
    if isinstance(last, ast.AnnAssign):
        return last.value is not None  # "Note: done" parses as an annotation
    return last is not None and not (isinstance(last, ast.Expr) and isinstance(last.value, ast.Name))


def _bracketed(text: str) -> list[str]:
    """The outermost spans with balanced brackets."""
    spans: list[str] = []
    position = 0
    for _ in range(MAX_ATTEMPTS):
        if not (opening := _JSON_START.search(text, position)):
            break
        start = opening.start()
        if end := _closing(text, start):
            spans.append(text[start:end])
        elif re.match(r'[{\[]\s*["{\[]', text[start : start + 200]):
            break  # data that was cut off: all that follows is inside it
        position = end or start + 1
    return spans


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for token in _JSON_TOKEN.finditer(text, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return token.end()
    return None


def closed_schema(**properties: object) -> dict[str, object]:
    """For `Request.schema`: an object that has these properties and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
