"""Means and differences with 95% intervals. Shares come from `testgen.experiments.bench`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean, stdev

from testgen.experiments.bench import Share, pooled, wilson

_Z = NormalDist().inv_cdf(0.975)
_ENOUGH_TO_RESAMPLE = 10
"""Resampling fewer tasks cannot reach past the values seen, so Wilson's interval for that many widens it."""
_STUDENT_T = (12.706, 4.303, 3.182)
"""For one to three degrees of freedom, where the expansion in `_student_t` is off by more than 2%."""


@dataclass(frozen=True)
class Mean:
    """Of `total` values. One value has no interval, and none has no mean."""

    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None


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
    tail = sum(math.comb(better + worse, count) for count in range(min(better, worse) + 1))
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
