"""What the meta-reasoner is shown: study runs, their patterns, and examples of failure.

It is built from stored runs alone, and those hold nothing of a task's answer key.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from testgen.experiments.evolution.knobs import describe
from testgen.store import Contest, Run, Store, Trajectory

_FAILURES = 3
_CONTESTS = 10
_WEAK = 0.5
_SIGNS: dict[str, Callable[[Run], bool]] = {
    "rejected a correct solution, so a wrong test got through": lambda run: run.accepts_reference is False,
    "let a wrong solution or half of the mutants pass": lambda run: _is_lenient(run),
    "had fewer than three blocking tests": lambda run: run.blocking_tests < 3,
    "had more unconfirmed tests than blocking ones": lambda run: run.total_tests > 2 * run.blocking_tests,
    "had tests in too few categories": lambda run: run.total_tests > 0 and run.category_balance < _WEAK,
    "left a prohibition unchecked": lambda run: run.total_tests > 0 and run.anti_cheat_coverage < 1,
    "ignored the input files": lambda run: run.total_tests > 0 and run.parameter_discovery < _WEAK,
}


@dataclass(frozen=True)
class Failure:
    fault: str
    description: str
    tests: list[str]
    """Names alone. Their failure messages would hold the reference's results."""
    suite: str


@dataclass(frozen=True)
class Briefing:
    runs: Sequence[Run]
    patterns: list[str]
    failures: list[Failure]
    contests: list[str]
    """What was tried and how it ended, with nothing about the tasks that decided it."""


def brief(store: Store, runs: Sequence[Run], contests: Sequence[Contest]) -> Briefing:
    failed = [run for run in runs if run.accepts_reference is False or _is_lenient(run)]
    worst = sorted(failed, key=lambda run: (bool(run.accepts_reference), run.fitness))[:_FAILURES]
    return Briefing(
        runs=runs,
        patterns=list(_patterns(runs)),
        failures=[_failure(run, store.runs.trajectory(run) or Trajectory()) for run in worst],
        contests=[
            f"{describe(each.changes)}: {each.outcome}" for each in contests[-_CONTESTS:] if each.outcome
        ],
    )


def _patterns(runs: Sequence[Run]) -> Iterator[str]:
    for sign, shows in _SIGNS.items():
        if number := sum(map(shows, runs)):
            yield f"{number} of {len(runs)} suites {sign}."
    yield f"A suite cost {sum(run.total_tokens for run in runs) // len(runs)} tokens on average."


def _is_lenient(run: Run) -> bool:
    if not run.accepts_reference:
        return False
    return run.wrong_rejected != run.wrong_total or (run.mutants_rejected or 0) < _WEAK * (
        run.mutants_total or 0
    )


def _failure(run: Run, trajectory: Trajectory) -> Failure:
    fault = (
        f"the suite rejected only {run.wrong_rejected} of {run.wrong_total} wrong solutions "
        f"and {run.mutants_rejected} of {run.mutants_total} mutants"
        if run.accepts_reference
        else "the suite rejected a correct solution"
    )
    return Failure(fault, trajectory.task_description, trajectory.false_alarms, trajectory.suite_text)
