"""Decide what of a workspace tests may see, and copy it.

Secrets and what tools leave behind stay out. Bulk is not copied but linked, read-only: it costs nothing, and is there
if a test needs it.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from testgen import roles
from testgen.support.errors import InputError, RunnerError
from testgen.workspace.git import Git
from testgen.workspace.listing import SKIPPED_NAMES, ignored_paths, is_environment
from testgen.workspace.project import Project
from testgen.workspace.secrets import KEY_SUFFIXES, is_secret_name

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 100_000
MAX_BYTES = 1_000_000_000
MAX_FILE_BYTES = 200_000_000
"""A larger file is linked, even if git tracks it."""
BULK_FILES, BULK_BYTES = 1_000, 20_000_000
"""An ignored file or folder past either is linked. Smaller ones, such as a generated module, are copied."""
_MAX_INSPECTED = 500_000
"""An ignored folder with more entries cannot be searched for secrets in a second or two, and is left out."""
_PACKAGES = "node_modules"


class FileEntry(NamedTuple):
    name: str
    """The relative POSIX path."""
    status: os.stat_result
    link: str = ""
    """Where the copy's link points, for links and for bulk."""


@dataclass(frozen=True)
class Snapshot:
    """The entries of a workspace that tests may see. Folders come before their content."""

    root: Path
    entries: tuple[FileEntry, ...]
    shared: tuple[Path, ...]
    """What the copy links to, and must therefore be readable."""
    withheld: tuple[str, ...]
    """The secrets that were left out."""
    surroundings: str
    """Whatever else tests get from the project: its grants and its history."""

    def digest(self) -> str:
        """Changes when a file does. Folders count by name, since their times move with what is left out."""
        facts = [
            (e.name, e.link, e.status.st_mode, e.status.st_size, e.status.st_mtime_ns, e.status.st_ctime_ns)
            if stat.S_ISREG(e.status.st_mode)
            else (e.name, e.link)
            for e in self.entries
        ]
        return hashlib.sha256(repr((str(self.root), self.surroundings, facts)).encode()).hexdigest()

    def copy_to(self, target: Path) -> None:
        target.mkdir()
        for entry in self.entries:
            try:
                _copy(entry, f"{self.root}/{entry.name}", f"{target}/{entry.name}")
            except (FileNotFoundError, PermissionError):
                continue  # gone since it was listed, or closed to this user and so to their tests
            except OSError as error:
                raise RunnerError(
                    f"{entry.name}: cannot be copied to {target.parent} ({error.strerror}). "
                    "Free some space there, or set TMPDIR to another folder."
                ) from None


def snapshot_of(project: Project, leave_out: Collection[str] = ()) -> Snapshot:
    root = project.root.resolve()
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Name the workspace.")
    walk = _Walk(project, leave_out)
    entries, size = [], 0
    for entry in walk.entries():
        entries.append(entry)
        size += 0 if entry.link else entry.status.st_size
        if len(entries) > MAX_FILES or size > MAX_BYTES:
            raise InputError(
                f"{root}: more than the limit of {MAX_FILES:,} files or {MAX_BYTES:,} bytes for a workspace. "
                "Run TestGen in the project's own folder, or leave data out with --exclude GLOB or .gitignore."
            )
    grants = (sorted(project.variables.items()), project.services, project.network, project.commit)
    surroundings = hashlib.sha256(ascii(grants).encode()).hexdigest()
    return Snapshot(root, tuple(entries), tuple(walk.shared), tuple(walk.withheld), surroundings)


def entries_of(folder: Path) -> list[FileEntry]:
    """Everything in a folder of TestGen's own."""
    return [FileEntry(found.path[len(f"{folder}/") :], found.stat()) for found in _below(str(folder))]


def exclusions(project: Project) -> "GitIgnoreSpec | None":
    """`--exclude` reads like a line of `.gitignore`."""
    if not project.exclude:
        return None
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(
            glob.removeprefix(".") if glob.startswith("./") else glob for glob in project.exclude
        )
    except (ValueError, re.error) as error:
        raise InputError(f"--exclude: {error}. Write it as you would in .gitignore.") from None


