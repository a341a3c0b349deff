"""Recorded model output as the tasks of a search, and as its runs."""

import time
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

from testgen.experiments.bench.bugs.reports import BugReport, read_reports
from testgen.experiments.bench.memory import digest
from testgen.experiments.bench.recorded.data import Recording, read_recordings
from testgen.experiments.bench.slices import Slice
from testgen.experiments.evolution.measuring.fitness import Measured, scored
from testgen.experiments.evolution.replaying.functions import replay_function
from testgen.experiments.evolution.replaying.reports import replay_report
from testgen.store import VETTING, StoredRun, Trajectory
from testgen.store.tuning import EXISTING_CODE, NEW_CODE
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.text import count
from testgen.tasks.sets.records import AnswerKey, TaskEntry


@dataclass(frozen=True, repr=False)
class RecordedTask:
    entry: TaskEntry
    output: Recording | BugReport

    @cached_property
    def digest(self) -> str:
        return digest(astuple(self.output))

    def replay(self, precision: float, draw: int, settings: Settings) -> Measured:
        started = time.monotonic()
        if isinstance(self.output, BugReport):
            replays = replay_report(self.output, precision, settings)
        else:
            replays = replay_function(self.output, precision, draw, settings.sandbox)
        run = StoredRun(
            task_id=self.entry.id,
            task_type=str(self.entry.category),
            model=VETTING,
            total_tests=sum(replay.tests for replay in replays),
            blocking_tests=sum(replay.blocking for replay in replays),
            duration_ms=round(1000 * (time.monotonic() - started)),
        )
        said = f"A replay of recorded drafts, in {count(len(replays), 'vetting')}. Only its totals are kept."
        made = Measured(run, Trajectory(task_description=self.entry.description, report={"warnings": [said]}))
        return scored(made, [replay.rejected for replay in replays])


def read_recorded(path: Path, task_type: str | None) -> list[RecordedTask]:
    """The bug reports if the path or the task type names them, and otherwise CodeT's functions."""
    if not path.exists():
        raise InputError(
            f"--recorded {path}: no such folder. Name the one with CodeT's files or the bug reports."
        )
    if task_type not in (None, NEW_CODE, EXISTING_CODE):
        raise InputError(
            f"--task-type {task_type}: nothing of this type is recorded. "
            f"Choose {NEW_CODE} for CodeT, or {EXISTING_CODE} for the bug reports."
        )
    names_reports = path.is_file() or (path / "cases.jsonl").is_file()
    if task_type == EXISTING_CODE or (task_type is None and names_reports):
        return [RecordedTask(_entry(report), report) for report in read_reports(path, Slice())]
    return [RecordedTask(replace(each.entry, category=NEW_CODE), each) for each in read_recordings(path)]


def _entry(report: BugReport) -> TaskEntry:
    return TaskEntry(report.id, report.id, report.report, category=EXISTING_CODE, key=AnswerKey(report.fix))
