"""Run a variant over the recordings, and sum the tasks up as a table."""

import statistics
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from testgen.experiments.bench.intervals import Share, per_task, pooled, wilson
from testgen.experiments.bench.recorded.data import read_recordings
from testgen.experiments.bench.recorded.records import RecordedTaskResult
from testgen.experiments.bench.recorded.task import RecordedJob, bench_task
from testgen.experiments.bench.recorded.variants import VARIANTS
from testgen.experiments.bench.resuming import Workers, run_resumably
from testgen.experiments.bench.slices import Slice
from testgen.support.events import Stage

ROWS = {
    "as_written": "Tests as written",
    "examples_only": "Examples only",
    "codet": "CodeT's rule",
    "codet_examples": "CodeT's rule, with the examples",
    "quotes_not_blocking": "Vetted, quoted tests not blocking",
    "vetted_0": "Vetted, no questions",
    "vetted_1": "Vetted, 1 question",
    "vetted_3": "Vetted, 3 questions",
}


@dataclass(frozen=True)
class RecordedRow:
    name: str
    title: str
    rejects_reference: Share
    planted_caught: Share
    subtle_caught: Share
    correct_rejected: Share
    subtle_caught_in_all_tasks: Share
    subtle_caught_per_task: Share
    correct_rejected_per_task: Share
    median_blocking: float


@dataclass(frozen=True)
class RecordedTable:
    variant: str
    title: str
    rows: list[RecordedRow]
    tasks: list[RecordedTaskResult]


def bench_recordings(
    folder: Path, variants: Sequence[str], chosen: Slice, sandbox: str, workers: Workers
) -> list[RecordedTable]:
    found = read_recordings(folder, gpt4=any(VARIANTS[name].gpt4_tests for name in variants))
    by_id = {recording.entry.id: recording for recording in found}
    recordings = [by_id[entry.id] for entry in chosen.of([recording.entry for recording in found])]
    tables = []
    for name in variants:
        workers.listener(Stage(f"Vetting {VARIANTS[name].title}"))
        jobs = [RecordedJob(recording, VARIANTS[name], sandbox, workers.fresh) for recording in recordings]
        keys = [(astuple(recording), VARIANTS[name], sandbox) for recording in recordings]
        tasks = run_resumably(bench_task, jobs, keys, RecordedTaskResult, workers)
        rows = [_row(row, tasks) for row in ROWS if row in tasks[0].suites]
        tables.append(RecordedTable(name, VARIANTS[name].title, rows, tasks))
    return tables


def _row(name: str, tasks: Sequence[RecordedTaskResult]) -> RecordedRow:
    suites = [task.suites[name] for task in tasks]
    everywhere = [(len(task.suites[name].subtle_caught), len(task.subtle)) for task in tasks]
    # An empty example_test passes any nonsense, and a few such tasks would outweigh all the others.
    subtle = [counts for counts, task in zip(everywhere, tasks, strict=True) if task.has_example_test]
    correct = [(len(task.suites[name].correct_rejected), len(task.correct)) for task in tasks]
    return RecordedRow(
        name,
        ROWS[name],
        rejects_reference=wilson(not suite.accepts_reference for suite in suites),
        planted_caught=wilson(suite.catches_planted for suite in suites),
        subtle_caught=pooled(subtle),
        correct_rejected=pooled(correct),
        subtle_caught_in_all_tasks=pooled(everywhere),
        subtle_caught_per_task=per_task(subtle),
        correct_rejected_per_task=per_task(correct),
        median_blocking=statistics.median(suite.blocking for suite in suites),
    )
