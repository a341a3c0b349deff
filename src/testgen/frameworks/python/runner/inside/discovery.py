"""Find a folder's test files as pytest's default rules do, or decline."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .channel import Message
from .parameters import require

_NOT_ENTERED = frozenset({"__pycache__", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"})
_NOT_PLAIN = frozenset({"conftest.py", "pyvenv.cfg", "conda-meta"})


def find_test_files(root: str, paths: list[str], settings: Message) -> list[str]:
    """The files that pytest would collect for these arguments, in its order."""
    if paths and all(path.endswith(".py") for path in paths):
        return paths
    require(settings["default_search"])
    folders = paths or settings["testpaths"] or ["."]
    require(len(folders) == 1)  # pytest has rules of its own for arguments that overlap
    folder = os.path.normpath(os.path.join(root, folders[0]))
    require(os.path.realpath(folder) == folder and f"{folder}/".startswith(f"{root}/"))
    return [os.path.relpath(file, root) for file in _walk(folder)]


def _walk(folder: str) -> Iterator[str]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    require(_NOT_PLAIN.isdisjoint(entry.name for entry in entries))
    for entry in entries:
        name = entry.name
        if entry.is_dir():
            if name not in _NOT_ENTERED and not name.startswith(".") and not name.endswith(".egg"):
                require(not entry.is_symlink())
                yield from _walk(entry.path)
        elif name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py")):
            yield entry.path
        else:
            require(not (name.startswith("test") and name.endswith(".txt")))  # pytest runs it as a doctest
