"""What a suite is worth, from 0 to 1. A change here needs a new `FITNESS_VERSION`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from testgen.store import StoredRun, Trajectory

EXAMPLES_ALONE = 0.5
"""The worth of a sound suite that adds nothing to the examples. So a wrong verdict loses at least as much as
catching every mistake gains."""
COST_WEIGHT = 0.1
"""Cost breaks ties, and never outweighs a caught bug: it takes at most this share of the fitness."""
HALF_COST_TOKENS = 10_000
"""A run of this many tokens loses half of that."""


@dataclass(frozen=True)
class Rejections:
    """For each solution that one suite was tried on, whether it was rejected."""

    reference: bool
    correct: tuple[bool, ...] = ()
    """Other correct solutions."""
    wrong: tuple[bool, ...] = ()
    mutants: tuple[bool, ...] = ()
    """Of these two kinds of mistake, only those that the task's examples miss."""


@dataclass(frozen=True)
class Measured:
    run: StoredRun
    trajectory: Trajectory


def fitness(rejected: Rejections, total_tokens: int) -> float:
    """Cached tokens count, so that a configuration does not win by having been run before."""
    if rejected.reference:
        return 0.0
    caught = fmean((*rejected.wrong, *rejected.mutants) or [True])
    accepted = 1 - fmean((rejected.reference, *rejected.correct))
    cost = COST_WEIGHT * total_tokens / (total_tokens + HALF_COST_TOKENS)
    return accepted * (EXAMPLES_ALONE + (1 - EXAMPLES_ALONE) * caught) * (1 - cost)


def scored(made: Measured, suites: Sequence[Rejections]) -> Measured:
    """The run with the mean fitness of its suites. One that rejects the reference catches nothing."""
    sound = [suite for suite in suites if not suite.reference]
    run = replace(
        made.run,
        fitness=fmean(fitness(suite, made.run.total_tokens) for suite in suites),
        accepts_reference=len(sound) == len(suites),
        wrong_total=sum(len(suite.wrong) for suite in suites),
        wrong_rejected=sum(sum(suite.wrong) for suite in sound),
        mutants_total=sum(len(suite.mutants) for suite in suites),
        mutants_rejected=sum(sum(suite.mutants) for suite in sound),
    )
    correct = [rejected for suite in suites for rejected in (suite.reference, *suite.correct)]
    report = made.trajectory.report | {"correct_total": len(correct), "correct_rejected": sum(correct)}
    return Measured(run, replace(made.trajectory, report=report))
