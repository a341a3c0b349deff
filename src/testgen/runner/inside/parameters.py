"""Expand `parametrize` marks into rows that carry pytest's own ids."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

_LONGEST_ID = 100
"""Newer releases of pytest shorten longer strings in ids."""
_UNNAMED = (list, tuple, dict, set, frozenset, range)


class NeedsPytestError(Exception):
    """The direct path cannot be sure to give what pytest would."""


def require(condition: object) -> None:
    if not condition:
        raise NeedsPytestError


class Row(NamedTuple):
    ids: list[str]
    arguments: dict[str, Any]
    marks: list[Any]


def parameter_rows(marks: list[Any]) -> list[Row]:
    """Every combination of the marks' rows."""
    rows = [Row([], {}, [])]
    for mark in marks:
        more = _rows(*mark.args, **mark.kwargs)
        require(not more[0].arguments.keys() & rows[0].arguments.keys())
        rows = [
            Row(a.ids + b.ids, {**a.arguments, **b.arguments}, a.marks + b.marks) for a in rows for b in more
        ]
    return rows


def _rows(argnames: Any, argvalues: Any, *, ids: Any = None) -> list[Row]:
    names = [name.strip() for name in argnames.split(",")] if isinstance(argnames, str) else list(argnames)
    require(all(names) and len(set(names)) == len(names) and "request" not in names)
    require(type(argvalues) in (list, tuple, range) and argvalues)
    require(ids is None or (type(ids) in (list, tuple) and len(ids) == len(argvalues)))
    bare = isinstance(argnames, str) and len(names) == 1
    rows = [_row(names, entry, bare, i, ids[i] if ids else None) for i, entry in enumerate(argvalues)]
    _number_duplicates(rows)
    return rows


def _row(names: list[str], entry: Any, bare: bool, index: int, label: Any) -> Row:
    values, marks = ([entry] if bare else entry), []
    if type(entry).__name__ == "ParameterSet":
        values, marks = entry.values, [getattr(mark, "mark", mark) for mark in entry.marks]
        label = label if entry.id is None else entry.id
    require(type(values) in (list, tuple) and len(values) == len(names))
    require(label is None or type(label) is str)
    parts = [_id(value, name, index) for name, value in zip(names, values)] if label is None else [_id(label)]
    return Row(["-".join(parts)], dict(zip(names, values)), marks)


def _id(value: Any, name: str = "", index: int = 0) -> str:
    if type(value) is str:
        require(len(value) <= _LONGEST_ID)
        return value.encode("unicode_escape").decode("ascii")
    if value is None or type(value) in (int, float, bool, complex):
        return str(value)
    if type(value) is type:
        return value.__name__
    require(type(value) in _UNNAMED or type(value).__name__.startswith("Approx"))
    return f"{name}{index}"


def _number_duplicates(rows: list[Row]) -> None:
    counts = Counter(row.ids[0] for row in rows)
    taken = set(counts)
    seen: Counter[str] = Counter()
    for row in rows:
        label = row.ids[0]
        if counts[label] > 1:
            row.ids[0] = f"{label}{'_' if label[-1:].isdigit() else ''}{seen[label]}"
            require(row.ids[0] not in taken)
            taken.add(row.ids[0])
            seen[label] += 1
