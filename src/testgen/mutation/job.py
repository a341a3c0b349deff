"""Mutation of a workspace's own solution, as `testgen mutate` does it."""

from collections.abc import Sequence
from pathlib import Path

from testgen.frameworks.python.runner import Runner
from testgen.mutation.score import MutationReport, mutate
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.support.files import STDIN, read_text
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, inside, solution_path
from testgen.tasks.state import active_task
from testgen.workspace import Change, Project
from testgen.workspace.interpreter import find_python


def mutate_workspace(
    workspace: Path,
    tests: Sequence[str],
    settings: Settings,
    *,
    limit: int | None = None,
    listener: Listener = ignore,
) -> MutationReport:
    """With no `tests`, use the task's suite if there is one, and else whatever a bare `pytest` collects."""
    state = active_task(workspace)
    solution = solution_path(
        workspace, settings.solution or (state.task.solution if state else DEFAULT_SOLUTION)
    )
    suite = state.suite if state else DEFAULT_SUITE
    paths, files = _locate(workspace, tests or ([suite] if (workspace / suite).is_file() else []))
    project = Project(workspace, find_python(workspace, settings.python))
    with Runner(
        project, open_sandbox(settings.sandbox), test_timeout=settings.test_timeout, listener=listener
    ) as runner:
        return mutate(runner, Change(solution), solution, paths, files=files, limit=limit)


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
