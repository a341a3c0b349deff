"""Decide, pair by pair, whether a challenger is better.

The test is a bet. Start with 1, and on each pair stake most of it on the challenger: it is multiplied by
`1 + STAKE * difference`. If the challenger is no better on average, the bet is at best fair, and by Ville's
inequality the chance that it ever reaches `1 / ALPHA` is at most `ALPHA`. That holds however often we look
and for any distribution of differences in [-1, 1], which matters because most are 0 and a few are large.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from testgen.store import Contest, Store

ALPHA = 0.05
STAKE = 0.9
MAX_PAIRS = 60
NEEDED_EVIDENCE = 1 / ALPHA
MIN_PAIRS = math.ceil(math.log(NEEDED_EVIDENCE, 1 + STAKE))
"""With fewer, not even a perfect challenger can win."""

# Dropping a challenger never adopts one, so these two cost only a little power.
_CLEARLY_WORSE = 5
_PAIRS_TO_GET_AHEAD = 20


@dataclass(frozen=True)
class Standing:
    status: Literal["open", "adopted", "dropped", "undecided"]
    reason: str
    pairs: int
    gain: float
    """The mean difference in fitness."""
    evidence: float
    """What the bet on the challenger is worth. It wins at `NEEDED_EVIDENCE`."""

    def __str__(self) -> str:
        return (
            f"{self.reason} (pairs {self.pairs}, fitness {self.gain:+.3f}, "
            f"evidence {self.evidence:.1f} of {NEEDED_EVIDENCE:.0f})"
        )


def weigh(differences: Sequence[float], remaining: int) -> Standing:
    """Where a contest stands after these pairs, with `remaining` tasks left to play."""
    evidence, against = _bet(differences, STAKE), _bet(differences, -STAKE)
    pairs = len(differences)
    figures = (pairs, sum(differences) / (pairs or 1), evidence)
    if evidence >= NEEDED_EVIDENCE:
        return Standing("adopted", "better", *figures)
    if against >= _CLEARLY_WORSE:
        return Standing("dropped", "clearly worse", *figures)
    if pairs >= _PAIRS_TO_GET_AHEAD and sum(differences) <= 0:
        return Standing("dropped", "no better", *figures)
    if evidence * (1 + STAKE) ** remaining < NEEDED_EVIDENCE:
        return Standing("undecided", "too few tasks are left to show a gain", *figures)
    return Standing("open", "not decided yet", *figures)


def standing_of(store: Store, contest: Contest) -> Standing:
    """Where a stored contest stands, for those who watch it."""
    pairs = store.contests.pairs(contest)
    return weigh([pair.difference for pair in pairs], len(contest.tasks) - len(pairs))


def _bet(differences: Sequence[float], stake: float) -> float:
    return math.prod(1 + stake * min(max(difference, -1), 1) for difference in differences)
