"""Tests and held-back cases from derived inputs on which the witnesses agree.

Witnesses share mistakes, and an input outside the task over-specifies it. So only inputs that look
like the task's count, and only where no witness treats them as an error.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import Claim, called_function
from testgen.frameworks.python.suites.checks import is_checkable
from testgen.support.calls import RAISES
from testgen.vetting.evidence.answered import outcomes_of
from testgen.vetting.evidence.vote import Vote
from testgen.vetting.probes.domain import traits
from testgen.vetting.probes.prober import Probe
from testgen.vetting.probes.varying import size
from testgen.vetting.questions.answers import Answers

MAX_DERIVED_TESTS = 12
MAX_HELD_BACK = 24
_MAX_RESULT_CHARS = 300
_FREE_CHOICE = re.compile(
    r"\b(?:any|either)(?: \w+){0,3} (?:will do|(?:is|are) (?:fine|ok|okay|acceptable|accepted))\b"
    r"|\b(?:return|print|output|give|pick|choose)s? (?:any|either) (?:one|of|valid|such)\b"
    r"|\b(?:broken|break ties) arbitrarily\b|\bties\b[^.]{0,30}\bany (?:order|way)\b",
    re.IGNORECASE,
)


def allows_several_results(description: str) -> bool:
    """Whether it says something like "any one will do"."""
    return bool(_FREE_CHOICE.search(" ".join(description.replace("*", "").split())))


def agreed_tests(
    probes: Mapping[str, Probe],
    tests: Sequence[VettedTest],
    answers: Answers,
    vote: Vote,
    moving: Collection[str],
) -> list[VettedTest]:
    """A test for each new input with enough agreement, away from where the witnesses are under suspicion."""
    domain = vote.domain
    spoken_for = {call for test in tests for call in test.case.calls}
    suspect = [next(iter(test.case.calls), None) for test in tests if test.disputed]
    suspect += [sides.call for sides in vote.answers if sides.upheld.isdisjoint(vote.qualified)]
    # A function that reads the clock for one input may do so for any, and only seem steady at the moments tried.
    unsteady = set(map(called_function, moving))
    usable = (
        probe
        for call, probe in probes.items()
        if call not in spoken_for and call not in answers and not domain.strangeness(call)
        if called_function(call) not in unsteady
        if all(domain.related(doubted, [call]) is False for doubted in suspect)
    )
    return [test for probe in usable if (test := _agreed_test(probe, vote))]


def pick_derived(
    candidates: Sequence[VettedTest], suite: Sequence[VettedTest], vote: Vote
) -> list[VettedTest]:
    """The few that add something: each rejects a witness that the suite lets through, or is a new kind of input."""
    blocking = [test.case for test in suite if test.blocking]
    passing = {name for name in vote.qualified if all(case.ballots.get(name, True) for case in blocking)}
    covered = {trait for case in blocking for call in case.calls for trait in traits(call)}
    remaining = sorted(candidates, key=lambda test: size(test.case.calls[0]))
    picked: list[VettedTest] = []
    while remaining and len(picked) < MAX_DERIVED_TESTS:
        gains = [
            (len(passing & _failing(test)), len(traits(test.case.calls[0]) - covered)) for test in remaining
        ]
        if max(gains) == (0, 0):
            break
        picked.append(remaining.pop(gains.index(max(gains))))
        passing -= _failing(picked[-1])
        covered |= traits(picked[-1].case.calls[0])
    return picked


def spread(candidates: Sequence[VettedTest], count: int) -> list[VettedTest]:
    """Some of the tests, with as many different results as can be, so that no constant passes most."""
    by_result: dict[tuple[str, str], list[VettedTest]] = {}
    for test in candidates:
        claim = test.case.claims[0]
        by_result.setdefault((called_function(claim.call), claim.result), []).append(test)
    in_turn = chain.from_iterable(zip_longest(*by_result.values()))
    return [test for test in in_turn if test][:count]


def held_back(candidates: Sequence[VettedTest], visible: set[str]) -> list[Claim]:
    """Cases that the agent never sees. A solution that only memorised the suite fails most of them."""
    unseen = [test for test in candidates if test.case.calls[0] not in visible]
    return [test.case.claims[0] for test in spread(unseen, MAX_HELD_BACK)]


def _failing(test: VettedTest) -> set[str]:
    return {name for name, passed in test.case.ballots.items() if not passed}


def _is_plain(claim: Claim) -> bool:
    return len(claim.result) <= _MAX_RESULT_CHARS and is_checkable(claim)


def _agreed_test(probe: Probe, vote: Vote) -> VettedTest | None:
    votes = vote.votes(probe.ballots, [probe.call])
    tally = probe.tally(votes)
    if not tally or any(result.startswith(RAISES) for result, _ in tally):
        return None
    result, support = tally[0]
    claim = probe.claim(result)
    if vote.are_few_left(support, votes, probe.ballots):
        return None
    if not vote.agrees(support, len(votes) - support, drafted=False) or not _is_plain(claim):
        return None
    case = Case(f"derived::{probe.call}", "derived", (claim,), True, outcomes=outcomes_of(claim, probe))
    return VettedTest(
        case, "agreed", f"{support} of {len(votes)} qualified witnesses give this", believed=True
    )
