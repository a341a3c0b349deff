"""Give all of a report's attempts to `testgen compare`, and see how often the one that it puts first is right."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from testgen.experiments.bench.bugs.checkout import Setup, open_checkout
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.experiments.bench.bugs.verdicts import vet_arguments
from testgen.experiments.bench.intervals import Share, pooled
from testgen.experiments.bench.resuming import Workers, run_resumably
from testgen.support.events import Stage

Ranking = list[dict[str, Any]]


@dataclass(frozen=True)
class ComparedReport:
    id: str
    right: dict[str, bool]
    """By attempt."""
    ranking: Ranking = field(default_factory=list)
    after_a_question: Ranking = field(default_factory=list)
    seconds: float = 0.0
    peak_mb: float = 0.0
    error: str = ""

    def chance_among(self, ranking: Ranking) -> float:
        """That one of those ranked first is right. With no ranking, all tie."""
        first = [attempt["witness"] for attempt in ranking if attempt["rank"] == 1] or self.right
        return statistics.fmean(self.right[name] for name in first)


@dataclass(frozen=True)
class AttemptRow:
    right: Share
    lift: Share
    """Over chance, report by report."""


@dataclass(frozen=True)
class AttemptTable:
    rows: dict[str, AttemptRow]
    median_seconds: float
    peak_mb: float
    reports: list[ComparedReport]


def bench_attempts(reports: Sequence[BugReport], setup: Setup, workers: Workers) -> AttemptTable:
    workers.listener(Stage("Comparing attempts"))
    keys = [("attempts", report, setup.python, setup.sandbox) for report in reports]
    return sum_up(run_resumably(compare_report, [(r, setup) for r in reports], keys, ComparedReport, workers))


def sum_up(results: list[ComparedReport]) -> AttemptTable:
    chance = [result.chance_among([]) for result in results]
    picks: Mapping[str, Sequence[float]] = {
        "at random": chance,
        "compare, no question": [result.chance_among(result.ranking) for result in results],
        "compare, one question": [result.chance_among(result.after_a_question) for result in results],
        "ceiling: some attempt is right": [any(result.right.values()) for result in results],
    }
    rows = {
        title: AttemptRow(
            pooled((share, 1) for share in shares),
            pooled((share - luck, 1) for share, luck in zip(shares, chance, strict=True)),
        )
        for title, shares in picks.items()
    }
    seconds = statistics.median([result.seconds for result in results if result.seconds] or [0.0])
    return AttemptTable(rows, seconds, max(result.peak_mb for result in results), results)


def compare_report(job: tuple[BugReport, Setup]) -> ComparedReport:
    """The maintainers' fix plays the user, and answers the first question."""
    report, setup = job
    right = {f"{number}.diff": attempt.correct for number, attempt in enumerate(report.attempts)}
    if len(set(right.values())) == 1:  # any pick is as good as any other
        return ComparedReport(report.id, right)
    with open_checkout(report.release, setup) as checkout:
        first = checkout.testgen("compare", *vet_arguments(report, checkout, range(len(report.attempts))))
        second = first
        if not first.error and first.document["questions"]:
            fix = checkout.save("fix.diff", report.fix)
            second = checkout.testgen("answer", "--like", fix, "--limit", "1")
    return ComparedReport(
        report.id,
        right,
        first.document.get("ranking", []),
        second.document.get("ranking", []),
        first.seconds,
        first.peak_mb,
        first.error or second.error,
    )
