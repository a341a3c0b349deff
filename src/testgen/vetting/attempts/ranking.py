"""Rank attempts by what they do. Their names, their order and their code play no part."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.records import function_of
from testgen.support.files import decode
from testgen.support.text import count
from testgen.vetting.evidence.qualifying import Witness
from testgen.vetting.witnesses import ITS_TESTS
from testgen.workspace import Change

Ballots = Mapping[str, Hashable]
_NEARLY_ALL = 0.75
"""Two careless attempts in three are no sign that a test is out of date."""
_LEADER_BIAS = 0.4
"""For a question, each rank matters this much as the one above it."""
_IF_BEATEN = 0.2
"""And an attempt that fails this much, while there is a choice among those that pass."""


@dataclass(frozen=True)
class RankedAttempt:
    witness: str
    rank: int
    passed: bool
    """It passes every blocking test, and breaks none of the project's."""
    group: int
    """Attempts in one group gave the same on every test and probe."""
    why: str
    fails: tuple[str, ...]
    """Blocking tests."""
    breaks: tuple[str, ...]
    """The project's tests, other than those that the task supersedes."""
    new_tests_passed: int
    """Of the drafts' and the other attempts' tests that fail on the base, and that some attempt passes."""
    agreement: float
    """Where attempts part, the mean share of the others that do as this one does."""


@dataclass(frozen=True)
class Standings:
    witnesses: Sequence[Witness]
    tests: Sequence[VettedTest]
    broken: Mapping[str, Sequence[str]]
    probes: Mapping[str, Ballots]
    """What each witness gave, by probe."""
    authors: Mapping[str, str]
    """The attempt that brought a test, by the test's id."""

    def ranking(self) -> list[RankedAttempt]:
        scores = {witness.name: self._score(witness) for witness in self.witnesses}
        ordered = sorted(self.witnesses, key=lambda witness: (scores[witness.name], witness.name))
        behaviours = {witness.name: self._behaviour(witness) for witness in ordered}
        groups = list(dict.fromkeys(behaviours.values()))
        return [
            RankedAttempt(
                witness.name,
                rank=1 + sum(score < scores[witness.name] for score in scores.values()),
                passed=_is_usable(witness) and not self._fails(witness) and not self._breaks(witness),
                group=1 + groups.index(behaviours[witness.name]),
                why=self._why(witness),
                fails=tuple(test.case.id for test in self._fails(witness)),
                breaks=tuple(self._breaks(witness)),
                new_tests_passed=len(self._passes(witness)),
                agreement=self._agreement(witness.name),
            )
            for witness in ordered
        ]

    def _score(self, witness: Witness) -> tuple[float, ...]:
        """Lower is better. What a person or the description says comes first, and then what the project does."""
        known = [test for test in self._fails(witness) if test.evidence in ("example", "answered")]
        return (
            not _is_usable(witness),
            len(known),
            bool(set(self._breaks(witness)) - self._outdated),
            bool(self._fails(witness)),
            -len(self._passes(witness)),
            -self._agreement(witness.name),
        )

    def _why(self, witness: Witness) -> str:
        if not _is_usable(witness):
            return witness.disqualified
        failed, broken = [_named(test) for test in self._fails(witness)], self._breaks(witness)
        parts = [f"fails {_some(failed)}"] if failed else []
        excuse = ", as most attempts do" * self._outdated.issuperset(broken)
        parts.append(f"breaks {_some(broken)}{excuse}" if broken else "breaks no old test")
        if new := self._new_tests:
            parts.append(f"passes {len(self._passes(witness))} of {count(len(new), 'new test')}")
        if parting := [b for b in self.probes.values() if witness.name in b and len(set(b.values())) > 1]:
            siding = sum(2 * _alike(ballots, witness.name) + 2 > len(ballots) for ballots in parting)
            parts.append(
                f"sides with the majority on {siding} of {count(len(parting), 'probe')} where attempts part"
            )
        return "; ".join(parts)

    def _fails(self, witness: Witness) -> list[VettedTest]:
        return [test for test in self.tests if test.blocking and test.case.ballots.get(witness.name) is False]

    def _breaks(self, witness: Witness) -> Sequence[str]:
        return self.broken.get(witness.name, ())

    @cached_property
    def _outdated(self) -> set[str]:
        """Old tests that most attempts break, unless one is seen to do the task and break none."""
        usable = [witness for witness in self.witnesses if _is_usable(witness)]
        if any(self._passes(witness) and not self._breaks(witness) for witness in usable):
            return set()
        counts = Counter(test for witness in usable for test in self._breaks(witness))
        return {test for test, times in counts.items() if times >= _NEARLY_ALL * len(usable)}

    @cached_property
    def _new_tests(self) -> list[Case]:
        """A test that nobody but its author passes may pin that author's wording, so it counts for no one."""
        open_ = (test for test in self.tests if not test.case.defect and not test.case.regression)
        return [
            test.case
            for test in open_
            if test.case.origin == "draft" and not test.reason.startswith("a person said that it should not")
            if any(
                passed and name != self.authors.get(test.case.id)
                for name, passed in test.case.ballots.items()
            )
        ]

    def _passes(self, witness: Witness) -> list[Case]:
        return [case for case in self._new_tests if case.ballots.get(witness.name)]

    def _agreement(self, name: str) -> float:
        """Many probes that part the attempts in one way count as one."""
        splits = {
            frozenset(
                frozenset(n for n in ballots if ballots[n] == side) for side in ballots.values()
            ): ballots
            for ballots in self.probes.values()
            if name in ballots and len(set(ballots.values())) > 1
        }
        shares = sorted(_alike(ballots, name) / (len(ballots) - 1) for ballots in splits.values())
        return round(sum(shares) / len(shares), 6) if shares else 1.0

    def _behaviour(self, witness: Witness) -> Hashable:
        if not _is_usable(witness):
            return witness.name
        tests = (test.case.ballots for test in self.tests if not test.case.defect)
        cast: list[Ballots] = [*tests, *self.probes.values()]
        heard = sum(map(_is_usable, self.witnesses))
        return tuple(self._breaks(witness)), tuple(b.get(witness.name) for b in cast if len(b) >= heard)


def leading_weights(ranking: Sequence[RankedAttempt]) -> dict[str, float]:
    """How much it matters, for a question, to tell each attempt from the others."""
    ranks = sorted({attempt.rank for attempt in ranking})
    has_rivals = len({attempt.group for attempt in ranking if attempt.passed}) > 1
    return {
        each.witness: _LEADER_BIAS ** ranks.index(each.rank)
        * (_IF_BEATEN if has_rivals and not each.passed else 1)
        for each in ranking
    }


def authors_of(cases: Sequence[Case], drafts: Sequence[Change]) -> dict[str, str]:
    """The attempt that brought each test, by its id."""
    brought = {
        decode(data, path): draft.name.removesuffix(ITS_TESTS)
        for draft in drafts
        if draft.name.endswith(ITS_TESTS)
        for path, data in draft.files.items()
        if data and path.endswith(".py")
    }
    return {
        case.id: brought[case.draft.source] for case in cases if case.draft and case.draft.source in brought
    }


def _is_usable(witness: Witness) -> bool:
    return witness.runs or not witness.disqualified


def _alike(ballots: Ballots, name: str) -> int:
    """How many others gave the same."""
    return sum(ballot == ballots[name] for ballot in ballots.values()) - 1


def _named(test: VettedTest) -> str:
    name = function_of(test.case.id).rpartition("::")[2] if test.case.origin == "draft" else test.case.name
    return name + " (your answer)" * (test.evidence == "answered")


def _some(names: Sequence[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)
