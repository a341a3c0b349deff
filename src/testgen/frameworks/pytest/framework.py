"""pytest behind the seam."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import PurePosixPath

from testgen.frameworks.python.framework import PythonFramework
from testgen.frameworks.python.runner.launch import Launch, parse_command
from testgen.frameworks.python.runner.requests import read_file
from testgen.frameworks.python.runner.settings import find_settings
from testgen.workspace import Project

_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
"""pytest's default for `norecursedirs`."""
_TAKES_A_WORD = ("-k", "-m", "-p", "-o", "-W", "--ignore", "--ignore-glob", "--deselect", "--confcutdir")


class Pytest(PythonFramework):
    name = "pytest"

    @classmethod
    def detect(cls, project: Project) -> bool:
        return True

    def find_launch(self, project: Project) -> Launch:
        return parse_command(project.test_command or "pytest")

    def collected(self, files: list[str]) -> list[str]:
        root = self.project.root
        settings = find_settings([], lambda name: read_file(root, name), self.launch.pytest_options)
        words = [part for w in settings.options for part in (w.split("=", 1) if w[:2] == "--" else [w])]
        ignored = [posixpath.normpath(b) for a, b in pairwise(words) if a in ("--ignore", "--ignore-glob")]
        given = [b for a, b in pairwise(["", *settings.options]) if b[:1] != "-" and a not in _TAKES_A_WORD]
        starts = _existing([word.partition("::")[0] for word in given], files)
        starts = starts or _existing(settings.testpaths, files) or ["."]
        skipped = _NOT_ENTERED if settings.norecursedirs is None else settings.norecursedirs

        def is_collected(path: PurePosixPath) -> bool:
            # The search begins at the nearest start, whatever that is called.
            above = [str(place) for place in (path, *path.parents)]
            depth = next((n for n, place in enumerate(above) if _is_any(place, starts)), None)
            if depth is None or any(_is_any(place, ignored) for place in above):
                return False
            entered = not any(_matches(folder, skipped) for folder in above[1:depth])
            return entered and (above[0] in starts or _matches(above[0], settings.python_files))

        return [path for path in files if path.endswith(".py") and is_collected(PurePosixPath(path))]


def _existing(places: Sequence[str], files: list[str]) -> list[str]:
    normal = map(posixpath.normpath, places)
    return [p for p in normal if p == "." or any(fnmatch(f, p) or fnmatch(f, f"{p}/*") for f in files)]


def _is_any(path: str, globs: Sequence[str]) -> bool:
    return any(fnmatch(path, glob) for glob in globs)


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """As pytest does: on the name, or on the end of the path for a pattern with a slash."""
    name = posixpath.basename(path)
    return any(fnmatch(f"/{path}", f"*/{p}") if "/" in p else fnmatch(name, p) for p in patterns)
