"""What a run of tests gave, as the workflow weighs and reports it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from testgen.frameworks.records import NOT_BUILT
from testgen.guard.records import ResultStatus
from testgen.support.text import count
from testgen.workflow.text import one_line


@dataclass(frozen=True)
class CaseResult:
    status: ResultStatus
    message: str = ""


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, CaseResult] = field(default_factory=dict)
    """By the seam's id."""
    errors: tuple[str, ...] = ()
    """What went wrong outside any test, such as a file that could not be collected."""
    unavailable: str = ""
    """Why no test could even be started. No change to the source will help."""
    cheats: tuple[str, ...] = ()
    """How the source passes tests without doing the work, as a watched run saw it."""

    def having(self, status: ResultStatus) -> list[str]:
        return [test for test, result in self.tests.items() if result.status == status]

    @property
    def unloaded(self) -> int:
        """How many files do not load, and tests do not compile."""
        return len(self.errors) + sum(result.message.startswith(NOT_BUILT) for result in self.tests.values())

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
        errors = [f"{count(len(self.errors), 'error')} outside the tests"]
        return ", ".join((parts or ["no test ran"]) + (errors if self.errors else []))

    def __or__(self, other: "Results") -> "Results":
        errors = (*self.errors, *other.errors)
        return Results({**self.tests, **other.tests}, errors, self.unavailable or other.unavailable)
