from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say, section, warn
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags
from testgen.support.text import count
from testgen.tasks.layout import inside
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import TaskState, active_task, require_task

if TYPE_CHECKING:
    from testgen.frameworks.records import Run
    from testgen.guard.lock.lockfile import Lock


@options.runs_tests
def command(
    tests: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="The suite. May be repeated. Default: the task's, or testgen_tests.py; at short depth, the new tests.",
        ),
    ] = None,
    solution: options.Solution = None,
    task_type: options.TaskType = None,
    editable: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A file that the tests rely on and the task must change."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Lock with no blocking test, or again after code was written. Verdicts will say so.",
        ),
    ] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Put the locked files back as they were.")
    ] = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Lock a suite, and with it the whole test side, before the solution is written.

    Example: `testgen lock --tests tests/test_median.py`
    """
    from testgen.guard.lock.locking import lock_task
    from testgen.guard.tasks.lifecycle import task_to_lock

    workspace = Path.cwd()
    if restore:
        return _restore(workspace, as_json=as_json)
    settings = settings_for(workspace, active_task(workspace), solution=solution, **flags)
    state = task_to_lock(workspace, settings, tests, task_type)
    free = [inside(workspace, path) or path for path in editable or ()]
    runs: list[Run] = []
    with Display(log_stages=False) as display:
        lock = lock_task(state, settings, editable=free, force=force, listener=display, saw=runs.append)
    remember(state, **flags)
    return emit_json(_to_json(state.folder.name, lock)) if as_json else _show(state, lock, runs)


def _to_json(task: str, lock: "Lock") -> dict[str, object]:
    return {
        "task": task,
        "suite": lock.suite,
        "suite_files": lock.suite_files,
        "solution": lock.solution,
        "tests": [{"id": test, "blocking": role != "unconfirmed"} for test, role in lock.tests.items()],
        "failed_before": lock.failed_before,
        "solution_came_first": lock.solution_came_first,
        "files": list(lock.files),
        "project_tests": lock.project_passed or len(lock.project_tests),
        "unguarded": lock.unguarded,
        "superseded": lock.superseded,
        "held_back": lock.held_back,
        "is_refactor": lock.is_refactor,
        "locked_again": bool(lock.earlier),
    }


def _show(state: TaskState, lock: "Lock", runs: "list[Run]") -> None:
    from testgen.guard.records import alike, some
    from testgen.guard.tasks.status import first_step
    from testgen.guard.verdict.suite import explain

    blocking = sum(role != "unconfirmed" for role in lock.tests.values())
    if lock.is_refactor:
        suite = f", with {count(blocking, 'blocking test')} in {some(lock.suite_files)}" * bool(blocking)
        how = "compare the new code with the old" if lock.suite.endswith(".py") else "hold it to the tests"
        say(f"Locked a refactor{suite}. The verdict will {how}.", "bold")
    elif blocking:
        tests = f"{count(blocking, 'blocking test')}, of which {lock.failed_before} failed"
        say(f"Locked {some(lock.suite_files)}: {tests}.", "bold")
    else:
        warn(
            "No test blocks, so nothing will show that the task is done. Only the project's tests are guarded."
        )
    held_back = f" {count(lock.held_back, 'case')} held back." * bool(lock.held_back)
    say(f"{count(lock.project_passed or len(lock.project_tests), 'project test')} passed.{held_back}")
    if lock.import_error:
        say(f"It cannot be imported yet: {lock.import_error}")
    if state.is_short:  # Nobody has vetted these, and a test with a typing error fails too.
        failed = [
            (t, run) for run in runs for t in lock.blocking if t in run.outcomes and t not in run.passed
        ]
        lines = [f"{test}: {explain(test, run)}" for test, run in failed]
        section("Why they fail. For a wrong reason, mend the test and lock again before any code", lines)
    section("Locked with it", [path for path in lock.files if path not in lock.suite_files])
    section("Superseded by this task", lock.superseded)
    section(
        "Project tests that cannot guard the work",
        [f"{some(ids)}: {why}" for why, ids in alike(lock.unguarded)],
    )
    section("Changed since the last lock", lock.earlier[-1].changes if lock.earlier else [], limit=100)
    if lock.earlier and lock.earlier[-1].after_code:
        warn("This locks again after code was written. Every verdict will say so.")
    elif lock.solution_came_first or (blocking and not lock.failed_before and not lock.is_refactor):
        warn("The solution came before the lock. Every verdict will say so.")
    say(f"\nNext: {first_step(state, lock)}")


def _restore(workspace: Path, *, as_json: bool) -> None:
    from testgen.guard.lock.locking import restore_locked

    state = require_task(workspace)
    restored = restore_locked(state)
    if as_json:
        return emit_json({"restored": restored})
    kept = f" What they held is in {state.private / 'set-aside'}." if restored else ""
    say(f"Restored: {', '.join(['the lock', *restored])}.{kept}")
    return say(f"Next: {state.judge}.")
