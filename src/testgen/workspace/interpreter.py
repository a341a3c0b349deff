"""Choose the interpreter that runs a task's tests."""

import os
import shutil
import sys
from pathlib import Path

from testgen.support.errors import InputError

_USUAL_NAMES = (".venv", "venv", "env", ".env")


def find_python(workspace: Path, chosen: str | None = None) -> Path:
    """`chosen`, else the workspace's virtual environment, else the interpreter that runs TestGen.

    Symlinks are never resolved: a virtual environment's `python` is a link, and its target has none
    of the environment's packages.
    """
    if chosen:
        return _chosen(workspace, chosen)
    for folder in _environments(workspace):
        if python := _python_in(folder):
            return python
    return Path(sys.executable)


def _chosen(workspace: Path, chosen: str) -> Path:
    path = workspace / os.path.expanduser(chosen)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if python := _python_in(path):
        return python
    if found := shutil.which(path if os.sep in chosen else chosen):
        return _absolute(Path(found))
    raise InputError(
        f"--python {chosen}: no such interpreter. Give the path of a Python program or a virtual environment."
    )


def _environments(workspace: Path) -> list[Path]:
    """The usual names in order. An environment under another name counts only if it is the only one."""
    usual = [workspace / name for name in _USUAL_NAMES if os.path.isfile(workspace / name / "pyvenv.cfg")]  # noqa: PTH113
    if usual:
        return usual
    others = [config.parent for config in workspace.glob("*/pyvenv.cfg")]
    return others if len(others) == 1 else []


def _python_in(environment: Path) -> Path | None:
    candidates = (environment / name for name in ("bin/python", "bin/python3", "Scripts/python.exe"))
    return next((_absolute(path) for path in candidates if shutil.which(path)), None)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (Path.resolve would follow the link)
