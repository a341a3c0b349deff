"""The curves, as data. Every interval is at 95%."""

from dataclasses import asdict, dataclass
from typing import Any

from testgen.experiments.bench import Share
from testgen.experiments.trials.curves.estimates import Mean

ALL = "all"


@dataclass(frozen=True)
class Overlap:
    """What one suite and the hidden tests reject, of a task's mutants and wrong solutions."""

    hidden: int = 0
    own: int = 0
    both: int = 0
    candidates: int = 0
    accepts_reference: bool = True
    """A suite that rejects the reference catches nothing."""
    unmeasured: str = ""
    """Why there is no result."""

    @property
    def jaccard(self) -> float:
        return self.both / (self.hidden + self.own - self.both)

    @property
    def shared(self) -> float:
        return self.both / self.hidden

    @classmethod
    def from_json(cls, fields: dict[str, Any] | None) -> "Overlap":
        """Anything but a sound record counts as not measured."""
        fields = fields or {}
        match fields:
            case {"hidden": int(hidden), "own": int(own), "both": int(both), "candidates": int(total)}:
                if hidden > 0 and 0 <= both <= min(hidden, own):
                    return cls(hidden, own, both, total, fields.get("accepts_reference") is not False)
        return cls(unmeasured=str(fields.get("unmeasured") or "not measured yet"))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | ({} if self.unmeasured else {"jaccard": self.jaccard, "shared": self.shared})


@dataclass(frozen=True)
class Prediction:
    """How often the hidden tests pass, by what the own tests said."""

    difficulty: str
    trials: int
    when_passed: Share
    when_failed: Share
    agreement: Share


@dataclass(frozen=True)
class Effort:
    iterations: str
    solved: Share


@dataclass(frozen=True)
class OverlapRow:
    """Means over suites, so that a task with many mutants counts no more than one with few."""

    difficulty: str
    jaccard: Share
    shared: Share
    accepts_reference: Share


@dataclass(frozen=True)
class Arm:
    """The trials with the protocol, or those without. Costs are for each trial that reports them."""

    solved: Share
    errors: int
    tokens: Mean
    cost: Mean
    seconds: Mean


@dataclass(frozen=True)
class Pairs:
    """Tasks that one agent and model ran both ways. Each difference is with the protocol less without."""

    tasks: int
    better: int
    worse: int
    p_value: float
    """Of a two-sided exact sign test."""
    solved: Mean
    tokens: Mean
    cost: Mean
    seconds: Mean


@dataclass(frozen=True)
class ProtocolEffect:
    with_protocol: Arm
    without_protocol: Arm
    paired: Pairs | None


@dataclass(frozen=True)
class Curves:
    trials: int
    verified: int
    unverified: int
    """Trials whose own tests failed, so that the hidden ones never ran."""
    errors: dict[str, int]
    """Trials that broke, by cause. They are in no rate."""
    agents: list[str]
    prediction: list[Prediction]
    iterations: list[Effort]
    overlap: list[OverlapRow]
    overlap_unmeasured: dict[str, int]
    """Trials by the reason why theirs could not be measured."""
    comparison: ProtocolEffect | None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
