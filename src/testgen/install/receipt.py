"""What an install wrote in one place. It holds no machine path, so a team can commit it."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from testgen.install.places import Place
from testgen.support.files import read_bytes
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.workspace.base import digest

_MAX_FILE_BYTES = 50_000_000


@dataclass(frozen=True)
class Receipt:
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file as TestGen wrote it."""
    existed: list[str] = field(default_factory=list)
    """The folders and the settings file that were there before, and so stay even when they are empty."""


def load_receipt(place: Place) -> Receipt | None:
    if not place.receipt.exists():
        return None
    record = read_record(place.receipt)
    files, existed = record.get("files"), record.get("existed")
    if not (isinstance(files, dict) and isinstance(existed, list)):
        raise damaged(place.receipt)
    # It may come from a cloned repository, and `uninstall` deletes what it lists.
    if not all(name.partition("/")[0] in place.folders and ".." not in name.split("/") for name in files):
        raise damaged(place.receipt)
    return Receipt(files, existed)


def save_receipt(place: Place, receipt: Receipt) -> None:
    write_record(place.receipt, **asdict(receipt))


def digest_of(path: Path) -> str | None:
    """None if nothing is there. A folder or a broken link gives a digest that matches no file."""
    if path.is_file():
        return digest(read_bytes(path, _MAX_FILE_BYTES))
    return "not a file" if os.path.lexists(path) else None
