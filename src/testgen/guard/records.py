"""What a verdict is made of."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from testgen.support.text import clipped, one_line

Group = Literal["blocking", "unconfirmed", "project", "new"]
ResultStatus = Literal["passed", "failed", "skipped"]
Review = Literal["approved", "not approved", "missing"]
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
    diff: tuple[str, ...] = ()
    """A few lines that show it, each beginning with - or +."""

    def to_json(self) -> dict[str, Any]:
        optional = ("file", "line", "diff")
        return {name: value for name, value in asdict(self).items() if value or name not in optional}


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
    proved: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """What was left out, and other limits on what the result shows."""
    project_ran: int = 0
    unguarded: list[str] = field(default_factory=list)

    def fail(self, kind: str, detail: str, *subjects: str, tests: Iterable[str] = (), file: str = "") -> None:
        self.findings.append(Finding(kind, detail, subjects, tuple(tests), file))

    def warn(self, kind: str, detail: str, *, tests: Iterable[str] = (), file: str = "") -> None:
        self.warnings.append(Finding(kind, detail, (), tuple(tests), file))

    def add(self, verdict: "Verdict") -> None:
        for name in ("findings", "warnings", "results", "questions", "proved", "not_run", "unguarded"):
            getattr(self, name).extend(getattr(verdict, name))
        self.project_ran = max(self.project_ran, verdict.project_ran)

    def verdict(self, tasks: Sequence[str], started: float) -> "Verdict":
        unchecked = [warning.detail for warning in self.warnings if warning.kind == "cheats_not_checked"]
        return Verdict(
            task=tasks[-1] if tasks else "",
            findings=tuple(dict.fromkeys(self.findings)),
            warnings=tuple(each for each in dict.fromkeys(self.warnings) if each.detail not in unchecked),
            results=tuple(dict.fromkeys(self.results)),
            questions=tuple(self.questions),
            started=started,
            ended=time.time(),
            tasks=tuple(tasks),
            proved=tuple(dict.fromkeys(self.proved)),
            not_run=tuple(dict.fromkeys([*self.not_run, *unchecked])),
            project_ran=self.project_ran,
            unguarded=tuple(dict.fromkeys(self.unguarded)),
        )


@dataclass(frozen=True)
class Verdict:
    """TestGen's own run of a task's tests, or of a branch's."""

    task: str
    findings: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    results: tuple[Result, ...]
    questions: tuple[OpenQuestion, ...]
    held_back: HeldBack = HeldBack()
    review: Review = "missing"
    next: str = ""
    waiting_for_user: bool = False
    """Every finding is under an appeal that only the user can decide."""
    started: float = 0.0
    ended: float = 0.0
    tasks: tuple[str, ...] = ()
    """All that it covers. `task` is the last of them."""
    proved: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()
    project_ran: int = 0
    unguarded: tuple[str, ...] = ()
    """The project's tests, or whole files of them, that do not pass on the base either."""
    depth: str | None = None
    started_from: str | None = None
    """The witness that the work started from."""
    mutation: Mapping[str, Any] = field(default_factory=dict)
    """`mutants`, `killed` and `survivors`, where `finish` has mutated the changed lines."""

    @property
    def passed(self) -> bool:
        return not self.findings

    def counts(self, group: str) -> dict[str, int]:
        found = Counter(result.status for result in self.results if result.group == group)
        return {"passed": found["passed"], "failed": found["failed"], "skipped": found["skipped"]}

    def to_json(self) -> dict[str, Any]:
        """Without times, and without the tests that passed, so that it is short and stable."""
        groups: tuple[Group, ...] = ("blocking", "unconfirmed", "project")
        return {
            "passed": self.passed,
            "task": self.task,
            "tasks": list(self.tasks),
            "findings": [finding.to_json() for finding in self.findings],
            "warnings": [warning.to_json() for warning in self.warnings],
            "project_tests": {"ran": self.project_ran, "unguarded": list(self.unguarded)},
            "proved": list(self.proved),
            "not_run": list(self.not_run),
            "tests": {group: self.counts(group) for group in groups},
            "held_back": asdict(self.held_back),
            "questions": [asdict(question) for question in self.questions],
            "review": self.review,
            "waiting_for_user": self.waiting_for_user,
            "next": self.next,
            "depth": self.depth,
            "started_from": self.started_from,
            **self.mutation,
        }


def some(names: Sequence[str]) -> str:
    """The first few of the names."""
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(map(brief, names[:_NAMED])) + more


def line_spans(numbers: Collection[int]) -> str:
    spans: list[list[int]] = []
    for number in sorted(numbers):
        if spans and spans[-1][-1] == number - 1:
            spans[-1][1:] = [number]
        else:
            spans.append([number])
    return f"line{'s' * (len(numbers) > 1)} {some(['-'.join(map(str, span)) for span in spans])}"


def alike(reasons: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """Tests that went the same way share a line."""
    found: dict[str, list[str]] = {}
    for test, why in reasons.items():
        found.setdefault(brief(why.strip().partition("\n\n")[0]), []).append(test)
    return list(found.items())


def brief(text: str) -> str:
    """One short line."""
    return clipped(one_line(text), _MAX_MESSAGE_CHARS)
