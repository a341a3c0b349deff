"""The beginning and the end of a task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.languages import language_of
from testgen.guard.appeals.appealing import checked_reason
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.records import Verdict, some
from testgen.guard.tasks.endings import Ending, end_task
from testgen.guard.verdict.verify import give_verdict
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks.description import task_name
from testgen.tasks.kinds import REFACTORING, known_type
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, inside, solution_path
from testgen.tasks.records import Description, Task
from testgen.tasks.state import TaskState, active_task, new_task, only_open_task
from testgen.vetting.job import task_for
from testgen.workspace.environment import find_project


def start_task(
    description: Description, workspace: Path, settings: Settings, task_type: str | None = None
) -> TaskState:
    """Begin a task, or take up the open one with this description. A locked one is left as it is."""
    state = task_for(description, workspace, settings).declared(task_type)
    active = active_task(workspace)
    if active and active.lock_file.exists():
        if state.is_refactor != active.is_refactor:
            raise InputError(
                f"--task-type {task_type}: the task {active.task.name} was locked as another type. "
                f"Change that with `testgen lock --task-type {state.task_type}`, which every verdict will show."
            )
        return active
    state.activate()
    return state


def task_to_lock(
    workspace: Path,
    settings: Settings,
    tests: str | Path | Sequence[str | Path] | None = None,
    task_type: str | None = None,
) -> TaskState:
    """The task in progress with this suite or, if there is none, a new one. Nothing is written yet."""
    given = [
        _suite_path(workspace, path) for path in ([tests] if isinstance(tests, str | Path) else tests or ())
    ]
    active = active_task(workspace)
    if active is None and (found := only_open_task(workspace)) and set(given) <= set(found.suite_files):
        active = found
    suite, *more = dict.fromkeys(given or (active.suite_files if active else [DEFAULT_SUITE]))
    guess = None if active else language_of(suite).guess_solution(find_project(workspace, settings), suite)
    known = active.task.solution if active else guess or DEFAULT_SOLUTION
    solution = solution_path(workspace, settings.solution or known)
    if solution in (suite, *more):
        raise InputError(f"--solution {solution}: this is the suite. Name the file that it tests.")
    if active is None:
        task = Task(_name(suite, solution), f"Make the tests in {suite} pass.\n", workspace, solution)
        if known_type(task_type) == REFACTORING:
            task = replace(task, name="refactor", description="Change the code, and keep what it does.\n")
        return replace(new_task(task, suite, is_generic=True), more_suites=tuple(more)).declared(task_type)
    active = active.declared(task_type)
    existed = active.solution_existed if solution == known else (workspace / solution).is_file()
    task = replace(active.task, solution=solution)
    return replace(active, task=task, suite=suite, more_suites=tuple(more), solution_existed=existed)


def finish_task(
    state: TaskState, settings: Settings, listener: Listener = ignore, *, all_tests: bool = False
) -> Verdict:
    """Give a fresh verdict, and end the task if it passes."""
    if not state.lock_file.exists():
        raise InputError(
            f"The task {state.task.name} is not locked, so it has no verdict. Run `testgen lock`, "
            'or give up with `testgen finish --abandon --reason "..."`.'
        )
    verdict = give_verdict(state, settings, listener, all_tests=all_tests)
    if not verdict.passed:
        return verdict
    end_task(state, "finished", "", [f"{warning.kind}: {warning.detail}" for warning in verdict.warnings])
    task = LockedTask.open(state)
    excused = [test for test in (*task.appeals.latest, *task.lock.superseded) if task.is_excused(test)]
    wrong = [
        test for test in excused if "::" in test and test.partition("::")[0] not in task.changed_test_side
    ]
    step = (
        f"correct or delete {some(wrong)}: the project's own command still runs them" if wrong else "nothing"
    )
    done = f"{step}. The task is finished, and its tests are ordinary tests now."
    rename = f" For a bare `pytest` to collect them, rename {state.suite} to test_{state.task.name}.py."
    return replace(verdict, next=done + rename * (state.suite == DEFAULT_SUITE and bool(task.lock.tests)))


def abandon_task(state: TaskState, reason: str) -> Ending:
    """Always open, whatever state the lock is in."""
    return end_task(state, "abandoned", checked_reason(reason), [])


def _suite_path(workspace: Path, given: str | Path) -> str:
    path = inside(workspace, given)
    if path is None or not roles.is_code(path):
        raise InputError(
            f"--tests {given}: not a file of tests in the workspace. Give a path below this folder."
        )
    return path


def _name(suite: str, solution: str) -> str:
    path = PurePosixPath(suite)
    stem = path.parent.name if path.stem == "tests" else path.stem.removeprefix("test_")
    return task_name(PurePosixPath(solution).stem if suite == DEFAULT_SUITE else stem, "")
