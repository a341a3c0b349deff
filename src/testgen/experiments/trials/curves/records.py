"""The curves as data, and the estimates in them. Every interval is at 95%. Shares come from `bench`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import NormalDist, fmean, stdev
from typing import Any

from testgen.experiments.bench.intervals import Share, pooled, wilson
from testgen.support.text import count

_Z = NormalDist().inv_cdf(0.975)
_ENOUGH_TO_RESAMPLE = 10
"""Resampling fewer tasks cannot reach past the values seen, so Wilson's interval for that many widens it."""
_STUDENT_T = (12.706, 4.303, 3.182)
"""For one to three degrees of freedom, where the expansion in `_student_t` is off by more than 2%."""
ALL = "all"


@dataclass(frozen=True)
class Mean:
    """Of `total` values. One value has no interval, and none has no mean."""

    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def spelled(self, spec: str) -> str:
        interval = "" if self.low is None else f" ({self.low:{spec}} to {self.high:{spec}})"
        return "-" if self.value is None else f"{self.value:{spec}}{interval} n={self.total}"


def mean(values: Iterable[float | None], least: float = -math.inf) -> Mean:
    """With Student's interval, which stops at `least`."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Mean(len(known), *known)
    centre, margin = fmean(known), _student_t(len(known) - 1) * stdev(known) / math.sqrt(len(known))
    return Mean(len(known), centre, max(least, centre - margin), centre + margin)


def rate_difference(differences: Sequence[float]) -> Mean:
    """Agresti and Min's interval for paired rates: it does not shrink to nothing when no pair differs."""
    size = len(differences) + 2
    centre = sum(differences) / size
    variance = (sum(difference**2 for difference in differences) + 1) / size - centre**2
    margin, value = _Z * math.sqrt(variance / size), fmean(differences)
    low, high = max(-1.0, centre - margin), min(1.0, centre + margin)
    return Mean(len(differences), value, min(low, value), max(high, value))


def sign_test(better: int, worse: int) -> float:
    tail = sum(math.comb(better + worse, fewer) for fewer in range(min(better, worse) + 1))
    return min(1.0, 2 * tail / (1 << (better + worse)))


def share_by_task(outcomes: Iterable[tuple[str, float]]) -> Share:
    """Trials of one task turn out alike, so repeats must not narrow the interval as new tasks would."""
    tasks: dict[str, list[float]] = {}
    for task, outcome in outcomes:
        tasks.setdefault(task, []).append(outcome)
    if all(each in ([0], [1]) for each in tasks.values()):
        return wilson(bool(each[0]) for each in tasks.values())
    share = pooled((sum(each), len(each)) for each in tasks.values())
    if len(tasks) >= _ENOUGH_TO_RESAMPLE or share.value is None:
        return share
    plain = wilson(index < round(share.value * len(tasks)) for index in range(len(tasks)))
    return replace(share, low=min(share.low, plain.low), high=max(share.high, plain.high))


def _student_t(freedom: int) -> float:
    if freedom <= len(_STUDENT_T):
        return _STUDENT_T[freedom - 1]
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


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

    def rows(self) -> list[tuple[str, ...]]:
        """The table that `curves` and the dashboard show, with its heading."""
        rows = arm_rows({"With": self.with_protocol, "Without": self.without_protocol})
        if self.paired:
            rows.append(("Paired", self.paired.solved.spelled("+.0%"), *_costs(self.paired, "+")))
        return rows

    def conclusion(self) -> str:
        if not (pairs := self.paired):
            return "No agent ran the same task both ways, so the tasks may explain any difference."
        went = f"{pairs.better} went better and {pairs.worse} worse"
        return f"Of {count(pairs.tasks, 'task')} run both ways, {went} (p = {pairs.p_value:.2g})."


def arm_rows(arms: Mapping[str, Arm]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("", "Solved", "Tokens", "Dollars", "Seconds")]
    for name, arm in arms.items():
        solved = f"{arm.solved} n={arm.solved.total}" if arm.solved.total else "-"
        rows.append((name, solved, *_costs(arm, "")))
    return rows


def _costs(of: Arm | Pairs, sign: str) -> tuple[str, ...]:
    return of.tokens.spelled(f"{sign},.0f"), of.cost.spelled(f"{sign}.3f"), of.seconds.spelled(f"{sign}.1f")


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
    depths: dict[str, Arm] = field(default_factory=dict)
    """The trials under the protocol, by the depth that they took."""
