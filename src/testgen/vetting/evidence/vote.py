"""Which witnesses have a say on a test, and how many of them make an agreement."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from testgen.frameworks.python.drafts.claims import function_of
from testgen.vetting.probes.domain import Domain

Ballot = TypeVar("Ballot", bound=Hashable)

MIN_AGREEING = 2


@dataclass(frozen=True)
class WitnessResult:
    name: str
    examples_passed: float
    """A share, from 0 to 1."""
    disqualified: str = ""
    """The reason, or "" for a witness that qualifies."""
    runs: bool = True
    """It loads, and finishes."""
    examined: bool = True
    """There were examples for it to pass."""


@dataclass(frozen=True)
class Ruling:
    """An answer, as it bears on the witnesses."""

    call: str | None
    upheld: frozenset[str]
    contradicted: frozenset[str]


class Jury:
    def __init__(
        self,
        witnesses: Sequence[WitnessResult],
        rulings: Sequence[Ruling],
        domain: Domain,
        *,
        precision: float,
        doubt: float,
    ) -> None:
        """`doubt` counts as that many votes against every test."""
        self.qualified = [witness.name for witness in witnesses if not witness.disqualified]
        self.rulings = rulings
        self._domain = domain
        # The default weight of 0.6 asks for 80%, so one buggy witness in five has no veto.
        self._share = 0.5 + precision / 2
        self._doubt = doubt

    @property
    def unrefuted(self) -> list[str]:
        """The qualified witnesses that no answer contradicts."""
        return [name for name in self.qualified if not any(name in r.contradicted for r in self.rulings)]

    def votes(self, ballots: Mapping[str, Ballot], calls: Sequence[str]) -> dict[str, Ballot]:
        """The ballots that count for a test on these calls."""
        cast = {name: ballots[name] for name in self.qualified if name in ballots}
        silenced = {name for ruling in self.rulings for name in self._discounted(ruling, cast, calls)}
        return {name: ballot for name, ballot in cast.items() if name not in silenced}

    def agrees(self, support: int, against: int, *, drafted: bool) -> bool:
        """Whether that many witnesses are enough. The author of a draft is one more independent voice."""
        voices = support + drafted
        return support >= MIN_AGREEING and voices >= self._share * (voices + against + self._doubt) - 1e-9

    def related(self, first: str | None, calls: Sequence[str]) -> bool | None:
        """Whether one input is the same kind of case as any of some others. None if it cannot be told."""
        if first is None or not calls:
            return None
        if first in calls:
            return True
        if all(function_of(call) != function_of(first) for call in calls):
            return False
        novel = self._domain.novelties(first)
        return any(novel & self._domain.novelties(call) for call in calls) if novel else None

    def _discounted(self, ruling: Ruling, cast: Mapping[str, Ballot], calls: Sequence[str]) -> set[str]:
        """An answer discounts the witnesses that it contradicts, but only on related behaviour."""
        wrong = {name for name in cast if name in ruling.contradicted}
        right = Counter(ballot for name, ballot in cast.items() if name in ruling.upheld)
        related = self.related(ruling.call, calls)
        if related is False or not right:
            return wrong if related else set()
        usual, backing = right.most_common(1)[0]
        differing = {name for name in wrong if cast[name] != usual}
        # The inputs do not tell, so go by behaviour: the witnesses part here as they did on the answer.
        same_split = backing >= MIN_AGREEING or differing == wrong
        return differing if related or same_split else set()
