"""What one start of `evolve` is asked to do."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from testgen.support.config import Settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each field is a flag of `testgen evolve`."""

    settings: Settings = field(default_factory=Settings)
    meta_model: str | None = None
    suite: str | None = None
    """The path of a task set. None means the built-in tasks."""
    task: str | None = None
    task_type: str | None = None
    tune: tuple[str, ...] = ()
    max_runs: int = 100
    max_contests: int | None = None
    sleep_ms: int = 10_000
    scheduler: str | None = None
    dry_run: bool = False
    outlast_outages: bool = False
    """Wait for a model that is down, instead of stopping. The daemon does."""

    @property
    def model(self) -> str:
        return self.settings.model or "local"

    @property
    def reasoner(self) -> str:
        return self.meta_model or self.model

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {"settings": Settings(**fields["settings"]), "tune": tuple(fields["tune"])}
        return cls(**fields | nested)
