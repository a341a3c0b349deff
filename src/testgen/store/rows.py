"""Turn records into rows and back. A record's fields are named after its table's columns."""

import json
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import PurePath
from types import UnionType
from typing import Any, Generic, TypeVar, cast, get_args, get_origin

Record = TypeVar("Record")
MAX_PAGE_SIZE = 10_000


@dataclass(frozen=True)
class Page(Generic[Record]):
    items: list[Record] = field(default_factory=list)
    total: int = 0
    """How many records match, on all pages."""


def to_cell(value: object) -> object:
    if isinstance(value, str | PurePath):
        # Models and file names can hold lone surrogates, which SQLite's binding rejects.
        return str(value).encode("utf-8", "backslashreplace").decode()
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=_jsonable)
    return value


def _jsonable(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return dict(value) if isinstance(value, Mapping) else str(value)


def from_row(kind: type[Record], row: sqlite3.Row) -> Record:
    readers = _readers(cast(Any, kind))
    cells = ((name, read, row[name]) for name, read in readers.items())
    return kind(**{name: read(cell) if read and cell is not None else cell for name, read, cell in cells})


@cache
def _readers(kind: Any) -> dict[str, Callable[[Any], Any] | None]:
    types = {f.name: get_args(f.type)[0] if isinstance(f.type, UnionType) else f.type for f in fields(kind)}
    return {
        name: bool if kind is bool else json.loads if get_origin(kind) in (list, dict) else None
        for name, kind in types.items()
    }


def where(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    """A WHERE clause and its values, from the conditions whose value is not None."""
    given = {sql: value for sql, value in conditions.items() if value is not None}
    return f"WHERE {' AND '.join(given) or 'true'}", list(given.values())


def window(limit: int, offset: int) -> str:
    """A LIMIT clause, within what SQLite and memory allow."""
    return f"LIMIT {min(max(limit, 0), MAX_PAGE_SIZE):d} OFFSET {min(max(offset, 0), 2**62):d}"