class _Walk:
    def __init__(self, project: Project, leave_out: Collection[str]) -> None:
        self._root, self._leave_out = project.root.resolve(), leave_out
        self._excluded = exclusions(project)
        self._granted = {str(path.parent.resolve() / path.name) for path in project.env_files}
        self._ignored = set(ignored_paths(self._root))
        self.shared: list[Path] = []
        self.withheld: list[str] = []

    def entries(self) -> Iterator[FileEntry]:
        folders = [("", False)]
        while folders:
            folder, in_ignored = folders.pop()
            for found in _list(f"{self._root}/{folder}"):
                name = folder + found.name
                is_ignored = in_ignored or name in self._ignored
                try:
                    entries = self._entries(name, found, is_ignored)
                except OSError:
                    continue
                yield from entries
                if len(entries) == 1 and stat.S_ISDIR(entries[0].status.st_mode) and not entries[0].link:
                    folders.append((f"{name}/", is_ignored))

    def _entries(self, name: str, found: os.DirEntry[str], is_ignored: bool) -> list[FileEntry]:
        if self._is_unwanted(name, found):
            return []
        if _is_secret(found) and found.path not in self._granted and not self._is_fixture(name):
            self.withheld.append(name)
            return []
        entry = FileEntry(name, found.stat(follow_symlinks=False))
        if found.is_symlink():
            target = Path(os.path.realpath(found.path))
            inner = entry._replace(link=os.path.relpath(target, (self._root / name).parent))
            return [inner] if target.is_relative_to(self._root) else []
        if found.is_file():
            is_bulk = entry.status.st_size > (BULK_BYTES if is_ignored else MAX_FILE_BYTES)
            return [self._link(entry) if is_bulk else entry]
        if not found.is_dir() or is_environment(found.path):
            return []
        if found.name == _PACKAGES:
            return [self._link(entry)]
        return self._ignored_folder(entry) if is_ignored else [entry]

    def _ignored_folder(self, entry: FileEntry) -> list[FileEntry]:
        """A bulky one stays a folder of links where it can, so that tests may still write a file in it."""
        folder = self._root / entry.name
        inner = list(islice(_below(str(folder)), _MAX_INSPECTED))
        if len(inner) == _MAX_INSPECTED:
            return []
        if (
            len(inner) <= BULK_FILES
            and sum(f.stat(follow_symlinks=False).st_size for f in inner) <= BULK_BYTES
        ):
            return [entry]
        start = len(f"{self._root}/")
        if any(_is_secret(f) or f.name == ".git" or self._is_left_out(f.path[start:], f) for f in inner):
            return [entry]  # A link would show all of it, so its parts are taken one by one.
        linked, children = self._link(entry), _list(str(folder))
        if len(children) > BULK_FILES:
            return [linked]
        return [entry, *(FileEntry(f.path[start:], f.stat(follow_symlinks=False), f.path) for f in children)]

    def _link(self, entry: FileEntry) -> FileEntry:
        self.shared.append(self._root / entry.name)
        return entry._replace(link=str(self.shared[-1]))

    def _is_unwanted(self, name: str, found: os.DirEntry[str]) -> bool:
        return (found.name in SKIPPED_NAMES and found.name != _PACKAGES) or self._is_left_out(name, found)

    def _is_left_out(self, name: str, found: os.DirEntry[str]) -> bool:
        if name in self._leave_out:
            return True
        return bool(self._excluded and self._excluded.match_file(f"{name}/" if found.is_dir() else name))

    def _is_fixture(self, name: str) -> bool:
        """A key that is committed among the tests was made for them."""
        return roles.is_test_side(self._root, name) and name in self._committed

    @cached_property
    def _committed(self) -> set[str]:
        return set(Git(self._root).ask("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"))


def _list(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except OSError:
        return []


def _below(folder: str) -> Iterator[os.DirEntry[str]]:
    pending = [folder]
    while pending:
        found = _list(pending.pop())
        pending += [entry.path for entry in found if entry.is_dir(follow_symlinks=False)]
        yield from found


def _is_secret(found: os.DirEntry[str]) -> bool:
    if found.name.lower().endswith(KEY_SUFFIXES) and found.is_file():
        with Path(found.path).open("rb") as file:
            return b"PRIVATE KEY" in file.read(65536)
    return is_secret_name(found.name)


def _copy(entry: FileEntry, source: str, target: str) -> None:
    """Paths are plain text here: `pathlib` and `shutil` would double the time for a large project."""
    if entry.link:
        os.symlink(entry.link, target)  # noqa: PTH211
    elif stat.S_ISDIR(entry.status.st_mode):
        os.mkdir(target)  # noqa: PTH102
    else:
        mode = 0o755 if entry.status.st_mode & 0o100 else 0o644
        with (
            os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb", buffering=0) as old,
            os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as new,
        ):
            shutil.copyfileobj(old, new)
