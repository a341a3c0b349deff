"""Bug reports, each with recorded drafts and attempts, and the maintainers' change."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from testgen.experiments.bench.slices import Slice
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.reader import MAX_SET_BYTES
from testgen.tasks.sets.records import TaskEntry


@dataclass(frozen=True)
class RecordedDraft:
    diff: str


@dataclass(frozen=True)
class RecordedAttempt:
    diff: str
    correct: bool
    """It passes the hidden tests. For scoring only."""


@dataclass(frozen=True)
class BugReport:
    id: str
    release: str
    report: str
    drafts: tuple[RecordedDraft, ...]
    attempts: tuple[RecordedAttempt, ...]
    fix: str
    hidden_tests: str

    @property
    def witnesses(self) -> list[int]:
        """Which attempts are the witnesses."""
        return [0, 2, 4] if len(self.attempts) > 4 else list(range(len(self.attempts)))[:3]

    @property
    def judged(self) -> list[int]:
        return [number for number in range(len(self.attempts)) if number not in self.witnesses]


def read_reports(data: Path, chosen: Slice) -> list[BugReport]:
    """`data` is the file of reports, its folder, or the folder above that."""
    places = (data, data / "cases.jsonl", data / "bugs" / "cases.jsonl")
    file = next((path for path in places if path.is_file()), None)
    if file is None:
        raise InputError(f"{data}: there is no cases.jsonl here. Name the folder of the bug reports.")
    adapter, reports = TypeAdapter(BugReport), {}
    for number, line in enumerate(read_text(file, MAX_SET_BYTES).split("\n"), 1):
        try:
            if line.strip():
                report = adapter.validate_json(line)
                reports[report.id] = report
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
            raise InputError(f"{file}, line {number}: not a bug report ({cause}). Correct it.") from None
    if not reports:
        raise InputError(f"{file}: it holds no bug report. Check the file.")
    return [
        reports[entry.id] for entry in chosen.of([TaskEntry(id, id, r.report) for id, r in reports.items()])
    ]
