"""List a workspace's files as git sees them, with or without git."""

import os
import re
import stat
import subprocess
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.support.errors import InputError
from testgen.support.files import read_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
_GIT_SECONDS = 30
_NEVER_LISTED = frozenset(
    {".git", ".hg", ".svn", ".testgen", "__pycache__", "node_modules", ".tox", ".nox"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
)


def list_files(workspace: Path) -> list[str]:
    """Sorted relative POSIX paths, at most `MAX_FILES`, of what git tracks or does not ignore.

    Caches, virtual environments and `.testgen/` are left out. A symlink is listed and never followed.
    """
    # Git lists nothing where an outer repository ignores the whole workspace.
    paths = _from_git(workspace) or list(islice(_walk(str(workspace)), MAX_FILES))
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    kept = (
        path
        for path in paths
        if not path.startswith(environments) and _NEVER_LISTED.isdisjoint(path.split("/"))
    )
    return sorted(kept)[:MAX_FILES]


def _from_git(workspace: Path) -> list[str]:
    # A repository's own settings could name a file monitor for git to run.
    command = [
        "git",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]
    # Inside a git hook these would point at another repository's index.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    try:
        output = subprocess.run(
            command,
            cwd=workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    names = {name.rstrip("/") for name in os.fsdecode(output).split("\0")} - {"", "."}
    return [path for name in names for path in _present(str(workspace), name)]


def _present(root: str, name: str) -> list[str]:
    """Git also names tracked files that were deleted, and the folders of nested repositories."""
    try:
        mode = os.lstat(f"{root}/{name}").st_mode
    except OSError:
        return []
    return [f"{name}/{inner}" for inner in list_files(Path(root, name))] if stat.S_ISDIR(mode) else [name]


def _walk(root: str) -> Iterator[str]:
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while pending:
        prefix, rules = pending.pop()
        try:
            with os.scandir(f"{root}/{prefix}") as scan:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        except OSError:
            continue
        if prefix and "pyvenv.cfg" in entries:
            continue
        if ".gitignore" in entries and (spec := _ignore_rules(Path(root, prefix, ".gitignore"))):
            rules = [(prefix, spec), *rules]
        for name, is_folder in entries.items():
            path = f"{prefix}{name}/" if is_folder else prefix + name
            if name in _NEVER_LISTED or _is_ignored(path, rules):
                continue
            if is_folder:
                pending.append((path, rules))
            else:
                yield path


def _ignore_rules(path: Path) -> "GitIgnoreSpec | None":
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    try:
        lines = read_text(path).split("\n") if path.is_file() else []
    except InputError:
        return None
    return GitIgnoreSpec.from_lines(filter(is_valid, lines))


def _is_ignored(path: str, rules: "list[tuple[str, GitIgnoreSpec]]") -> bool:
    """The nearest `.gitignore` that has a say decides."""
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False
