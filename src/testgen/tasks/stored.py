"""A task's JSON records. Each kind has a version of its own, so that changing one leaves the others readable."""

from pathlib import Path
from typing import Any

from testgen.support.errors import InputError
from testgen.support.files import read_json, write_json

VERSIONS = {
    # In .testgen/
    "active.json": 1,
    "task.json": 2,
    "lock.json": 2,
    "verdict.json": 1,
    # In TESTGEN_HOME
    "base.json": 1,
    "inputs.json": 2,
    "report.json": 1,
    "held_back.json": 1,
    "executions.json": 1,
    "vault.json": 2,
}
"""The version that this release writes, by file name. A reader finds the one that it got under `format`."""
_MAX_RECORD_BYTES = 200_000_000


class NewerFormatError(InputError):
    """A record that this release must leave as it is."""


def version_of(path: Path) -> int:
    return VERSIONS.get(path.name, 1)


def read_record(path: Path) -> dict[str, Any]:
    """A versioned JSON file that TestGen wrote."""
    record = read_json(path, _MAX_RECORD_BYTES)
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise damaged(path)
    if record["format"] > version_of(path):
        raise NewerFormatError(
            f"{path}: written by a newer TestGen (format {record['format']}). Upgrade TestGen."
        )
    return record


def write_record(path: Path, /, **fields: object) -> None:
    write_json(path, {"format": version_of(path), **fields})


def damaged(path: Path) -> InputError:
    return InputError(f"{path}: not as TestGen wrote it. Restore it from version control, or delete it.")
