"""The beginning and the end of a task."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.languages import MIXED, language_of
from testgen.frameworks.records import file_of
from testgen.guard.appeals.appealing import checked_reason
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.records import Verdict, some
from testgen.guard.reports.junit_ctrf import save_verdict
from testgen.guard.tasks.endings import Ending, end_task
from testgen.guard.tasks.survivors import with_mutants
from testgen.guard.tasks.written_tests import written_tests
from testgen.guard.verdict.verify import give_verdict
from testgen.support.config import Settings
from testgen.support.config.settings import FULL, SHORT
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks.description import read_description, task_name
from testgen.tasks.identity import has_text, set_aside_by
from testgen.tasks.kinds import REFACTORING, known_type
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, inside, solution_path
from testgen.tasks.records import Description, Task
from testgen.tasks.state import TaskState, active_task, all_tasks, new_task, only_open_task
from testgen.vetting.preparing import task_for
from testgen.vetting.saved import load_report
from testgen.workspace.environment import find_project


def described(workspace: Path, source: str | None, name: str | None) -> Description:
    """What `start` was given. A name alone is that of an open task."""
    tasks = {state.folder.name: state for state in all_tasks(workspace) if state.status == "open"}
    if name not in tasks:  # its folder may have got a number
        name = next((folder for folder, state in tasks.items() if state.task.name == name), name)
    if source is None and name and name in tasks:
        return Description(name, tasks[name].task.description, is_named=True)
    if source is None:
        known = f" Or take up an open task with --name: {some(list(tasks))}." * bool(tasks)
        raise InputError(f"Give the task's description: a file, or `-` for standard input.{known}")
    if name is not None and name not in tasks and task_name(name, "") != name:
        raise InputError(f"--name {name}: not a usable name. Give one in lower case, such as fix_rounding.")
    description = read_description(source)
    return replace(description, name=name, is_named=True) if name else description


def start_task(
    description: Description,
    workspace: Path,
    settings: Settings,
    task_type: str | None = None,
    depth: str | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> TaskState:
    """Begin a task, or take up the open one that is meant. A locked one stays as it is."""
    state = task_for(description, workspace, settings).declared(task_type)
    for warning in set_aside_by(state):
        warn(warning)
    if not state.lock_file.exists():
        state = replace(state, depth=depth or state.depth or settings.depth or FULL)
        if state.is_short and settings.depth == FULL:
            warn(
                "The settings ask for the full depth. Unless the user chose the short one, "
                f"run `testgen start --name {state.folder.name} --depth full`."
            )
        state.activate()
        return state
    (locked,) = (other for other in all_tasks(workspace) if other.folder == state.folder)
    if state.is_refactor != locked.is_refactor:
        raise InputError(
            f"--task-type {task_type}: the task {locked.task.name} was locked as another type. "
            f"Change that with `testgen lock --task-type {state.task_type}`, which every verdict will show."
        )
    if not has_text(locked, description.text) or depth not in (None, locked.depth or depth):
        raise InputError(
            f"The task {locked.task.name} is locked, so its description and depth stay as they are. "
            "End it with `testgen finish` first."
        )
    locked.take_up()
    return locked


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
    if (
        active
        and active.is_short
        and not (given or active.declared(task_type).is_refactor or load_report(active))
    ):
        given = [*(active.suite_files if active.lock_file.exists() else ()), *written_tests(active.base)]
    suite, *more = dict.fromkeys(given or (active.suite_files if active else [DEFAULT_SUITE]))
    guess = None if active else language_of(suite).guess_solution(find_project(workspace, settings), suite)
    known = active.task.solution if active else guess or DEFAULT_SOLUTION
    solution = solution_path(workspace, settings.solution or known)
    if solution in (suite, *more) and not solution.endswith(MIXED):
        raise InputError(f"--solution {solution}: this is the suite. Name the file that it tests.")
    if active is None:
        task = Task(_name(suite, solution), f"Make the tests in {suite} pass.\n", workspace, solution)
        if known_type(task_type) == REFACTORING:
            task = replace(task, name="refactor", description="Change the code, and keep what it does.\n")
        state = new_task(task, suite, is_generic=True).declared(task_type)
        return replace(state, more_suites=tuple(more), depth=SHORT if settings.depth == SHORT else "")
    active = active.declared(task_type)
    existed = active.solution_existed if solution == known else (workspace / solution).is_file()
    task = replace(active.task, solution=solution)
    return replace(active, task=task, suite=suite, more_suites=tuple(more), solution_existed=existed)


def finish_task(
    state: TaskState,
    settings: Settings,
    listener: Listener = ignore,
    *,
    all_tests: bool = False,
    mutation_seconds: float = 0,
) -> Verdict:
    """Give a fresh verdict, and end the task if it passes. At short depth, mutate the changed lines then."""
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
    if state.is_short and not task.lock.is_refactor:
        verdict = with_mutants(verdict, task, settings, mutation_seconds, listener)
    verdict = replace(verdict, next=_after_the_finish(task, verdict))
    save_verdict(state, verdict)
    return verdict


def _after_the_finish(task: LockedTask, verdict: Verdict) -> str:
    state, steps = task.state, []
    excused = [test for test in (*task.appeals.latest, *task.lock.superseded) if task.is_excused(test)]
    if wrong := [t for t in excused if "::" in t and file_of(t) not in task.changed_test_side]:
        steps.append(f"correct or delete {some(wrong)}: the project's own command still runs them")
    if verdict.mutation and any(warning.kind == "untested_change" for warning in verdict.warnings):
        steps.append("look once at each `untested_change`, and add a test if it shows a mistake that matters")
    tests = ", and its tests are ordinary tests now" * bool(task.lock.tests)
    done = f"{'; '.join(steps) or 'nothing'}. The task is finished{tests}."
    rename = f" For a bare `pytest` to collect them, rename {state.suite} to test_{state.task.name}.py."
    return done + rename * (state.suite == DEFAULT_SUITE and bool(task.lock.tests))


def abandon_task(state: TaskState, reason: str) -> Ending:
    """Always open, whatever state the lock is in."""
    return end_task(state, "abandoned", checked_reason(reason), [])


def _suite_path(workspace: Path, given: str | Path) -> str:
    path = inside(workspace, given)
    if path is None or roles.is_prose(path) or (workspace / path).is_dir():
        raise InputError(
            f"--tests {given}: not a file of tests in the workspace. Give a path below this folder."
        )
    return path


def _name(suite: str, solution: str) -> str:
    path = PurePosixPath(suite)
    stem = (
        path.parent.name if path.stem == "tests" else re.sub(r"^test_|\.(test|spec)$|_test$", "", path.stem)
    )
    return task_name(PurePosixPath(solution).stem if suite == DEFAULT_SUITE else stem, "")
