"""Smaller versions of an input, for making a question easy to answer."""

from collections.abc import Iterator
from typing import Any

from testgen.support.calls import parse_call

_MAX_CANDIDATES = 40


def smaller_calls(call: str) -> list[str]:
    """Calls like this one with less in them, smallest first."""
    parsed = parse_call(call)
    if parsed is None:
        return []
    found = {
        str(parsed.with_value(index, smaller))
        for index, value in enumerate(parsed.values)
        for smaller in _smaller(value)
    }
    return sorted((text for text in found if len(text) < len(call)), key=size)[:_MAX_CANDIDATES]


def size(call: str) -> tuple[int, str]:
    """Orders calls from the easiest to read."""
    return len(call), call


def shorter(items: list[Any]) -> Iterator[list[Any]]:
    """The list cut down to each half and quarter, or with one of those or a single item left out."""
    for parts in (2, 4, 8):
        step = max(1, -(-len(items) // parts))
        for start in range(0, len(items), step):
            if parts < 8 and step < len(items):
                yield items[start : start + step]
            if rest := items[:start] + items[start + step :]:
                yield rest


def _smaller(value: Any) -> Iterator[Any]:
    if isinstance(value, bool):
        return
    if isinstance(value, int):
        yield from (int(value / divisor) for divisor in (10, 2) if abs(value) < 10**15)
        yield from (1, 2, 3, 5)
    elif isinstance(value, str):
        separator = " " if " " in value.strip() else ""
        parts = value.split(" ") if separator else list(value)
        # Taking characters out of "2024-03-01" or "(a(b))" would break a format that we do not know.
        if separator or value.isalnum():
            yield from (separator.join(kept) for kept in shorter(parts))
    elif isinstance(value, list):
        yield from shorter(value)
        for index, item in enumerate(value[:6]):
            yield from ([*value[:index], small, *value[index + 1 :]] for small in _smaller(item))
