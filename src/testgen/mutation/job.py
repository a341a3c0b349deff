"""Mutation of a workspace's own code, as `testgen mutate` does it."""

from collections.abc import Sequence
from pathlib import Path

from testgen.frameworks.choose import open_framework
from testgen.frameworks.sides import Sides
from testgen.mutation.changes import mutate_change
from testgen.mutation.report import MutationReport
from testgen.mutation.score import mutate
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.support.files import STDIN, read_text
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, inside, solution_path
from testgen.tasks.state import TaskState
from testgen.workspace import Change
from testgen.workspace.base import Base
from testgen.workspace.git import Git


def mutate_workspace(
    workspace: Path,
    state: TaskState | None,
    tests: Sequence[str],
    settings: Settings,
    *,
    since: str | None = None,
    seconds: float,
    limit: int | None = None,
    listener: Listener = ignore,
) -> MutationReport:
    """Mutate what changed since a commit or since the task began, or else the whole of one file.

    With no `tests`, a file meets the task's suite if there is one, and else all of the project's tests.
    """
    if since is not None and settings.solution and not inside(workspace, settings.solution):
        raise InputError(f"{settings.solution}: this is outside the workspace. Give a path inside it.")
    base = _base(workspace, state, settings, since)
    suite = [
        path for path in (state.suite_files if state else [DEFAULT_SUITE]) if (workspace / path).is_file()
    ]
    paths, files = _locate(workspace, tests or suite)
    solution = settings.solution or (state and state.task.solution) or DEFAULT_SOLUTION
    touched = [*files, *(base.changed() if base else [solution_path(workspace, solution)])]
    commit = base.commit if base else ""
    with open_framework(
        workspace, settings, listener=listener, commit=commit, concerning=touched
    ) as framework:
        now = Change("workspace", files)
        if base:
            sides = Sides(base, settings.test_command)
            changed = [path for path in sides.source if _is_asked_for(workspace, settings, path)]
            folders = tuple("" if path == "." else f"{path}/" for path in paths if path not in files)
            first = [*files, *(path for path in framework.test_files() if path.startswith(folders))]
            return mutate_change(
                framework,
                base.restore(changed, "base").with_files(
                    {p: d for p, d in files.items() if p not in sides.mixed}
                ),
                now,
                tests=first if tests else [*first, *sides.test_files],
                seconds=seconds,
                limit=limit,
                only_these_tests=bool(tests),
            )
        path = solution_path(workspace, solution)
        if framework.mutator is None:
            raise InputError(f"TestGen cannot make mutants for {framework.name}. Choose another --framework.")
        whole = now.with_files({path: framework.read(Change(path), path)})
        return mutate(framework.mutator, whole, path, paths, limit=limit)


def _base(workspace: Path, state: TaskState | None, settings: Settings, since: str | None) -> Base | None:
    if since is not None:
        return Base(workspace, Git(workspace).base_of(since))
    if not state or settings.solution:
        return None
    if state.task.solution and (workspace / state.task.solution).is_file() and not state.solution_existed:
        return None  # The task is to write this one file.
    return state.stored_base("base.json")


def _is_asked_for(workspace: Path, settings: Settings, path: str) -> bool:
    return not settings.solution or inside(workspace, settings.solution) == path


def _locate(workspace: Path, tests: Sequence[str]) -> tuple[list[str], dict[str, bytes]]:
    """Test paths in the workspace, and the content of the files among them, however it was saved."""
    paths, files = [], {}
    for test in tests:
        relative = None if test == STDIN else inside(workspace, test)
        if (workspace / test).is_dir():
            if not relative and (workspace / test).resolve() != workspace.resolve():
                raise InputError(f"{test}: this folder is outside the workspace. Run from a folder above it.")
            paths.append(relative or ".")
        else:
            paths.append(relative or (DEFAULT_SUITE if test == STDIN else Path(test).name))
            files[paths[-1]] = read_text(test if test == STDIN else workspace / test).encode()
    return paths, files
