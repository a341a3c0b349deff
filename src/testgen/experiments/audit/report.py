"""What an audit found."""

from dataclasses import asdict, dataclass
from typing import Any

from testgen.agent_cli.transcripts import Place


@dataclass(frozen=True)
class Finding:
    kind: str
    detail: str
    line: int
    """The line that shows it. For something that never happened, the transcript's last."""
    file: str
    step: int | None = None

    @classmethod
    def at(cls, place: Place, kind: str, detail: str) -> "Finding":
        return cls(kind, detail, place.line, place.file, place.step)


@dataclass(frozen=True)
class Audit:
    transcript: str
    describe_found: bool
    tests_created: bool
    tests_before_solution: bool
    tests_passed: bool
    iteration_count: int
    """Runs of the suite since the solution was first written."""
    suite: tuple[str, ...]
    solution: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    """What a reader should know, though it is no breach of the protocol."""

    @property
    def followed(self) -> bool:
        return not self.findings

    def to_json(self) -> dict[str, Any]:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }
        return {"followed": self.followed} | fields
