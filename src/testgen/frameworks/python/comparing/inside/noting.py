"""Note the calls that tests make, spelled so that `calls.py` can read them. It changes nothing that they do."""

from __future__ import annotations

import collections
import contextlib
import datetime
import decimal
import enum
import fractions
import inspect
import json
import os
import pathlib
import sys
import types
from os import O_APPEND, O_CREAT, O_WRONLY, close, write  # by name, since tests patch `os`
from os import open as open_descriptor
from typing import Any

_NOTES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "notes.jsonl")
_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(_NOTES))) + os.sep
_MAX_LOOKS, _MAX_KEPT, _MAX_CHARS, _MAX_DEPTH, _MAX_ITEMS, _MAX_OBJECTS = 1500, 200, 500, 5, 30, 20_000
_encode = json.JSONEncoder().encode
_FIELDS = {
    datetime.datetime: ("year", "month", "day", "hour", "minute", "second", "microsecond"),
    datetime.date: ("year", "month", "day"),
    datetime.time: ("hour", "minute", "second"),
    datetime.timedelta: ("days", "seconds", "microseconds"),
    fractions.Fraction: ("numerator", "denominator"),
    range: ("start", "stop", "step"),
}


class _UnspellableError(Exception):
    """No short expression makes the value."""


class Noter:
    def __init__(self) -> None:
        self._looks: collections.Counter[str] = collections.Counter()
        self._kept: dict[str, set[str]] = collections.defaultdict(set)
        self._made: dict[int, tuple[Any, str]] = {}
        """How each object was constructed. It is held, so that no other gets its id."""
        self._is_busy = False

    def loaded(self, path: str, module: str) -> Any:
        self._note("module", path, module)
        self._note("django", os.environ.get("DJANGO_SETTINGS_MODULE", ""))
        for folder in map(os.path.abspath, sys.path):
            if folder.startswith(_ROOT):
                self._note("folder", folder[len(_ROOT) :])
        return self.called

    def called(self, function: str, receiver: Any, given: dict[str, Any]) -> None:
        """`given` has the parameters by name, with their stars."""
        if self._is_busy:  # spelling an object may run its methods
            return
        self._is_busy = True
        try:
            with contextlib.suppress(Exception):  # an error here would be the caller's
                self._look(function, receiver, given)
        finally:
            self._is_busy = False

    def _look(self, function: str, receiver: Any, given: dict[str, Any]) -> None:
        self._looks[function] += 1
        is_new = function.endswith(".__init__") and id(receiver) not in self._made
        is_wanted = self._looks[function] <= _MAX_LOOKS and len(self._kept[function]) < _MAX_KEPT
        if is_new and len(self._made) < _MAX_OBJECTS:
            arguments = {name: self._text(value) for name, value in given.items()}
            if not any(name[0] == "*" and given[name] for name in given):
                named = ", ".join(
                    f"{name}={text}" for name, text in arguments.items() if text and name[0] != "*"
                )
                self._made[id(receiver)] = receiver, f"{_named(type(receiver))}({named})"
        if is_wanted:
            made = "" if receiver is None else _named(type(receiver)) if is_new else self._text(receiver)
            self._note("call", function, made, *(self._text(value) for value in given.values()))

    def _note(self, kind: str, *parts: str) -> None:
        line, kept = _encode([kind, *parts]), self._kept[parts[0] if kind == "call" else kind]
        if line not in kept:
            kept.add(line)
            descriptor = open_descriptor(_NOTES, O_WRONLY | O_APPEND | O_CREAT, 0o600)
            write(descriptor, line.encode() + b"\n")
            close(descriptor)

    def _text(self, value: Any) -> str:
        try:
            return self._spell(value, 0)
        except Exception:
            return ""

    def _spell(self, value: Any, depth: int) -> str:
        if depth > _MAX_DEPTH:
            raise _UnspellableError
        text = _scalar(value) or self._composite(value, depth + 1)
        if len(text) > _MAX_CHARS:
            raise _UnspellableError
        return text

    def _composite(self, value: Any, depth: int) -> str:
        kind = type(value)
        if id(value) in self._made:
            return self._made[id(value)][1]
        if kind in (list, tuple, set, frozenset, dict) and len(value) > _MAX_ITEMS:
            raise _UnspellableError
        if kind is dict:
            return (
                "{"
                + ", ".join(f"{self._spell(k, depth)}: {self._spell(v, depth)}" for k, v in value.items())
                + "}"
            )
        if kind in (list, tuple, set, frozenset):
            items = [self._spell(item, depth) + ", " for item in value]
            if kind in (list, tuple):
                return ("[{}]" if kind is list else "({})").format("".join(items))
            return "{" + "".join(sorted(items)) + "}" if items else "set()"
        if kind in _FIELDS:
            zone = [f"tzinfo={_named_zone(value.tzinfo)}"] if getattr(value, "tzinfo", None) else []
            return f"{_named(kind)}({', '.join([*(str(getattr(value, f)) for f in _FIELDS[kind]), *zone])})"
        fields = ", ".join(f"{name}={self._spell(each, depth)}" for name, each in _fields(value).items())
        return f"{_named(kind)}({fields})"


def _scalar(value: Any) -> str:
    kind = type(value)
    if value is None or kind in (bool, int, str, bytes):
        return repr(value)
    if kind is float:
        return repr(value) if value - value == 0 else f"_('builtins:float')('{value}')"
    if kind is decimal.Decimal or isinstance(value, pathlib.PurePath):
        return f"{_named(kind)}({str(value)!r})"
    if isinstance(value, enum.Enum):
        members = [value.name, *list(kind.__members__)[:12]]
        return "one_of(" + ", ".join(_named(kind, f".{member}") for member in members) + ")"
    return _named(value) if isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)) else ""


def _named(value: Any, member: str = "") -> str:
    module = sys.modules[value.__module__]
    if "<" in value.__qualname__ or "test" in module.__name__.rpartition(".")[2] or "mock" in module.__name__:
        raise _UnspellableError
    return f"_('{module.__name__}:{value.__qualname__}{member}')"


def _named_zone(zone: Any) -> str:
    if zone.utcoffset(None) != datetime.timedelta(0):
        raise _UnspellableError
    return "_('datetime:timezone.utc')"


def _fields(value: Any) -> dict[str, Any]:
    """A guess at how to construct it, from its attributes. A wrong one is only another input."""
    file = getattr(sys.modules[type(value).__module__], "__file__", None) or ""
    if type(value) is types.SimpleNamespace:
        return dict(vars(value))
    if not file.startswith(_ROOT):
        raise _UnspellableError
    parameters = inspect.signature(type(value)).parameters.values()
    own = {name: each for name, each in getattr(value, "__dict__", {}).items() if name[0] != "_"}
    fields = own if any(each.kind is each.VAR_KEYWORD for each in parameters) else {}
    for each in (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)):
        names = [name for name in (each.name, f"_{each.name}") if hasattr(value, name)]
        if names:
            fields[each.name] = getattr(value, names[0])
        elif each.default is each.empty:
            raise _UnspellableError
    return fields


# Each file that is noted runs this one by its path, and all share the first Noter.
noter = vars(sys).setdefault("_testgen_noter", Noter())
