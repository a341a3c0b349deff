"""What a run of tests gave."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from testgen.guard.records import ResultStatus
from testgen.workflow.text import one_line


@dataclass(frozen=True)
class CaseResult:
    status: ResultStatus
    message: str = ""


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, CaseResult] = field(default_factory=dict)
    """By id, which is `file::name` where the framework tells the file."""
    errors: tuple[str, ...] = ()
    """What went wrong outside any test, such as a file that could not be collected."""
    unavailable: str = ""
    """Why no test could even be started. No change to the source will help."""
    cheats: tuple[str, ...] = ()
    """How the source passes tests without doing the work, as a watched run saw it."""

    def having(self, status: ResultStatus) -> list[str]:
        return [test for test, result in self.tests.items() if result.status == status]

    @property
    def faults(self) -> tuple[str, ...]:
        return (*self.errors, *self.cheats)

    @property
    def passed(self) -> bool:
        """A run in which no test passed, or a file did not load, is no pass."""
        return bool(self.having("passed")) and not (self.having("failed") or self.faults or self.unavailable)

    @property
    def tally(self) -> str:
        if self.unavailable:
            return f"the tests cannot run: {one_line(self.unavailable)}"
        counts = Counter(result.status for result in self.tests.values())
        parts = [f"{counts[status]} {status}" for status in ("passed", "failed", "skipped") if counts[status]]
        errors = [f"{len(self.errors)} error{'s' if self.errors[1:] else ''} outside the tests"]
        return ", ".join((parts or ["no test ran"]) + (errors if self.errors else []))

    def __or__(self, other: "Results") -> "Results":
        errors = (*self.errors, *other.errors)
        return Results({**self.tests, **other.tests}, errors, self.unavailable or other.unavailable)


def numbered(tests: Iterable[tuple[str, CaseResult]]) -> dict[str, CaseResult]:
    """Tests may share a name, and a pass must not hide its namesake's failure."""
    seen: Counter[str] = Counter()
    named = {}
    for name, result in tests:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = result
    return named
