"""The workspace as a command found it, in one file. Each worker makes its copy from that, and mends it from that.

Making and removing 10,000 small files costs many times what their bytes do, so only the workers' copies are folders.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from testgen.support.errors import RunnerError
from testgen.workspace.copying import FileEntry


class Pristine:
    """`inside/tree.py` reads the same file and its index. There a name begins with `/`, and the root's is empty."""

    def __init__(self, path: Path, root: Path) -> None:
        self.path, self._root = path, root
        self._folders: dict[str, list[str]] = {"": []}
        self._files: dict[str, tuple[int, int, int]] = {}
        """The offset, size and mode of each."""
        self._links: dict[str, str] = {}
        self._resolved = cache(self._resolve)

    def add(self, source: Path, entries: Iterable[FileEntry]) -> None:
        """Folders come before their content."""
        try:
            with self.path.open("ab") as pack:
                for entry in entries:
                    # It may be gone since it was listed, or closed to this user and so to their tests.
                    with suppress(FileNotFoundError, PermissionError):
                        self._add(pack, str(source), entry)
            index = [self._folders, self._files, self._links]
            self.path.with_suffix(".json").write_text(json.dumps(index))
        except OSError as error:
            raise RunnerError(
                f"{source}: cannot be copied to {self.path.parent} ({error.strerror}). "
                "Free some space there, or set TMPDIR to another folder."
            ) from None

    def read(self, path: str) -> bytes | None:
        if not (place := self._files.get(self._name(path))):
            return None
        with self.path.open("rb") as pack:
            pack.seek(place[0])
            return pack.read(place[1])

    def exists(self, path: str) -> bool:
        name = self._name(path)
        return name in self._files or name in self._folders or name in self._links

    def files_in(self, folder: str) -> Iterator[str]:
        start = f"{self._name(folder)}/"
        return (name[1:] for name in self._files if name.startswith(start))

    def _add(self, pack: IO[bytes], source: str, entry: FileEntry) -> None:
        name = f"/{entry.name}"
        if entry.link:
            self._links[name] = entry.link
        elif stat.S_ISDIR(entry.status.st_mode):
            self._folders[name] = []
        else:
            offset = pack.tell()
            with os.fdopen(os.open(source + name, os.O_RDONLY | os.O_NOFOLLOW), "rb", buffering=0) as file:
                shutil.copyfileobj(file, pack)
            self._files[name] = (
                offset,
                pack.tell() - offset,
                0o755 if entry.status.st_mode & 0o100 else 0o644,
            )
        folder, _, child = name.rpartition("/")
        self._folders[folder].append(child)

    def _name(self, path: str) -> str:
        """A path through a link leads where it does in the workspace."""
        return f"/{path}" if f"/{path}" in self._files else self._resolved(path)

    def _resolve(self, path: str) -> str:
        relative = os.path.relpath(os.path.realpath(self._root / path), self._root)
        return "" if relative == "." else f"/{relative}"
