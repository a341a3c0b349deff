"""Read witnesses: files, folders, diffs, branches and worktrees."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.languages import MIXED, TREE_SUFFIXES, language_of
from testgen.frameworks.protocol import Framework
from testgen.support.errors import InputError
from testgen.support.files import decode, read_bytes
from testgen.tasks.state import TaskState
from testgen.vetting.executions import python_runner
from testgen.workspace import Change
from testgen.workspace.base import MAX_KEPT_BYTES
from testgen.workspace.diffs import MAX_FILES, DoesNotApplyError, is_diff, read_change
from testgen.workspace.listing import is_environment, is_skipped

MAX_WITNESSES = 1000
BUILD_SCRIPT = "testgen_build.py"
"""Where a witness keeps the Python that writes a solution which is not Python, such as a CSV report."""
STORED_DIFF = "testgen_witness.diff"
"""Where a witness that is a folder keeps a diff."""
ITS_TESTS = " (its tests)"
"""Ends the name of the draft that an attempt brought."""


@dataclass
class Witnesses:
    changes: list[Change] = field(default_factory=list)
    """Each holds the source files in which it differs from the base."""
    unusable: dict[str, str] = field(default_factory=dict)
    """Why a witness does not apply, by name."""
    test_side: dict[str, Change] = field(default_factory=dict)
    """The files of the test side that a witness changes, by its name."""
    are_edits: bool = False
    """Some came as diffs, branches or worktrees, so no one file is the solution."""


def task_witnesses(
    state: TaskState, folder: str | Path | None, named: Sequence[str | Path] = ()
) -> Witnesses:
    """Each entry of the folder and each one named or, with neither, those that were stored for the task."""
    stored = state.private / "witnesses"
    if folder is None and not named and stored.is_dir():
        folder = stored
    found, solution, root = Witnesses(), state.task.solution, state.task.workspace
    for source in [*(_entries(Path(folder)) if folder is not None else ()), *dict.fromkeys(named)]:
        path, taken = Path(source), {change.name for change in found.changes}
        name = (
            path.resolve().name
            if path.exists() and not path.is_symlink()
            else path.name
            if path.exists()
            else str(source)
        )
        name = next(n for number in count(1) if (n := name + f" ({number})" * (number > 1)) not in taken)
        path = path / STORED_DIFF if (path / STORED_DIFF).is_file() else path
        is_edit = is_diff(path) or (path / ".git").exists() or (source in named and not path.is_file())
        try:
            files = (
                read_change(path if path.exists() else source, state.base)
                if is_edit
                else _read(path, solution)
            ).files
        except DoesNotApplyError as error:
            files, found.unusable[name] = {}, str(error).partition(": ")[2]
        found.are_edits |= is_edit
        # A witness is a solution. It has no business changing the tests, or deciding how they run.
        own = {p: data for p, data in files.items() if p == solution or roles.role(root, p) == roles.SOURCE}
        test_side = (p for p in files if p not in own and roles.is_test_side(root, p))
        inline = (p for p, data in own.items() if data and _brings_inline_tests(p, data, state.base.read(p)))
        if changed := {p: files[p] for p in (*test_side, *inline) if files[p] != state.base.read(p)}:
            found.test_side[name] = Change(name + ITS_TESTS, changed)
        found.changes.append(Change(name, own))
    return found


def read_solution(state: TaskState, source: str | Path) -> Change:
    """One solution, read as a witness is. Here one that is of no use is an error."""
    found = task_witnesses(state, None, [source])
    if not found.changes[0].files:
        why = next(iter(found.unusable.values()), "it changes no source. Name a solution of this task.")
        raise InputError(f"{source}: {why}")
    return found.changes[0]


def read_witnesses(folder: Path, solution: str) -> list[Change]:
    """Each entry of the folder is one witness: a file, or a folder laid over the workspace."""
    return [_read(entry, solution) for entry in _entries(folder)]


def witness_from_source(name: str, source: str, solution: str) -> Change:
    """A witness from Python source: the solution itself, or a script that writes it."""
    return Change(
        name, {solution if solution.endswith((".py", *TREE_SUFFIXES)) else BUILD_SCRIPT: source.encode()}
    )


def lay_over(
    baseline: Change, witnesses: Sequence[Change], framework: Framework, solution: str
) -> list[Change]:
    """The witnesses on top of the untouched workspace, with their build scripts run."""
    laid = {w.name: Change(w.name, {**baseline.files, **w.files}) for w in witnesses}
    if scripts := [w for w in laid.values() if BUILD_SCRIPT in w.files]:
        laid |= {
            built.name: built for built in python_runner(framework).build(scripts, BUILD_SCRIPT, [solution])
        }
    return list(laid.values())


def _brings_inline_tests(path: str, new: bytes, old: bytes | None) -> bool:
    if not path.endswith(MIXED):
        return False
    known = language_of(path).list_tests(path, old or b"")
    return any(known.get(test) != digest for test, digest in language_of(path).list_tests(path, new).items())


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(
            f"{folder}: not a folder. Give a folder with one file, diff or subfolder for each witness."
        )
    entries = sorted(entry for entry in folder.iterdir() if not _is_clutter(entry.name))
    if len(entries) > MAX_WITNESSES:
        raise InputError(f"{folder}: more than {MAX_WITNESSES:,} witnesses. Three to five are enough.")
    return entries


def _read(path: Path, solution: str) -> Change:
    if not path.is_dir():
        is_script = path.suffix.lower() == ".py" and not solution.endswith(".py")
        return Change(path.name, {BUILD_SCRIPT if is_script else solution: _content(path)})
    files: dict[str, bytes | None] = {}
    for file in _walk(path):
        files[file.relative_to(path).as_posix()] = _content(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path}: more than {MAX_FILES:,} files. Keep only what the witness changes.")
    name = PurePosixPath(solution).name
    if solution not in files and name in files:
        files[solution] = files.pop(name)
    scripts = [file for file in files if file.endswith(".py") and not roles.is_test_side(path, file)]
    if solution not in files and not solution.endswith(".py") and len(scripts) == 1:
        files[BUILD_SCRIPT] = files.pop(scripts[0])
    return Change(path.name, files)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(n for n in folders if not _is_clutter(n) and not is_environment(Path(parent, n)))
        paths = (Path(parent, name) for name in sorted(names) if not _is_clutter(name))
        yield from (path for path in paths if not path.is_symlink())


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: not an ordinary file. Remove it from the witnesses.")
    data = read_bytes(path, MAX_KEPT_BYTES)
    try:
        return decode(data, str(path)).encode() if path.suffix.lower() in (".py", *TREE_SUFFIXES) else data
    except InputError:
        return data  # it will not load, which disqualifies it and harms nothing else


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or is_skipped(name) or name.endswith((".pyc", "~"))
