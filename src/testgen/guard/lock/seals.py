"""Records that show when they were edited by hand."""

import hashlib
import json
from pathlib import Path
from typing import Any

from testgen.tasks.stored import read_record, write_record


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
