"""At short depth nobody vets the tests, so at the finish mutants of the changed lines try them instead."""

from dataclasses import replace

from testgen.frameworks.choose import open_framework
from testgen.frameworks.records import function_of
from testgen.guard.check.branch import report_mutants
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.records import Tally, Verdict
from testgen.mutation.changes import mutate_change
from testgen.support.config import Settings
from testgen.support.errors import TestGenError
from testgen.support.events import Listener, Stage
from testgen.workspace import UNCHANGED


def with_mutants(
    verdict: Verdict, task: LockedTask, settings: Settings, seconds: float, listener: Listener
) -> Verdict:
    """The verdict with the mutants of the changed lines. Whatever becomes of them, it gains no finding."""
    tally, sides = Tally(), task.sides
    tally.add(verdict)
    verdict = replace(verdict, mutation={"mutants": 0, "killed": 0, "survivors": []})
    if seconds <= 0 or not task.is_whole:
        why = "it was given no time" if task.is_whole else "the lock's base is not at hand"
        return replace(verdict, not_run=(*verdict.not_run, f"Mutation: {why}."))
    tests = list(dict.fromkeys(map(function_of, task.lock.blocking)))
    try:
        with open_framework(
            task.state.task.workspace,
            settings,
            listener=listener,
            commit=sides.base.commit,
            concerning=sides.changed,
        ) as framework:
            listener(Stage("Mutating the changed lines"))
            score = mutate_change(framework, sides.old_source, UNCHANGED, tests=tests, seconds=seconds)
    except TestGenError as error:
        return replace(verdict, not_run=(*verdict.not_run, f"Mutation: {error}"))
    report_mutants(score, tally)
    survivors = [survivor.to_json() for survivor in score.survivors]
    return replace(
        verdict,
        warnings=tuple(tally.warnings),
        proved=tuple(tally.proved),
        not_run=tuple(tally.not_run),
        mutation={"mutants": score.mutants, "killed": score.killed, "survivors": survivors},
    )
