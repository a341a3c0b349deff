"""What a trial found, as `result.json` and as a row of the store."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from testgen.store import Trial
from testgen.tasks.stored import damaged, read_record, write_record

RESULT = "result.json"


@dataclass(frozen=True)
class Validation:
    """Whether the protocol was kept to. `tests_passed` is TestGen's own verdict."""

    describe_found: bool = False
    tests_created: bool = False
    tests_before_solution: bool = False
    tests_passed: bool = False
    iteration_count: int = 0


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    task_id: str
    difficulty: str | None = None
    source: Mapping[str, str] = field(default_factory=dict)
    """The `path` of the task's folder or set, and its `id` there."""
    agent: str
    model: str | None = None
    protocol: bool
    depth: str | None = None
    """That of the task which the agent began, if it began one."""
    sandbox: str | None = None
    reward: float | None = None
    """None when the verifier did not run, or broke."""
    rewards: Mapping[str, float] | None = None
    verified: bool = False
    error: str | None = None
    """Why the trial says nothing about the agent."""
    exit_code: int = 0
    """That of the error."""
    validation: Validation = Validation()
    findings: Sequence[Mapping[str, Any]] = ()
    suite: str | None = None
    solution: str | None = None
    """Both relative to the workspace."""
    timed_out: bool = False
    tokens: int | None = None
    cost: float | None = None
    seconds: float = 0.0
    """The agent's time, which leaves out building and verifying."""
    notes: Sequence[str] = ()
    created_at: str = ""

    @property
    def tests_passed(self) -> bool | None:
        """None where there were no tests to pass."""
        return self.validation.tests_passed if self.validation.tests_created else None

    @property
    def headline(self) -> str:
        if self.error:
            return "error"
        return "own tests failed, not verified" if self.reward is None else f"reward {self.reward:g}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "tests_passed": self.tests_passed,
            "iterations": self.validation.iteration_count,
        }

    def row(self, folder: Path) -> Trial:
        values: dict[str, Any] = self.to_json() | {"folder": str(folder), "findings": list(self.findings)}
        values["validation"] |= {"depth": self.depth} if self.depth else {}
        return Trial(
            **{column.name: values[column.name] for column in fields(Trial) if column.name in values}
        )

    def write(self, path: Path) -> None:
        write_record(path, **self.to_json())

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = read_record(folder / RESULT)
        try:
            values = {each.name: record[each.name] for each in fields(cls) if each.name in record}
            values["validation"] = Validation(**record["validation"])
            return cls(**values)
        except (KeyError, TypeError):
            raise damaged(folder / RESULT) from None
