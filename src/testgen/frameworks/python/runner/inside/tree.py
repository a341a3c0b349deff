"""Keep a worker's copy of the workspace equal to the pristine one, plus the current overlay."""

from __future__ import annotations

import contextlib
import json
import os
import stat
from collections.abc import Mapping

Signature = tuple[int, ...]
_FOLDER = (0,)
_PAST = 1_000_000_000  # any write changes a file's time from this, however coarse the clock


def _signature(status: os.stat_result) -> Signature:
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER if status.st_mode & 0o700 == 0o700 else ()
    return (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def remove(path: str) -> None:
    """Remove whatever is there, however deep or locked, without following links."""
    pending = [path] if os.path.lexists(path) else []
    while pending:
        if not stat.S_ISDIR(os.lstat(pending[-1]).st_mode):
            os.unlink(pending.pop())
            continue
        os.chmod(pending[-1], 0o700)
        names = os.listdir(pending[-1])
        if names:
            pending += [os.path.join(pending[-1], name) for name in names]
        else:
            os.rmdir(pending.pop())


def empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        if not os.listdir(folder):
            return
    remove(folder)
    os.makedirs(folder)


class Tree:
    def __init__(self, pristine: str, root: str) -> None:
        self.root = root
        self._pristine = pristine
        with open(os.path.splitext(pristine)[0] + ".json") as index:
            folders, self._files, self._links = json.load(index)
        self._known: dict[str, Signature] = {}
        self._listings = {name: frozenset(children) for name, children in folders.items()}

    def restore(self) -> None:
        """Undo every change. A file that nobody touched costs one `lstat`."""
        try:
            status = os.lstat(self.root)
        except OSError:
            status = None
        with open(self._pristine, "rb") as self._pack:
            self._restore("", status)

    def read(self, name: str) -> bytes | None:
        """A file of the pristine workspace. The copy need not exist."""
        if f"/{name}" not in self._files:
            return None
        offset, size, _ = self._files[f"/{name}"]
        with open(self._pristine, "rb") as pack:
            pack.seek(offset)
            return pack.read(size)

    def lay(self, overlay: Mapping[str, str | None]) -> None:
        """Write or remove files. Their bytes travel as Latin-1 text."""
        for name, content in overlay.items():
            if content is None and not os.path.lexists(os.path.join(self.root, name)):
                continue
            path = self._clear_way(name)
            mode = os.lstat(path).st_mode if os.path.lexists(path) else 0
            remove(path)
            if content is not None:
                executable = content.startswith("#!") or (stat.S_ISREG(mode) and mode & 0o100)
                _write(path, content.encode("latin-1"), 0o755 if executable else 0o644)

    def _clear_way(self, name: str) -> str:
        folder = self.root
        for part in name.split("/")[:-1]:
            folder = os.path.join(folder, part)
            if not os.path.isdir(folder):
                remove(folder)
                os.mkdir(folder)
        return os.path.join(self.root, name)

    def _restore(self, name: str, status: os.stat_result | None) -> None:
        path = self.root + name
        if not self._known and status is not None and _signature(status) == _FOLDER:
            # A container may have mounted the root a second time, and would not follow it to a new folder.
            self._known[name] = _FOLDER
        if status is None or _signature(status) != self._known.get(name):
            self._copy(name, is_there=status is not None)
        if self._known[name] != _FOLDER:
            return
        with os.scandir(path) as entries:
            present = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
        for extra in present.keys() - self._listings[name]:
            remove(f"{path}/{extra}")
        for child in self._listings[name]:
            self._restore(f"{name}/{child}", present.get(child))

    def _copy(self, name: str, is_there: bool) -> None:
        path = self.root + name
        if is_there:
            remove(path)
        if name in self._links:
            os.symlink(self._links[name], path)
        elif name in self._listings:
            os.mkdir(path)
        else:
            offset, size, mode = self._files[name]
            self._pack.seek(offset)
            _write(path, self._pack.read(size), mode)
            os.utime(path, (_PAST, _PAST))
        self._known[name] = _signature(os.lstat(path))


def _write(path: str, content: bytes, mode: int) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
