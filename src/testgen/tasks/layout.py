"""Where a task's solution and suite live in the workspace."""

import os
from pathlib import Path

from testgen.errors import InputError

DEFAULT_SOLUTION = "solution.py"
DEFAULT_SUITE = "testgen_tests.py"
_TEST_FOLDERS = ("tests", "test", "testing")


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
    for folder in _TEST_FOLDERS:
        if (workspace / folder).is_dir():
            return f"{folder}/test_{task_name}.py"
    return DEFAULT_SUITE
