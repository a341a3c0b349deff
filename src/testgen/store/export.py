"""The store's content as JSON or CSV text."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from testgen.store.runs import RUN_COLUMNS, RunFilter
from testgen.store.store import Store, store_path
from testgen.support.errors import InputError

FORMAT = 1
_JSON_OPENING = '{\n"testgen_export": '
_CSV_OPENING = ",".join(RUN_COLUMNS[:3])
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_json(store: Store, only: RunFilter) -> Iterator[str]:
    """One document in pieces, with a line for each record."""
    contests = store.contests.find(only.model)
    tables: dict[str, Iterable[Mapping[str, object]]] = {
        "runs": map(vars, store.runs.each(only)),
        "configs": (stored.to_json() for stored in store.configs.all()),
        "best_configs": map(vars, store.configs.bests(only.model)),
        "evolution": map(vars, store.configs.history(only.model)),
        "contests": (vars(c) | {"pairs": [*map(vars, store.contests.pairs(c))]} for c in contests),
        "trials": map(vars, store.trials.all()),
    }
    yield f"{_JSON_OPENING}{FORMAT}"
    for name, records in tables.items():
        yield f',\n"{name}": ['
        for index, record in enumerate(records):
            yield f"{',' if index else ''}\n  {json.dumps(record)}"
        yield "\n]"
    yield "\n}\n"


def as_csv(store: Store, only: RunFilter) -> Iterator[str]:
    """A header, then a line for each run."""
    yield _line(RUN_COLUMNS)
    for run in store.runs.each(only):
        yield _line(_cell(getattr(run, name)) for name in RUN_COLUMNS)


def check_replaceable(
    path: Path, force: bool, own_openings: tuple[str, ...] = (_JSON_OPENING, _CSV_OPENING)
) -> None:
    """An earlier export is replaced freely, any other file only by force, and the database never."""
    database = store_path().resolve()
    if path.resolve() in (database.with_name(database.name + end) for end in ("", "-wal", "-shm")):
        raise InputError(f"{path}: this is the database itself. Name another file.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file in it.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not an ordinary file. Leave out --out to print the export.")
    if path.exists() and not force:
        with path.open(errors="replace") as file:
            opening = file.read(100)
        if opening and not opening.startswith(own_openings):
            raise InputError(
                f"{path}: exists, and this command did not write it. Name another file, or add --force."
            )


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return json.dumps(value)
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")):
        return f"'{value}"
    return int(value) if isinstance(value, bool) else value


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
