"""Decide why each test is believed, or is not. docs/evidence.md has these rules in words."""

from collections.abc import Mapping, Sequence

from testgen.frameworks.python.drafts.cases import Case, Evidence, VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.vetting.evidence.vote import MIN_AGREEING, Jury
from testgen.vetting.questions.answers import NO, SKIP, YES

_SOURCES = {"example": "the description gives this result", "answered": "a person gave this result"}


class Judge:
    """Weighs a draft's cases against answers first, then examples, then witnesses, then quotes."""

    def __init__(
        self, settled: Sequence[VettedTest], verdicts: Mapping[str, str], jury: Jury, *, trust_quotes: bool
    ) -> None:
        """`settled` are the tests made from examples and answers."""
        self._known: dict[str, tuple[Claim, Evidence]] = {
            claim.call: (claim, test.evidence)
            for test in settled
            if test.believed
            for claim in test.case.claims
        }
        self._verdicts = verdicts
        self._jury = jury
        self._trust_quotes = trust_quotes

    def judge(self, case: Case) -> VettedTest:
        if case.defect:
            return VettedTest(case, "refuted", case.defect, believed=False)
        return by_verdict(case, self._verdicts) or self._by_known_results(case) or self._by_witnesses(case)

    def _by_known_results(self, case: Case) -> VettedTest | None:
        known = [(claim, *self._known[claim.call]) for claim in case.claims if claim.call in self._known]
        for claim, settled, evidence in known:
            if not claim.accepts(settled.result):
                source = "the description" if evidence == "example" else "an answer"
                return VettedTest(case, "refuted", f"{source} says {settled}", believed=False)
        if not case.only_claims or len(known) < len(case.claims):
            return None
        # A test may be stricter than the example that it repeats (`is True`, exact floats).
        votes = self._jury.votes(case.ballots, case.calls)
        evidence = "answered" if any(kind == "answered" for *_, kind in known) else "example"
        if evidence == "example" and votes and not any(votes.values()):
            return None
        return VettedTest(case, evidence, _SOURCES[evidence], believed=True)

    def _by_witnesses(self, case: Case) -> VettedTest:
        votes = self._jury.votes(case.ballots, case.calls)
        passed = sum(votes.values())
        failed = len(votes) - passed
        tally = f"{passed} of {len(votes)} qualified witnesses pass it"
        if self._jury.agrees(passed, failed, drafted=True):
            return VettedTest(case, "agreed", tally, believed=True)
        if case.quote and failed and not passed:
            reason = f"it quotes the description, but {tally}"
            return VettedTest(case, "unconfirmed", reason, believed=False, disputed=True)
        if not case.quote and self._jury.agrees(failed, passed, drafted=False):
            return VettedTest(case, "refuted", tally + _first_failure(case, votes), believed=False)
        if case.quote and not failed and passed < MIN_AGREEING:
            reason = "it quotes the description, and is not backed by execution"
            return VettedTest(case, "quoted", reason, believed=self._trust_quotes)
        return VettedTest(case, "unconfirmed", _too_little(passed, failed, tally), believed=False)


def by_verdict(case: Case, verdicts: Mapping[str, str]) -> VettedTest | None:
    """What follows when a person has said yes, no or skip to this test or to its input."""
    said = [verdicts[key] for key in (case.id, *case.calls) if key in verdicts]
    if SKIP in said:
        return VettedTest(case, "refuted", "a person said that it is outside the task", believed=False)
    if NO in said:
        return VettedTest(case, "refuted", "a person said that it should not hold", believed=False)
    if verdicts.get(case.id) == YES or (said and len(case.claims) == 1 and case.only_claims):
        return VettedTest(case, "answered", "a person said that it should hold", believed=True)
    return None


def _too_little(passed: int, failed: int, tally: str) -> str:
    if not passed and not failed:
        return "no qualified witness could judge it"
    return f"only {tally}" if failed else f"{tally}, which is too few"


def _first_failure(case: Case, votes: Mapping[str, bool]) -> str:
    outcome = case.outcomes[next(name for name, passed in votes.items() if not passed)]
    if outcome.message.startswith("async def functions are not natively supported"):
        return " (no pytest plugin runs async tests here: call asyncio.run in a plain test)"
    if outcome.exception in ("", "AssertionError", "Failed"):
        return ""
    return f" ({outcome.exception}: {outcome.message.strip().partition(chr(10))[0][:100]})"
