"""Copies of a project's files, kept outside it, so that whatever an agent does can be undone.

git is not used for this: a stash or a commit would change the user's repository, and would miss
what is untracked.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from testgen.support.config import home
from testgen.support.files import write_atomic
from testgen.tasks.layout import inside
from testgen.workflow.paths import RECORDS, language_name
from testgen.workspace.copying import MAX_FILE_BYTES
from testgen.workspace.git import Git
from testgen.workspace.listing import list_files
from testgen.workspace.set_up import holds_settings

_TICK_NS = 2_000_000_000
"""The coarsest clock of any file system. A file this fresh can change again with no change to its times."""


class SavedFile(NamedTuple):
    digest: str
    mode: int
    ignored: bool
    """Such as a log or `.env`. It is kept from deletion, and other changes to it are not ours to undo."""


@dataclass(frozen=True)
class Checkpoint:
    files: dict[str, SavedFile]
    taken_ns: int

    def changed_in(self, later: "Checkpoint") -> list[str]:
        pairs = ((path, self.files.get(path), later.files.get(path)) for path in {*self.files, *later.files})
        return sorted(path for path, old, new in pairs if _differs(old, new))


class Checkpoints:
    """One project's checkpoints. Each version of a file is stored once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = home() / "workflow" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._digests: dict[tuple[str, int, int, int], str] = {}
        self._kept_folders = 0

    def take(self, after: Checkpoint | None = None) -> Checkpoint:
        """`after` keeps an edit to `.gitignore` from making old files look deleted, or new."""
        taken, files = time.time_ns(), {}
        own = f"{inside(self.root, home())}/"  # TESTGEN_HOME may be in the project
        listed = {path for path in (*list_files(self.root), *self._records()) if not path.startswith(own)}
        hidden = set(self._ignored()) - listed
        ignored = {path for path in hidden if not (language_name(path) or holds_settings(path))}
        for path in {*listed, *hidden, *(after.files if after else ())}:
            status = self.status(path)
            was_unseen = (
                after
                and status
                and path not in after.files
                and status.st_ctime_ns < after.taken_ns - _TICK_NS
            )
            if status and not was_unseen and (digest := self._store(path, status, taken)):
                files[path] = SavedFile(digest, status.st_mode, path in ignored)
        return Checkpoint(files, taken)

    def content(self, entry: SavedFile) -> bytes:
        return (self.folder / "objects" / entry.digest).read_bytes()

    def restore(self, checkpoint: Checkpoint, paths: Iterable[str]) -> None:
        """Make these paths as they were. Use `keep` first for what must not be lost."""
        for path in sorted(paths, key=lambda path: path in checkpoint.files):
            if entry := checkpoint.files.get(path):
                self._put(self.root / path, entry)
            elif self.status(path):
                (self.root / path).unlink()

    def keep(self, checkpoint: Checkpoint, paths: Iterable[str]) -> Path:
        """Copy these versions to a new folder that a person can browse, and that TestGen never empties."""
        self._kept_folders += 1
        kept = self.folder / "kept" / f"{self._run_name}-{self._kept_folders}"
        for path in paths:
            if entry := checkpoint.files.get(path):
                write_atomic(kept / path, self.content(entry))
        return kept

    def forget(self) -> None:
        """Free the room that the checkpoints took."""
        shutil.rmtree(self.folder / "objects", ignore_errors=True)
        self._digests.clear()

    def status(self, path: str) -> os.stat_result | None:
        """Of a file or a link. None for anything else, or for what lies behind a link."""
        file = self.root / path
        try:
            status = file.lstat()
        except OSError:
            return None
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
        return status if is_file and os.path.realpath(file.parent) == str(file.parent) else None

    @cached_property
    def _run_name(self) -> str:
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"

    def _store(self, path: str, status: os.stat_result, now_ns: int) -> str | None:
        key = (path, status.st_size, status.st_ctime_ns, status.st_ino)
        if key in self._digests or status.st_size > MAX_FILE_BYTES:
            return self._digests.get(key)
        file = self.root / path
        try:
            data = os.fsencode(file.readlink()) if stat.S_ISLNK(status.st_mode) else file.read_bytes()
        except OSError:
            return None
        digest = hashlib.sha256(data).hexdigest()
        if not (self.folder / "objects" / digest).exists():
            write_atomic(self.folder / "objects" / digest, data)
        if status.st_ctime_ns < now_ns - _TICK_NS:
            self._digests[key] = digest
        return digest

    def _put(self, file: Path, entry: SavedFile) -> None:
        """Nothing is written through a link that has taken the place of the file or of a folder above it."""
        for above in reversed([folder for folder in file.parents if self.root in folder.parents]):
            if above.is_symlink() or above.is_file():
                above.unlink()
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink() or (file.is_file() and stat.S_ISLNK(entry.mode)):
            file.unlink()
        elif file.is_dir():
            shutil.move(file, self.keep(Checkpoint({}, 0), ()) / file.relative_to(self.root))
        if stat.S_ISLNK(entry.mode):
            file.symlink_to(os.fsdecode(self.content(entry)))
        else:
            write_atomic(file, self.content(entry))
            file.chmod(stat.S_IMODE(entry.mode))

    def _ignored(self) -> list[str]:
        git = Git(self.root)
        return [path for path in git.ignored_files() if not path.endswith(".pyc")] if git.head else []

    def _records(self) -> Iterator[str]:
        """They are often ignored by git, and an agent may still not write its own verdict there."""
        for folder in (self.root / name for name in RECORDS):
            for parent, _, names in os.walk(folder):
                yield from (Path(parent, name).relative_to(self.root).as_posix() for name in names)


def _differs(old: SavedFile | None, new: SavedFile | None) -> bool:
    if new is None or old is None:
        return new is None or not new.ignored
    return not old.ignored and (old.digest, old.mode) != (new.digest, new.mode)
