"""unittest behind the seam. The project's command runs as it is, and `inside/unittest_driver.py` listens."""

import argparse
import posixpath
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from testgen.frameworks.python.framework import PythonFramework
from testgen.frameworks.python.listing import pytest_style
from testgen.frameworks.python.runner.launch import Launch, parse_command
from testgen.frameworks.python.runner.requests import read_file
from testgen.frameworks.python.signs import (
    is_installed,
    is_set_up_for_pytest,
    named_by_command,
    needs_pytest,
)
from testgen.frameworks.records import Run, Selection
from testgen.roles import TESTS, role
from testgen.support.errors import InputError
from testgen.support.events import Notice
from testgen.workspace import Change, Project
from testgen.workspace.listing import list_files

PATTERN = "test*.py"


class Unittest(PythonFramework):
    name = "unittest"
    lacks: tuple[str, ...] = ("fast path",)
    _noticed: frozenset[str] = frozenset()

    @classmethod
    def detect(cls, project: Project) -> bool:
        if named := named_by_command(project):
            return named == cls.name
        if is_installed(project, "_pytest") and str(project.python) != sys.executable:
            return False
        if is_set_up_for_pytest(project.root):
            return False
        files = list_files(project.root)
        tests = [path for path in files if path.endswith(".py") and role(project.root, path) == TESTS]
        # pytest runs TestCase classes too, and finds those that discovery would not.
        if not set(tests) <= set(discovered(files, [_start(project.root)], PATTERN)):
            return False
        sources = [read_file(project.root, path) or b"" for path in tests]
        return any(b"TestCase" in source for source in sources) and not any(map(needs_pytest, sources))

    def find_launch(self, project: Project) -> Launch:
        return self.parse(project.test_command or f"python -m unittest discover -s {_start(project.root)}")

    def parse(self, command: str) -> Launch:
        launch = parse_command(command, self.name)
        if not launch.argv:
            raise InputError(f"--test-command runs pytest, but --framework is {self.name}. Leave one out.")
        return launch

    def collected(self, files: list[str]) -> list[str]:
        if self.launch.module != "unittest":
            return discovered(files, [posixpath.dirname(self.launch.script) or ".", "tests", "."], PATTERN)
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flags in (
            ("-s", "--start-directory"),
            ("-p", "--pattern"),
            ("-t", "--top-level-directory"),
            ["-k"],
        ):
            parser.add_argument(*flags, nargs="?")
        given, rest = parser.parse_known_args(self.launch.argv[3:])
        names = [word for word in rest if not word.startswith("-")]
        if names and names[0] != "discover":
            return [path for path in files if any(is_named(path, name) for name in names)]
        start, pattern, *_ = [*names[1:], None, None]
        return discovered(files, [given.start_directory or start or "."], given.pattern or pattern or PATTERN)

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        for path in selection.files if changes else ():
            if path not in self._noticed and (names := pytest_style(self.read(changes[-1], path) or b"")):
                self._noticed |= {path}
                self.listener(
                    Notice(
                        f"{path}: TestGen runs `{names[0]}`, but the project's {self.name} runner will pass over "
                        "it, and over any other test that is not a method of a TestCase."
                    )
                )
        return super().run(changes, selection)


def _start(root: Path) -> str:
    """Discovery enters only packages, so a test folder that is none has to be named."""
    folders = (name for name in ("tests", "test") if any((root / name).glob(PATTERN)))
    return next((name for name in folders if not (root / name / "__init__.py").exists()), ".")


def discovered(files: Sequence[str], starts: Sequence[str], pattern: str) -> list[str]:
    """The files that unittest's discovery finds from these folders."""
    roots = {posixpath.normpath(start) for start in starts}
    packages = {posixpath.dirname(path) for path in files if posixpath.basename(path) == "__init__.py"}

    def is_reached(folder: str) -> bool:
        return (folder or ".") in roots or (
            folder in packages and bool(folder) and is_reached(posixpath.dirname(folder))
        )

    named = (path for path in files if path.endswith(".py") and fnmatch(posixpath.basename(path), pattern))
    return [path for path in named if is_reached(posixpath.dirname(path))]


def is_named(path: str, name: str) -> bool:
    """Whether a path, or a dotted name such as `tests.test_a.Class`, stands for this file."""
    dotted = path.removesuffix(".py").replace("/", ".")
    return path.endswith(".py") and (posixpath.normpath(name) == path or f"{name}.".startswith(f"{dotted}."))
