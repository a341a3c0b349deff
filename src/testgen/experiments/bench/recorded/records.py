"""What the benchmark finds for one task."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FalseAlarm:
    """A blocking test that the reference fails."""

    test: str
    evidence: str
    reason: str
    checks: tuple[str, ...]
    failure: str


@dataclass(frozen=True)
class Asked:
    question: str
    options: tuple[str, ...]
    votes: tuple[int, ...]
    why: str
    answer: str


@dataclass(frozen=True)
class RecordedSuiteResult:
    """Nothing counts as caught unless the suite accepts the reference. Numbers are those of samples."""

    accepts_reference: bool
    catches_planted: bool
    subtle_caught: tuple[int, ...]
    correct_rejected: tuple[int, ...]
    blocking: int
    evidence: dict[str, int] = field(default_factory=dict)
    """Blocking tests by evidence, for a vetted suite."""
    qualified_witnesses: int | None = None
    false_alarms: tuple[FalseAlarm, ...] = ()


@dataclass(frozen=True)
class RecordedTaskResult:
    task: str
    entry_point: str
    drafted: int
    has_example_test: bool
    subtle: tuple[int, ...]
    """The held-out samples that fail the hidden tests and pass the examples."""
    correct: tuple[int, ...]
    asked: tuple[Asked, ...]
    suites: dict[str, RecordedSuiteResult]
    """By the name of the table's row."""
