"""The base: the workspace as it was when work began.

In a git repository it is a commit and whatever was uncommitted. Elsewhere every file counts as uncommitted.
Contents are kept by digest in a private folder, so that a base is a few lines in a committed record.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from testgen import roles
from testgen.support.files import read_bytes, write_atomic
from testgen.workspace.change import Change
from testgen.workspace.git import Git
from testgen.workspace.listing import list_files, outside_environments

MAX_KEPT_BYTES = 20_000_000
"""A larger file is bulk data, and no part of a change."""


def digest(data: bytes | None) -> str:
    """The same for a checkout with CRLF line ends; "" for no file."""
    return "" if data is None else hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def content(root: Path, path: str) -> bytes | None:
    """An ordinary file's bytes, if there is one. A branch's link must not bring another file into a report."""
    file = root / path
    leads_out = file.is_symlink() and not file.resolve().is_relative_to(root.resolve())
    return read_bytes(file, file.stat().st_size) if file.is_file() and not leads_out else None


@dataclass(frozen=True)
class Base:
    root: Path
    commit: str = ""
    uncommitted: Mapping[str, str] = field(default_factory=dict)
    """The digest of each file that differed from the commit."""
    copies: Path | None = None
    """The private folder of their contents."""

    @cached_property
    def git(self) -> Git:
        return Git(self.root)

    def read(self, path: str) -> bytes | None:
        """A file as it was. Where no copy is at hand, as on another machine, history is searched for one."""
        if path not in self._contents:
            self._contents[path] = self._find(path)
        return self._contents[path]

    def has(self, path: str) -> bool:
        """Whether `read` gives the file just as it was. If not, it gives the commit's version."""
        return digest(self.read(path)) == self._digest(path)

    def changed(self) -> list[str]:
        """The paths that differ now. TestGen's records are never among them, and of ignored files only tests."""
        suspects = {*_candidates(self.git, self.commit), *self.uncommitted}
        return sorted(path for path in suspects if digest(content(self.root, path)) != self._digest(path))

    def beyond_reach(self) -> list[str]:
        """Code that has changed and that no copy can put back: submodules, and the repository's other folders."""
        if not self.commit:
            return []
        elsewhere = filter(roles.is_code, self.git.changed_elsewhere(self.commit))
        return [*self.git.moved_submodules(self.commit), *elsewhere]

    def undo(self, name: str = "base") -> Change:
        """Laid over the workspace as it is now, this gives the base."""
        return self.restore(self.changed(), name)

    def restore(self, paths: Iterable[str], name: str) -> Change:
        """These files as they were. One of which nothing is at hand stays as it is now."""
        return Change(name, {p: self.read(p) for p in paths if self.has(p) or self.read(p) is not None})

    def with_current(self, paths: Iterable[str]) -> "Base":
        """The same base, but for these files, which are taken as they are now."""
        uncommitted = dict(self.uncommitted)
        for path in paths:
            data = content(self.root, path)
            uncommitted[path] = digest(data)
            if self.copies and data is not None and not (self.copies / uncommitted[path]).exists():
                write_atomic(self.copies / uncommitted[path], data)
        return replace(self, uncommitted=dict(sorted(uncommitted.items())))

    @cached_property
    def _contents(self) -> dict[str, bytes | None]:
        return {}

    def _find(self, path: str) -> bytes | None:
        wanted = self.uncommitted.get(path)
        if wanted is None:
            return self.git.read(self.commit, path) if self.commit else None
        if not wanted:
            return None
        kept = content(self.copies, wanted) if self.copies and wanted.isalnum() else None
        found = (data for data in (kept, content(self.root, path)) if digest(data) == wanted)
        if (data := next(found, None)) is not None:
            return data
        versions = (data for data in self.git.versions("HEAD", path) if digest(data) == wanted)
        return next(versions, self.git.read(self.commit, path) if self.commit else None)

    def _digest(self, path: str) -> str:
        return self.uncommitted[path] if path in self.uncommitted else digest(self.read(path))


def take_base(root: Path, copies: Path | None) -> Base:
    """The workspace as it is now."""
    git = Git(root)
    commit = git.head if git.head and not git.ignores_root else ""
    return Base(root, commit, {}, copies).with_current(_candidates(git, commit))


def _candidates(git: Git, commit: str) -> list[str]:
    """The files that may differ from the commit. To ignore a conftest.py does not hide it."""
    root = git.root
    paths = [*git.changes(commit), *git.unwatched()] if commit else list_files(root)
    ignored = git.ignored_files() if git.head else []
    paths += [path for path in ignored if roles.can_steer_tests(root, path)]
    own = outside_environments(paths)
    return [path for path in own if roles.role(root, path) != roles.RECORD and _is_part(git, commit, path)]


def _is_part(git: Git, commit: str, path: str) -> bool:
    """Links and bulk are not, unless one has taken the place of an ordinary file."""
    file = git.root / path
    if not (file.is_symlink() or file.is_dir() or (file.exists() and file.stat().st_size > MAX_KEPT_BYTES)):
        return True
    entry = git.ask("ls-tree", "--long", commit, "--", f"./{path}").split() if commit else []
    return bool(entry) and entry[0].startswith("100") and int(entry[3]) <= MAX_KEPT_BYTES
