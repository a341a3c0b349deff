"""Where a task's solution and suite live in the workspace."""

import os
import re
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import read_text

DEFAULT_SOLUTION = "solution.py"
DEFAULT_SUITE = "testgen_tests.py"
_TEST_FOLDERS = ("tests", "test", "testing")
_PYTEST_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_TESTPATHS = re.compile(r"^testpaths[ \t]*=[ \t]*(\[[^\]]*|.*(?:\n[ \t]+\S.*)*)", re.M)


def inside(workspace: Path, path: str | Path) -> str | None:
    """A path as a POSIX path relative to the workspace, or None if it lies elsewhere."""
    root = Path(os.path.realpath(workspace))
    target = Path(os.path.realpath(root / path))
    return target.relative_to(root).as_posix() if root in target.parents else None


def solution_path(workspace: Path, path: str | Path) -> str:
    """Check the path given for a solution."""
    relative = inside(workspace, path)
    if relative is None or (workspace / relative).is_dir():
        raise InputError(f"--solution {path}: not a file in the workspace. Give a path below this folder.")
    return relative


def default_suite(workspace: Path, task_name: str) -> str:
    """In a project that has a test folder, the suite goes where a bare `pytest` collects it."""
    for name in (*_test_paths(workspace), *_TEST_FOLDERS):
        if (folder := inside(workspace, name)) and (workspace / folder).is_dir():
            return f"{folder}/test_{task_name}.py"
    return DEFAULT_SUITE


def _test_paths(workspace: Path) -> list[str]:
    """The folders that pytest's `testpaths` setting names, and that are named like test folders."""
    files = (workspace / name for name in _PYTEST_FILES if (workspace / name).is_file())
    settings = (found[1] for file in files if (found := _TESTPATHS.search(read_text(file))))
    paths = (path for setting in settings for path in re.findall(r"[\w./-]+", setting))
    return [path for path in paths if "test" in path or "spec" in path]
