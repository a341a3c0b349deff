"""Expand `parametrize` marks into rows that carry pytest's own ids."""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any, Optional

_LONGEST_ID = 100
"""Newer releases of pytest shorten longer strings in ids."""
_UNNAMED = (list, tuple, dict, set, frozenset, range)


class NeedsPytestError(Exception):
    """The direct path cannot be sure to give what pytest would."""


def require(condition: object) -> None:
    if not condition:
        raise NeedsPytestError


Row = tuple[Optional[str], dict[str, Any], list[Any]]
"""An id (None if the test has no parameters), arguments and marks. Plain, as each fork makes thousands."""


def parameter_rows(marks: list[Any]) -> list[Row]:
    """Every combination of the marks' rows."""
    tables = [_rows(*mark.args, **mark.kwargs) for mark in marks]
    return functools.reduce(_product, tables) if tables else [(None, {}, [])]


def _product(first: list[Row], second: list[Row]) -> list[Row]:
    require(not first[0][1].keys() & second[0][1].keys())
    return [(f"{a[0]}-{b[0]}", {**a[1], **b[1]}, a[2] + b[2]) for a in first for b in second]


def _rows(argnames: Any, argvalues: Any, *, ids: Any = None) -> list[Row]:
    names = [name.strip() for name in argnames.split(",")] if isinstance(argnames, str) else list(argnames)
    require(all(names) and len(set(names)) == len(names) and "request" not in names)
    require(type(argvalues) in (list, tuple, range) and argvalues)
    require(ids is None or (type(ids) in (list, tuple) and len(ids) == len(argvalues)))
    bare = isinstance(argnames, str) and len(names) == 1
    rows = [_row(names, entry, bare, i, ids[i] if ids else None) for i, entry in enumerate(argvalues)]
    return rows if len({row[0] for row in rows}) == len(rows) else _number_duplicates(rows)


def _row(names: list[str], entry: Any, bare: bool, index: int, label: Any) -> Row:
    values, marks = ([entry] if bare else entry), []
    if type(entry) is not tuple and type(entry).__name__ == "ParameterSet":
        values, marks = entry.values, [getattr(mark, "mark", mark) for mark in entry.marks]
        label = label if entry.id is None else entry.id
    require(type(values) in (list, tuple) and len(values) == len(names))
    require(label is None or type(label) is str)
    parts = [_id(value, name, index) for name, value in zip(names, values)] if label is None else [_id(label)]
    return "-".join(parts), dict(zip(names, values)), marks


def _id(value: Any, name: str = "", index: int = 0) -> str:
    if type(value) is str:
        require(len(value) <= _LONGEST_ID)
        plain = value.isascii() and value.isprintable() and "\\" not in value
        return value if plain else value.encode("unicode_escape").decode("ascii")
    if value is None or type(value) in (int, float, bool, complex):
        return str(value)
    if type(value) is type:
        return value.__name__
    require(type(value) in _UNNAMED or type(value).__name__.startswith("Approx"))
    return f"{name}{index}"


def _number_duplicates(rows: list[Row]) -> list[Row]:
    counts = Counter(str(row[0]) for row in rows)
    taken = set(counts)
    seen: Counter[str] = Counter()
    numbered: list[Row] = []
    for name, arguments, marks in rows:
        label = unique = str(name)
        if counts[label] > 1:
            unique = f"{label}{'_' if label[-1:].isdigit() else ''}{seen[label]}"
            require(unique not in taken)
            taken.add(unique)
            seen[label] += 1
        numbered.append((unique, arguments, marks))
    return numbered
