"""Decide what of a workspace is copied for tests to run in, and copy it."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import InputError, RunnerError

MAX_FILES = 50_000
MAX_BYTES = 1_000_000_000
MAX_FILE_BYTES = 200_000_000

_LEFT_OUT = re.compile(
    r"\.(git|hg|svn|jj|testgen|tox|nox|cache|hypothesis|direnv|coverage|DS_Store|\w+_cache)|__pycache__"
)
_SECRET = re.compile(
    r"\.env(\.(?!example$|sample$|template$|dist$).*)?|\.envrc|\.ssh|\.aws|\.gnupg|\.kube|\.docker|[._]netrc"
    r"|\.pypirc|\.npmrc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|.*\.(p12|pfx|keystore|jks|ppk|tfstate)|credentials\.json",
    re.IGNORECASE,
)
_MAY_HOLD_KEY = (".pem", ".key")


@dataclass(frozen=True)
class Entry:
    name: str
    """The relative POSIX path."""
    status: os.stat_result
    link: str = ""
    """Where the copy's link points, for links and for folders that are shared instead of copied."""


@dataclass(frozen=True)
class Snapshot:
    """The entries of a workspace that tests may see. Folders come before their content."""

    root: Path
    entries: tuple[Entry, ...]

    @property
    def shared(self) -> list[Path]:
        """Folders that the copy links to, and that must therefore be readable."""
        return [Path(entry.link) for entry in self.entries if entry.link.startswith("/")]

    def digest(self) -> str:
        """Changes when a file does. Folders count by name, since their times move with what is left out."""
        facts = [
            (e.name, e.link, e.status.st_mode, e.status.st_size, e.status.st_mtime_ns, e.status.st_ctime_ns)
            if stat.S_ISREG(e.status.st_mode)
            else (e.name, e.link)
            for e in self.entries
        ]
        return hashlib.sha256(repr((str(self.root), facts)).encode()).hexdigest()

    def copy_to(self, target: Path) -> None:
        target.mkdir()
        for entry in self.entries:
            try:
                _copy(entry, self.root / entry.name, target / entry.name)
            except (FileNotFoundError, PermissionError):
                continue  # gone since it was listed, or closed to this user and so to their tests
            except OSError as error:
                raise RunnerError(
                    f"{entry.name}: cannot be copied to {target.parent} ({error.strerror}). "
                    "Free some space there, or set TMPDIR to another folder."
                ) from None


def take_snapshot(root: Path, leave_out: Collection[str]) -> Snapshot:
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Name the workspace.")
    entries, size = [], 0
    for entry in _walk(root, leave_out):
        entries.append(entry)
        size += entry.status.st_size
        if entry.status.st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{root / entry.name}: larger than the limit of {MAX_FILE_BYTES:,} bytes for a file that "
                "tests can see. Move it out of the workspace."
            )
        if len(entries) > MAX_FILES or size > MAX_BYTES:
            raise InputError(
                f"{root}: more than the limit of {MAX_FILES:,} files or {MAX_BYTES:,} bytes for a workspace. "
                "Run TestGen in the project's own folder, or move large data out of it."
            )
    return Snapshot(root, tuple(entries))


def _walk(root: Path, leave_out: Collection[str]) -> Iterator[Entry]:
    folders = [""]
    while folders:
        folder = folders.pop()
        for found in _list(root / folder):
            name = folder + found.name
            entry = None if name in leave_out else _entry(root, name, found)
            if entry:
                yield entry
                if stat.S_ISDIR(entry.status.st_mode) and not entry.link:
                    folders.append(f"{name}/")


def _list(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except OSError:
        return []


def _entry(root: Path, name: str, found: os.DirEntry[str]) -> Entry | None:
    if _LEFT_OUT.fullmatch(found.name) or _SECRET.fullmatch(found.name):
        return None
    path = root / name
    try:
        status = found.stat(follow_symlinks=False)
        if found.is_symlink():
            target = Path(os.path.realpath(path))
            return (
                Entry(name, status, os.path.relpath(target, path.parent))
                if target.is_relative_to(root)
                else None
            )
        if found.is_dir():
            link = str(path) if found.name == "node_modules" else ""
            return None if _is_environment(path) else Entry(name, status, link)
        return Entry(name, status) if found.is_file() and not _is_private_key(path) else None
    except OSError:
        return None


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _is_private_key(path: Path) -> bool:
    if path.suffix.lower() not in _MAY_HOLD_KEY:
        return False
    with path.open("rb") as file:
        return b"PRIVATE KEY" in file.read(65536)


def _copy(entry: Entry, source: Path, target: Path) -> None:
    if entry.link:
        target.symlink_to(entry.link)
    elif stat.S_ISDIR(entry.status.st_mode):
        target.mkdir()
    else:
        shutil.copyfile(source, target, follow_symlinks=False)
        target.chmod(0o755 if entry.status.st_mode & 0o100 else 0o644)
