"""Read witnesses from a folder, and lay them over the workspace."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner import Runner
from testgen.support.errors import InputError
from testgen.support.files import decode, read_bytes
from testgen.tasks.state import TaskState
from testgen.workspace import Change

MAX_WITNESSES = 1000
_MAX_FILES = 2000
_MAX_FILE_BYTES = 20_000_000
_CLUTTER = ("__pycache__", "node_modules", "venv", "Thumbs.db")
# A witness is a solution. It has no business deciding how the tests run.
_TEST_SETTINGS = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "sitecustomize.py")
BUILD_SCRIPT = "testgen_build.py"
"""Where a witness keeps the Python that writes a solution which is not Python, such as a CSV report."""


def read_witnesses(folder: Path, solution: str) -> list[Change]:
    """Each entry of the folder is one witness: a file, or a folder laid over the workspace."""
    if not folder.is_dir():
        raise InputError(
            f"{folder}: not a folder. Give a folder with one file or subfolder for each witness."
        )
    entries = sorted(entry for entry in folder.iterdir() if not _is_clutter(entry.name))
    if len(entries) > MAX_WITNESSES:
        raise InputError(f"{folder}: more than {MAX_WITNESSES:,} witnesses. Three to five are enough.")
    return [_from_folder(e, solution) if e.is_dir() else _from_file(e, solution) for e in entries]


def task_witnesses(state: TaskState, folder: str | Path | None) -> list[Change]:
    """Those in the folder given or, without one, those that were stored for the task."""
    stored = state.private / "witnesses"
    if folder is None and not stored.is_dir():
        return []
    return read_witnesses(Path(folder or stored), state.task.solution)


def witness_from_source(name: str, source: str, solution: str) -> Change:
    """A witness from Python source: the solution itself, or a script that writes it."""
    return Change(name, {solution if solution.endswith(".py") else BUILD_SCRIPT: source.encode()})


def lay_over(baseline: Change, witnesses: Sequence[Change], runner: Runner, solution: str) -> list[Change]:
    """The witnesses on top of the untouched workspace, with their build scripts run."""
    laid = {w.name: Change(w.name, {**baseline.files, **w.files}) for w in witnesses}
    if scripts := [w for w in laid.values() if BUILD_SCRIPT in w.files]:
        laid |= {built.name: built for built in runner.build(scripts, BUILD_SCRIPT, [solution])}
    return list(laid.values())


def _from_file(path: Path, solution: str) -> Change:
    content = _content(path)
    is_script = path.suffix.lower() == ".py" and not solution.endswith(".py")
    return Change(path.name, {BUILD_SCRIPT if is_script else solution: content})


def _from_folder(folder: Path, solution: str) -> Change:
    files: dict[str, bytes | None] = {}
    for path in _walk(folder):
        files[path.relative_to(folder).as_posix()] = _content(path)
        if len(files) > _MAX_FILES:
            raise InputError(f"{folder}: more than {_MAX_FILES:,} files. Keep only what the witness changes.")
    name = PurePosixPath(solution).name
    if solution not in files and name in files:
        files[solution] = files.pop(name)
    scripts = [path for path in files if path.endswith(".py")]
    if solution not in files and not solution.endswith(".py") and len(scripts) == 1:
        files[BUILD_SCRIPT] = files.pop(scripts[0])
    return Change(folder.name, files)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        paths = (Path(parent, name) for name in sorted(names) if not _is_clutter(name))
        yield from (path for path in paths if path.name not in _TEST_SETTINGS and not path.is_symlink())


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: not an ordinary file. Remove it from the witnesses.")
    data = read_bytes(path, _MAX_FILE_BYTES)
    if path.suffix.lower() != ".py":
        return data
    try:
        return decode(data, str(path)).encode()
    except InputError:
        return data  # it will not load, which disqualifies it and harms nothing else


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER or name.endswith((".pyc", "~"))
