"""Start the work from the best witness, instead of solving the task once more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from testgen.frameworks.choose import open_framework
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.tasks.adopted import record_adopted
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.vetting.saved import load_report, qualified_witnesses
from testgen.vetting.suite.files import write_solution
from testgen.vetting.witnesses import BUILD_SCRIPT, lay_over
from testgen.workspace import Change
from testgen.workspace.base import content


@dataclass(frozen=True)
class HeadStart:
    witness: str
    files: list[str]
    """Written or deleted."""
    fails: list[str]
    """The blocking tests that it failed in vetting."""


def adopt_best_witness(state: TaskState, settings: Settings, *, force: bool = False) -> HeadStart:
    if not state.lock_file.exists():
        raise InputError("Witnesses stay out of sight until the suite is locked. Run `testgen lock` first.")
    task, tests = LockedTask.open(state), (load_report(state) or {}).get("tests", ())
    at_the_lock = task.vault.witnesses if task.vault else ()
    witnesses = [witness for witness in qualified_witnesses(state) if witness.digest in at_the_lock]
    if not witnesses:
        raise InputError("No witness had qualified on this machine at the lock. Write the solution yourself.")
    best = min(witnesses, key=lambda witness: _demerits(witness, tests))
    files = _built(best, task, settings) if BUILD_SCRIPT in best.files else best.files
    for path, data in files.items():
        if not force and content(state.task.workspace, path) not in (data, task.sides.base.read(path)):
            raise InputError(
                f"{path}: it was edited since the task began, and {best.name} would replace that. "
                "Go on with the edit, or discard it with --force."
            )
    record_adopted(state, best.name)  # first, so that no interruption leaves its code here unrecorded
    write_solution(state, files)
    return HeadStart(
        best.name, sorted(files), [test["id"] for test in _failed(best, tests) if test["blocking"]]
    )


def _demerits(witness: Change, tests: Sequence[Mapping[str, Any]]) -> tuple[int, ...]:
    """Blocking tests decide, then the tests that most witnesses pass, and then the smaller change wins."""
    failed = _failed(witness, tests)
    return (
        sum(test["blocking"] for test in failed),
        sum(2 * sum(test["witnesses"].values()) > len(test["witnesses"]) for test in failed),
        len(witness.files),
        sum(len(data or b"") for data in witness.files.values()),
    )


def _failed(witness: Change, tests: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [t for t in tests if t["evidence"] != "refuted" and t["witnesses"].get(witness.name) is False]


def _built(witness: Change, task: LockedTask, settings: Settings) -> Mapping[str, bytes | None]:
    """Such a witness is a script, and the solution is the file that it writes."""
    solution, commit = task.lock.solution, task.sides.base.commit
    with open_framework(task.state.task.workspace, settings, commit=commit) as framework:
        (built,) = lay_over(task.sides.before, [witness], framework, solution)
    if built.files.get(solution) is None:
        raise InputError(f"{witness.name}: its script no longer writes {solution}. Write that yourself.")
    return {solution: built.files[solution]}
