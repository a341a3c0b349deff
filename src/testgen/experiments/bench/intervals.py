"""Shares with 95% confidence intervals."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass

_Z = 1.959964
_RESAMPLES = 2000
_TAIL = 0.025


@dataclass(frozen=True)
class Share:
    """`hits` of `total`. With nothing to count, `value` is None and the interval is 0 to 1."""

    hits: float
    total: int
    value: float | None
    low: float
    high: float

    def __str__(self) -> str:
        return "-" if self.value is None else f"{self.value:.1%} ({self.low * 100:.0f}-{self.high * 100:.0f})"


_UNKNOWN = Share(0, 0, None, 0.0, 1.0)


def wilson(trials: Iterable[bool]) -> Share:
    """The share of independent trials, such as one for each task, with Wilson's score interval."""
    outcomes = list(trials)
    hits, total = sum(outcomes), len(outcomes)
    if not total:
        return _UNKNOWN
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return Share(hits, total, hits / total, max(0.0, centre - margin), min(1.0, centre + margin))


def pooled(tasks: Iterable[tuple[float, int]]) -> Share:
    """The share over all tasks' (hits, total). Solutions of one task fail alike, so tasks are resampled."""
    counts = sorted(count for count in tasks if count[1])
    if not counts:
        return _UNKNOWN
    hits, total = sum(hit for hit, _ in counts), sum(size for _, size in counts)
    ratios = {hit / size for hit, size in counts}
    if len(ratios) == 1 and (len(counts) == 1 or ratios <= {0, 1}):
        # Every resample would be the same, and claim a certainty that so few tasks cannot give.
        low, high = wilson([True] * len(counts)).low, wilson([False] * len(counts)).high
        return Share(hits, total, hits / total, low if hits == total else 0.0, 1.0 if hits else high)
    chance = random.Random(0)
    shares = sorted(_ratio(chance.choices(counts, k=len(counts))) for _ in range(_RESAMPLES))
    cut = int(_RESAMPLES * _TAIL)
    return Share(hits, total, hits / total, shares[cut], shares[-cut - 1])


def per_task(tasks: Iterable[tuple[int, int]]) -> Share:
    """The mean of the tasks' own shares, so that each counts once however many solutions it has."""
    return pooled((hits / total, 1) for hits, total in tasks if total)


def _ratio(counts: list[tuple[float, int]]) -> float:
    hits, totals = zip(*counts, strict=True)
    return float(sum(hits) / sum(totals))
