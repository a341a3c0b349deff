"""One session's files, in one folder or two."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

from testgen.support.errors import InputError
from testgen.support.files import read_json, read_text, write_atomic, write_json

RECORD, PLAN, TODO = "workflow-session.json", "IMPL_PLAN.md", "TODO_LIST.md"
CONTEXT, ANALYSIS = ".process/context-package.json", ".process/ANALYSIS_RESULTS.md"
ARCHIVES = ("archives", ".archives")
MAX_FILE_BYTES = 50_000_000

Document = dict[str, Any]
"""JSON that another tool may have written, and whose unknown keys must survive."""


@dataclass(frozen=True)
class Session:
    id: str
    root: Path
    """The project, resolved."""
    folders: tuple[Path, ...]
    """Archives last. Writes go to the first."""

    @property
    def archived(self) -> bool:
        return self.folders[0].parent.name in ARCHIVES

    @property
    def record(self) -> Document:
        """What the readable copies of workflow-session.json say. Empty if there is none."""
        merged: Document = {}
        for path in reversed(self.copies(RECORD)):
            with suppress(InputError):
                merged |= self.load(path)
        return merged

    @property
    def source_id(self) -> str | None:
        source = self.record.get("source_session_id")
        return source if isinstance(source, str) and source.strip() else None

    @property
    def created(self) -> datetime | None:
        return parse_moment(self.record.get("created_at"))

    def shown(self, name: str | Path = "") -> str:
        """A path as the project's root sees it."""
        return (self.folders[0] / name).relative_to(self.root).as_posix()

    def path(self, name: str) -> Path:
        """Where a file is written."""
        return unlinked(self.folders[0] / name, self.root)

    def copies(self, name: str) -> list[Path]:
        return [folder / name for folder in self.folders if os.path.lexists(folder / name)]

    def listed(self, subfolder: str, suffix: str) -> list[Path]:
        """The files of a subfolder, in each of the session's folders."""
        folders = (unlinked(path, self.root) for path in self.copies(subfolder))
        paths = (path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir()))
        return [path for path in paths if path.name.lower().endswith(suffix) and path.name[0] != "."]

    def text(self, name: str) -> str | None:
        return next(map(self.read, self.copies(name)), None)

    def read(self, path: Path) -> str:
        return read_text(self._ordinary(path), MAX_FILE_BYTES)

    def load(self, path: Path) -> Document:
        document = read_json(self._ordinary(path), MAX_FILE_BYTES)
        if not isinstance(document, dict):
            raise InputError(f"{path}: not a JSON object. Correct it.")
        return document

    def write(self, name: str, text: str) -> None:
        write_atomic(self.path(name), text)

    def update(self, name: str, fields: Document) -> None:
        """Set some keys of a JSON file. One that cannot be read raises, and is left as it is."""
        known = next(map(self.load, self.copies(name)), {})
        if known | fields != known:
            write_json(self.path(name), known | fields)

    def _ordinary(self, path: Path) -> Path:
        if not unlinked(path, self.root).is_file():
            raise InputError(f"{path}: not an ordinary file. Remove it.")
        return path


def unlinked(path: Path, root: Path) -> Path:
    """A link could lead out of `.workflow/`, or make a write to one session change another."""
    if os.path.realpath(path) != str(path):
        raise InputError(
            f"{path.relative_to(root)}: it is, or lies behind, a symbolic link, and TestGen follows none "
            "in .workflow/. Put the real file or folder there."
        )
    return path


def parse_moment(value: object) -> datetime | None:
    """The earliest time that a `created_at` can mean."""
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(re.sub(r"(\.\d{6})\d+", r"\1", value.strip().upper()))
        if moment.time() != time.min and moment.tzinfo:
            return moment
        # Midnight is a date with no time, and with no zone either it may be local time or UTC.
        plain = moment.replace(tzinfo=None)
        return min(plain.astimezone(), plain.replace(tzinfo=moment.tzinfo or UTC))
    except (ValueError, OverflowError, OSError):
        return None
