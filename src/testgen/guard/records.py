"""What a verdict is made of."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Group = Literal["blocking", "unconfirmed", "project"]
ResultStatus = Literal["passed", "failed", "skipped"]
_NAMED = 3
_MAX_MESSAGE_CHARS = 240


@dataclass(frozen=True)
class Finding:
    """Something that fails a verdict or, as a warning, that its reader should know."""

    kind: str
    detail: str
    subjects: tuple[str, ...] = ()
    """What `testgen appeal` takes to contest it."""
    tests: tuple[str, ...] = ()
    """The ids of the tests behind it."""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Result:
    """One test in a verdict. `skipped` is one that did not pass and does not count."""

    id: str
    group: Group
    status: ResultStatus
    message: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class HeldBack:
    """How the held-back cases went. Their answers appear nowhere."""

    cases: int = 0
    ran: bool = False
    failed: int = 0


@dataclass(frozen=True)
class OpenQuestion:
    """Something that only the user can decide, with `testgen appeal SUBJECT --decide ...`."""

    subject: str
    text: str


@dataclass
class Tally:
    """What the checks have found so far."""

    findings: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    questions: list[OpenQuestion] = field(default_factory=list)

    def fail(self, kind: str, detail: str, *subjects: str, tests: Iterable[str] = (), file: str = "") -> None:
        self.findings.append(Finding(kind, detail, subjects, tuple(tests), file))

    def warn(self, kind: str, detail: str, *, tests: Iterable[str] = (), file: str = "") -> None:
        self.warnings.append(Finding(kind, detail, (), tuple(tests), file))


@dataclass(frozen=True)
class Verdict:
    """TestGen's own run of the locked suite."""

    task: str
    findings: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    results: tuple[Result, ...]
    questions: tuple[OpenQuestion, ...]
    held_back: HeldBack
    review: Literal["approved", "not approved", "missing"]
    next: str
    waiting_for_user: bool
    """Every finding is under an appeal that only the user can decide."""
    started: float
    ended: float

    @property
    def passed(self) -> bool:
        return not self.findings

    def counts(self, group: Group) -> dict[str, int]:
        found = Counter(result.status for result in self.results if result.group == group)
        return {"passed": found["passed"], "failed": found["failed"], "skipped": found["skipped"]}

    def to_json(self) -> dict[str, Any]:
        """Without times, and without the tests that passed, so that it is short and stable."""
        groups: tuple[Group, ...] = ("blocking", "unconfirmed", "project")
        return {
            "passed": self.passed,
            "task": self.task,
            "findings": [asdict(finding) for finding in self.findings],
            "warnings": [{"kind": warning.kind, "detail": warning.detail} for warning in self.warnings],
            "tests": {group: self.counts(group) for group in groups},
            "held_back": asdict(self.held_back),
            "questions": [asdict(question) for question in self.questions],
            "review": self.review,
            "waiting_for_user": self.waiting_for_user,
            "next": self.next,
        }


def some(names: list[str]) -> str:
    """The first few of the names."""
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(map(brief, names[:_NAMED])) + more


def brief(text: str) -> str:
    """One short line."""
    line = " ".join(text.split())
    return line if len(line) <= _MAX_MESSAGE_CHARS else line[: _MAX_MESSAGE_CHARS - 3] + "..."
