from pathlib import Path
from typing import Annotated

import typer

from testgen import guard
from testgen.cli import options
from testgen.cli.output import count, emit_json, say, section, warn
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags, load_settings
from testgen.tasks.layout import inside
from testgen.tasks.state import require_task


@options.runs_tests
def command(
    tests: Annotated[
        str | None, typer.Option(metavar="FILE", help="The suite. Default: the task's, or testgen_tests.py.")
    ] = None,
    solution: options.Solution = None,
    editable: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A file that the suite reads and the task must change."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Lock a changed suite after code was written. Verdicts will say so."),
    ] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Put the locked files back as they were.")
    ] = False,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Lock any pytest suite, with its settings and input files, before the solution is written.

    Example: `testgen lock --tests tests/test_median.py --solution stats/median.py`
    """
    workspace = Path.cwd()
    if restore:
        return _restore(workspace, as_json=as_json)
    settings = load_settings(workspace, solution=solution, **flags)
    state = guard.task_to_lock(workspace, settings, tests)
    free = [inside(workspace, path) or path for path in editable or ()]
    with Display(log_stages=False) as display:
        lock = guard.lock_task(state, settings, editable=free, force=force, listener=display)
    return emit_json(_to_json(state.folder.name, lock)) if as_json else _show(lock)


def _to_json(task: str, lock: "guard.Lock") -> dict[str, object]:
    return {
        "task": task,
        "suite": lock.suite,
        "solution": lock.solution,
        "tests": [{"id": test, "blocking": role != "unconfirmed"} for test, role in lock.tests.items()],
        "failed_before": lock.failed_before,
        "solution_came_first": lock.solution_came_first,
        "files": list(lock.files),
        "project_tests": len(lock.project_tests),
        "superseded": lock.superseded,
        "held_back": lock.held_back,
        "locked_again": bool(lock.earlier),
    }


def _show(lock: "guard.Lock") -> None:
    blocking = sum(role != "unconfirmed" for role in lock.tests.values())
    say(
        f"Locked {lock.suite}: {count(blocking, 'blocking test')}, of which {lock.failed_before} failed.",
        "bold",
    )
    say(
        f"{count(len(lock.project_tests), 'project test')} passed; {count(lock.held_back, 'held-back case')}."
    )
    if not lock.held_back:
        say("Cases are held back only where witnesses agree on variations of literal inputs.")
    if lock.import_error:
        say(f"It cannot be imported yet: {lock.import_error}")
    section("Locked with it", [path for path in lock.files if path != lock.suite])
    section("Superseded by this task", lock.superseded)
    if lock.earlier and lock.earlier[-1].after_code:
        warn("This locks again after code was written. Every verdict will say so.")
    elif lock.solution_came_first or not lock.failed_before:
        warn("The solution came before the lock. Every verdict will say so.")
    say(f"\nNext: write {lock.solution}, then `testgen verify`.")


def _restore(workspace: Path, *, as_json: bool) -> None:
    state = require_task(workspace)
    restored = guard.restore_locked(state)
    if as_json:
        return emit_json({"restored": restored})
    kept = f" What they held is in {state.private / 'set-aside'}." if restored else ""
    say(f"Restored: {', '.join(['the lock', *restored])}.{kept}")
    return say("Next: `testgen verify`.")
