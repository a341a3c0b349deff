"""Digests of files, and records that show when they were edited by hand."""

import hashlib
import json
from pathlib import Path
from typing import Any

from testgen.support.files import read_bytes
from testgen.tasks.stored import read_record, write_record
from testgen.workspace.copying import MAX_FILE_BYTES


def content(workspace: Path, path: str) -> bytes | None:
    """An ordinary file's bytes, if there is one."""
    return read_bytes(workspace / path, MAX_FILE_BYTES) if (workspace / path).is_file() else None


def digest(data: bytes | None) -> str:
    """The same for a checkout with CRLF line ends; "" for no file."""
    return "" if data is None else hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def seal_of(fields: object) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:24]


def write_sealed(path: Path, fields: dict[str, Any]) -> None:
    write_record(path, **fields, seal=seal_of(fields))


def read_sealed(path: Path) -> tuple[dict[str, Any], bool]:
    """A record's fields, and whether they are as TestGen wrote them."""
    fields = read_record(path)
    del fields["format"]
    seal = fields.pop("seal", None)
    return fields, seal == seal_of(fields)
