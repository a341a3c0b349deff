"""Put each report through vet, lock and verify, and sum up beside simple rules and Django's whole suite."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.experiments.bench.bugs.checkout import Setup
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.experiments.bench.bugs.verdicts import FIX, ReportResult, judge_report
from testgen.experiments.bench.bugs.whole_suite import (
    Regressions,
    SuiteTime,
    commonest_django,
    find_regressions,
    group_attempts,
    time_suite,
)
from testgen.experiments.bench.intervals import Share, pooled, wilson
from testgen.experiments.bench.resuming import Workers, run_resumably
from testgen.support.events import Stage

ROWS = {
    "project_tests": "nothing else",
    "as_written": "the drafts as written",
    "four_fifths": "tests that fail before, 80% of witnesses",
    "two_witnesses": "tests that fail before, two witnesses",
    "vetted": "TestGen's suite",
    "answered": "TestGen's suite, after 3 questions",
    "ceiling": "ceiling: tests that the real fix passes",
}


@dataclass(frozen=True)
class BugRow:
    name: str
    title: str
    rejects_fix: Share
    reproduces: Share
    wrong_caught: Share
    right_rejected: Share


@dataclass(frozen=True)
class SelectionRecall:
    """Of what whole runs find, the share that the chosen files find."""

    attempts_caught: Share
    tests_caught: Share
    attempts: list[Regressions]


@dataclass(frozen=True)
class BugTable:
    verdicts: Share
    """The reports that ran to a verdict. Only they count in the rows."""
    rows: list[BugRow]
    median_seconds: dict[str, float]
    peak_mb: float
    whole_suite: SuiteTime | None
    selection: SelectionRecall | None
    reports: list[ReportResult]


def bench_bugs(reports: Sequence[BugReport], setup: Setup, workers: Workers, whole_runs: int) -> BugTable:
    """The first whole run times Django's suite. The others measure the selection."""
    workers.listener(Stage("Vetting, locking and verifying"))
    keys = [("bugs", report, setup.python, setup.sandbox) for report in reports]
    results = run_resumably(
        judge_report, [(report, setup) for report in reports], keys, ReportResult, workers
    )
    whole_suite = time_django(reports, setup, workers) if whole_runs else None
    groups = group_attempts(reports)[: max(0, whole_runs - 1)]
    return sum_up(results, whole_suite, _selection(groups, setup, workers) if groups else None)


def time_django(reports: Sequence[BugReport], setup: Setup, workers: Workers) -> SuiteTime | None:
    for release in commonest_django(reports):
        workers.listener(Stage(f"Timing the whole suite of {release}"))
        return run_resumably(time_suite, [(release, setup)], [(release, setup.python)], SuiteTime, workers)[0]
    return None


def sum_up(
    results: list[ReportResult], whole_suite: SuiteTime | None, selection: SelectionRecall | None
) -> BugTable:
    finished = [result for result in results if not result.error]
    seconds = {
        command: statistics.median(time for result in finished for time in result.seconds[command])
        for command in ("vet", "lock", "verify")
        if finished
    }
    return BugTable(
        wilson(not result.error for result in results),
        [_row(name, finished) for name in ROWS],
        seconds,
        max((result.peak_mb for result in finished), default=0.0),
        whole_suite,
        selection,
        results,
    )


def _row(name: str, results: Sequence[ReportResult]) -> BugRow:
    """Reproducing and catching count only where the real fix is accepted."""
    judged = [(result, set(result.rows[name].rejected)) for result in results]
    return BugRow(
        name,
        ROWS[name],
        rejects_fix=wilson(FIX in rejected for _, rejected in judged),
        reproduces=wilson(r.rows[name].reproduces and FIX not in rejected for r, rejected in judged),
        wrong_caught=pooled(
            (0 if FIX in rejected else len(rejected & {*r.wrong}), len(r.wrong)) for r, rejected in judged
        ),
        right_rejected=pooled((len(rejected & {*r.right}), len(r.right)) for r, rejected in judged),
    )


def _selection(
    groups: Sequence[tuple[str, list[tuple[str, str]]]], setup: Setup, workers: Workers
) -> SelectionRecall:
    workers.listener(Stage("Running whole suites on wrong attempts"))
    jobs = [(release, attempts, setup) for release, attempts in groups]
    keys = [(group, setup.python, setup.sandbox) for group in groups]
    found = [
        each
        for some in run_resumably(find_regressions, jobs, keys, list[Regressions], workers)
        for each in some
    ]
    return SelectionRecall(
        wilson(each.selected > 0 for each in found if each.broken),
        pooled((each.selected, each.broken) for each in found),
        found,
    )
