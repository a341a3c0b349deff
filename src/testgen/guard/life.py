"""The beginning and the end of a task."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from testgen.guard.appealing import checked_reason
from testgen.guard.appeals import load_appeals
from testgen.guard.endings import Ending, end_task
from testgen.guard.lockfile import load_lock
from testgen.guard.materials import imported_names, is_test_code
from testgen.guard.records import Verdict, some
from testgen.guard.shadows import is_library
from testgen.guard.verdict import give_verdict
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks import Description, Task
from testgen.tasks.description import task_name
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE, inside, solution_path
from testgen.tasks.state import TaskState, active_task, new_task
from testgen.vetting.job import task_for
from testgen.workspace import Project
from testgen.workspace.interpreter import find_python


def start_task(description: Description, workspace: Path, settings: Settings) -> TaskState:
    """Begin a task, or take up the open one with this description. A locked one is left as it is."""
    state = task_for(description, workspace, settings)
    active = active_task(workspace)
    if active and active.lock_file.exists():
        return active
    state.activate()
    return state


def task_to_lock(workspace: Path, settings: Settings, tests: str | Path | None = None) -> TaskState:
    """The task in progress with this suite or, if there is none, a new one. Nothing is written yet."""
    active = active_task(workspace)
    suite = inside(workspace, tests or (active.suite if active else DEFAULT_SUITE))
    if suite is None or not suite.endswith(".py"):
        raise InputError(f"--tests {tests}: not a .py file in the workspace. Give a path below this folder.")
    known = active.task.solution if active else _guess_solution(workspace, suite, settings)
    solution = solution_path(workspace, settings.solution or known)
    if solution == suite:
        raise InputError(f"--solution {solution}: this is the suite. Name the file that it tests.")
    if active is None:
        name = task_name(PurePosixPath(solution).stem, "")
        return new_task(Task(name, f"Make the tests in {suite} pass.\n", workspace, solution), suite)
    existed = active.solution_existed if solution == known else (workspace / solution).is_file()
    return replace(
        active, task=replace(active.task, solution=solution), suite=suite, solution_existed=existed
    )


def finish_task(state: TaskState, settings: Settings, listener: Listener = ignore) -> Verdict:
    """Give a fresh verdict, and end the task if it passes."""
    if not state.lock_file.exists():
        raise InputError(
            f"The task {state.task.name} is not locked, so it has no verdict. Run `testgen lock`, "
            'or give up with `testgen finish --abandon --reason "..."`.'
        )
    verdict = give_verdict(state, settings, listener)
    if not verdict.passed:
        return verdict
    end_task(state, "finished", "", [f"{warning.kind}: {warning.detail}" for warning in verdict.warnings])
    appeals = load_appeals(state, load_lock(state)[0])
    wrong = [subject for subject in appeals.latest if "::" in subject and appeals.upheld(subject)]
    step = f"correct or delete {some(wrong)}: plain pytest ignores appeals" if wrong else "nothing"
    done = f"{step}. The task is finished, and {state.suite} is an ordinary test file now."
    rename = f" For a bare `pytest` to collect it, rename it to test_{state.task.name}.py."
    return replace(verdict, next=done + rename * (state.suite == DEFAULT_SUITE))


def abandon_task(state: TaskState, reason: str) -> Ending:
    """Always open, whatever state the lock is in."""
    return end_task(state, "abandoned", checked_reason(reason), [])


def _guess_solution(workspace: Path, suite: str, settings: Settings) -> str:
    """The one module that the suite imports and no library provides; one that is missing, if any is."""
    project = Project(workspace, find_python(workspace, settings.python))
    names = {name.partition(".")[0] for name in imported_names(workspace, [suite])} - {"pytest"}
    folders = (workspace, workspace / "src", (workspace / suite).parent)
    own = [name for name in names if not is_library(name, project) and not is_test_code(f"{name}.py")]
    missing = [n for n in own if not any((f / n).exists() or (f / f"{n}.py").exists() for f in folders)]
    candidates = missing or [name for name in own if (workspace / f"{name}.py").is_file()]
    return f"{candidates[0]}.py" if len(candidates) == 1 and "solution" not in names else DEFAULT_SOLUTION
