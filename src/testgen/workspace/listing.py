"""List a workspace's files as git sees them, with or without git."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.support.errors import InputError
from testgen.support.files import text_or_empty
from testgen.workspace.git import Git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
SKIPPED_NAMES = frozenset(
    {
        ".git",
        ".hg",
        ".svn",
        ".jj",
        ".testgen",
        "node_modules",
        ".tox",
        ".nox",
        ".direnv",
        ".pixi",
        "__pycache__",
    }
    | {
        ".cache",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".hypothesis",
        ".coverage",
        ".DS_Store",
        "Thumbs.db",
    }
)
"""What tools leave in a project, and is never a part of it. Virtual environments are known by their content."""
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")


def is_skipped(path: str) -> bool:
    """Whether a POSIX path has, or lies in a folder that has, one of `SKIPPED_NAMES`."""
    return not SKIPPED_NAMES.isdisjoint(path.split("/"))


def is_environment(folder: str | Path) -> bool:
    """Whether the folder is a virtual or a conda environment, or says that it is a cache, as Cargo's `target` does."""
    return any(os.path.lexists(f"{folder}/{marker}") for marker in (*_MARKERS, "conda-meta"))


def outside_environments(paths: Sequence[str]) -> list[str]:
    markers = tuple(f"/{marker}" for marker in _MARKERS)
    folders = tuple(path.rpartition("/")[0] + "/" for path in paths if path.endswith(markers))
    return [path for path in paths if not path.startswith(folders) and not is_skipped(path)]


def list_files(workspace: Path) -> list[str]:
    """Sorted relative POSIX paths, at most `MAX_FILES`, of what git tracks or does not ignore.

    Caches, virtual environments and `.testgen/` are left out. A symlink is listed and never followed.
    """
    # Git lists nothing where an outer repository ignores the whole workspace.
    paths = _from_git(workspace) or [
        path for path, ignored in islice(_walk(str(workspace)), MAX_FILES) if not ignored
    ]
    return sorted(outside_environments(paths))[:MAX_FILES]


def repository_of(workspace: Path) -> Git | None:
    """The repository that tracks the workspace and has a commit."""
    git = Git(workspace)
    return git if git.head and not git.ignores_root else None


def ignored_paths(workspace: Path) -> list[str]:
    """The outermost files and folders that are ignored."""
    if git := repository_of(workspace):
        paths = git.tell(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        ).split("\0")
    else:
        paths = [path for path, ignored in islice(_walk(str(workspace)), MAX_FILES) if ignored]
    return [path.rstrip("/") for path in paths if path]


def _from_git(workspace: Path) -> list[str]:
    if not (git := Git(workspace)).may_be_repository:
        return []
    try:
        listed = git.tell("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except InputError:
        return []
    names = {name.rstrip("/") for name in listed.split("\0")} - {"", "."}
    return [path for name in names for path in _present(str(workspace), name)]


def _present(root: str, name: str) -> list[str]:
    """Git also names tracked files that were deleted, and the folders of nested repositories."""
    try:
        mode = os.lstat(f"{root}/{name}").st_mode
    except OSError:
        return []
    return [f"{name}/{inner}" for inner in list_files(Path(root, name))] if stat.S_ISDIR(mode) else [name]


def _walk(root: str) -> Iterator[tuple[str, bool]]:
    """Each file, and each ignored folder, with whether it is ignored."""
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while pending:
        prefix, rules = pending.pop()
        try:
            with os.scandir(f"{root}/{prefix}") as scan:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        except OSError:
            continue
        if prefix and not entries.keys().isdisjoint(_MARKERS):
            continue
        if ".gitignore" in entries and (spec := _ignore_rules(Path(root, prefix, ".gitignore"))):
            rules = [(prefix, spec), *rules]
        for name, is_folder in entries.items():
            path = f"{prefix}{name}/" if is_folder else prefix + name
            if name in SKIPPED_NAMES:
                continue
            if (ignored := _is_ignored(path, rules)) or not is_folder:
                yield path, ignored
            else:
                pending.append((path, rules))


def _ignore_rules(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, text_or_empty(path).split("\n")))


def _is_ignored(path: str, rules: "list[tuple[str, GitIgnoreSpec]]") -> bool:
    """The nearest `.gitignore` that has a say decides."""
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False
