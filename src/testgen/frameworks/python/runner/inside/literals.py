"""Spell a result as `testgen.support.calls.render_literal` does, within bounds and without running its code."""

from __future__ import annotations

from collections.abc import Iterable
from math import isfinite
from typing import Any

MAX_CHARS = 10_000
_MAX_DEPTH = 30


class OpaqueError(Exception):
    """No literal of a reasonable size spells the value."""


def spell(value: Any, room: int = MAX_CHARS, depth: int = 0) -> str:
    text = _scalar(value, room) or _container(value, room, depth + 1)
    if len(text) > room:
        raise OpaqueError
    return text


def _scalar(value: Any, room: int) -> str:
    kind = type(value)
    if value is None or kind is bool:
        return repr(value)
    if issubclass(kind, int) and int.bit_length(value) <= MAX_CHARS:
        return int.__repr__(value)
    if issubclass(kind, float):
        return float.__repr__(value) if isfinite(value) else f'float("{float.__repr__(value)}")'
    if issubclass(kind, str) and str.__len__(value) <= room:
        text = str.__repr__(value)
        return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text
    if kind is bytes and len(value) <= room:
        return repr(value)
    if kind is complex and isfinite(value.real) and isfinite(value.imag):
        return repr(value)
    return ""


def _container(value: Any, room: int, depth: int) -> str:
    kind = type(value)
    if issubclass(kind, list):
        return f"[{', '.join(_items(list.__iter__(value), room, depth))}]"
    if issubclass(kind, tuple):
        items = _items(tuple.__iter__(value), room, depth)
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    if issubclass(kind, dict):
        # An OrderedDict keeps an order of its own, so this asks the value itself.
        items = _items((part for pair in value.items() for part in pair), room, depth)
        return "{" + ", ".join(map("{}: {}".format, items[::2], items[1::2])) + "}"
    if issubclass(kind, (set, frozenset)):
        items = sorted(_items(value, room, depth), key=lambda text: (len(text), text))
        text = "{" + ", ".join(items) + "}" if items else "set()"
        return text if issubclass(kind, set) else f"frozenset({text})"
    raise OpaqueError


def _items(values: Iterable[Any], room: int, depth: int) -> list[str]:
    if depth > _MAX_DEPTH:
        raise OpaqueError
    texts = []
    for value in values:
        texts.append(spell(value, room, depth))
        room -= len(texts[-1]) + 2
    return texts
