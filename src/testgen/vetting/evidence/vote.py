"""The vote: when a draft's test is believed. docs/evidence.md has these rules in words.

Answers come first, then examples, then the qualified witnesses, then quotes of the description.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from testgen.frameworks.python.drafts.cases import Case, Evidence, VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.vetting.evidence.answered import by_verdict
from testgen.vetting.evidence.examples import unusable_example
from testgen.vetting.evidence.qualifying import MIN_AGREEING as MIN_AGREEING
from testgen.vetting.evidence.qualifying import Witness, runners_up
from testgen.vetting.evidence.runs import CANNOT_RUN
from testgen.vetting.evidence.steadiness import MOVES
from testgen.vetting.probes.domain import Domain
from testgen.vetting.questions.answers import NO, YES

Ballot = TypeVar("Ballot", bound=Hashable)

# Where many witnesses fail, some of the rest passed by luck. Each failure counts as this much of a vote against.
_DOUBT_PER_FAILURE = 0.03
_DOUBT_PER_WRONG_ANSWER = 0.1
_FREE_FAILURES = 2
# How much it matters, for a question, to tell such a witness from the others.
_RUNNER_UP_WEIGHT = 0.1
_CONTRADICTED_WEIGHT = 0.2
_SOURCES = {"example": "the description gives this result", "answered": "a person gave this result"}


@dataclass(frozen=True)
class Split:
    """How an answer parts the witnesses."""

    call: str | None
    upheld: frozenset[str]
    contradicted: frozenset[str]

    @classmethod
    def on(cls, case: Case, *, holds: bool) -> "Split":
        upheld = frozenset(name for name, passed in case.ballots.items() if passed == holds)
        return cls(case.calls[0] if len(case.calls) == 1 else None, upheld, frozenset(case.ballots) - upheld)


@dataclass(frozen=True)
class Rules:
    precision: float
    trust_quotes: bool
    repairs: bool
    """The witnesses change code that is already there."""


@dataclass(frozen=True)
class Vote:
    witnesses: Sequence[Witness]
    examples: Sequence[VettedTest]
    answered: Sequence[VettedTest]
    """The tests made from results that a person gave."""
    cases: Sequence[Case]
    verdicts: Mapping[str, str]
    domain: Domain
    rules: Rules

    def weigh(self, case: Case) -> VettedTest:
        if case.defect.startswith(CANNOT_RUN):
            return VettedTest(case, "unconfirmed", case.defect, believed=False, dropped=True)
        # The times of files and databases do not move with the clock, so a person may know better.
        if case.defect and not (case.defect.endswith(MOVES) and self.verdicts.get(case.id) == YES):
            return VettedTest(case, "refuted", case.defect, believed=False)
        return (
            by_verdict(case, self.verdicts)
            or self._by_known_results(case)
            or self._by_citation(case)
            or self._by_witnesses(case)
        )

    def weigh_doubtful(self, case: Case) -> VettedTest:
        """An example that may show the bug, or hold only under a condition, needs the witnesses behind it."""
        if verdict := by_verdict(case, self.verdicts):
            return verdict
        if case.defect:
            return unusable_example(case)
        if (known := self._by_known_results(case)) and not known.believed:
            return known
        votes = self.votes(case.ballots, case.calls)
        passed, failed = sum(votes.values()), sum(not passes for passes in votes.values())
        if case.regression:
            evidence: Evidence = "refuted" if failed else "unconfirmed"
            return VettedTest(
                case, evidence, "it holds on the base, so it may show the bug", believed=False, dropped=True
            )
        if self.agrees(passed, failed, drafted=True, reproduces=self.rules.repairs) and votes.get(
            self._leader
        ):
            return VettedTest(case, "example", _SOURCES["example"], believed=True)
        tally = f"{passed} of {len(votes)} qualified witnesses give it" if votes else "no witness can tell"
        reason = f"it may show a fault or need a condition, and {tally}"
        disputed = bool(passed) or not self.witnesses
        return VettedTest(case, "unconfirmed", reason, believed=False, dropped=True, disputed=disputed)

    def without_idle_checks(self, tests: Sequence[VettedTest]) -> list[VettedTest]:
        """A test that passes on the base may pin the bug. It stays only if enough fixes of the bug all pass it."""
        proofs = [test.case for test in tests if test.reproduces]
        fixes = [name for name in self.qualified if proofs and all(case.ballots.get(name) for case in proofs)]

        def is_idle(test: VettedTest) -> bool:
            kept = len(fixes) >= MIN_AGREEING and all(test.case.ballots.get(name) for name in fixes)
            return test.believed and test.case.regression and test.evidence != "answered" and not kept

        reason = "it passes on the base, and too few witnesses are known to fix the bug and keep it"
        return [VettedTest(t.case, "unconfirmed", reason, believed=False) if is_idle(t) else t for t in tests]

    def agrees(self, support: int, against: int, *, drafted: bool, reproduces: bool = False) -> bool:
        """Whether that many witnesses are enough. The author of a draft is one more independent voice."""
        # The default precision of 0.6 asks for 80%, so one buggy witness in five has no veto. That existing code
        # fails a test which independent changes make pass is evidence in itself, and real fixes are often wrong.
        share = 0.2 + self.rules.precision / 2 if reproduces else 0.5 + self.rules.precision / 2
        voices = support + drafted
        return support >= MIN_AGREEING and voices >= share * (voices + against + self._doubt) - 1e-9

    def votes(self, ballots: Mapping[str, Ballot], calls: Sequence[str]) -> dict[str, Ballot]:
        """The ballots that count for a test on these calls."""
        cast = {name: ballots[name] for name in self.qualified if name in ballots}
        silenced = {name for sides in self.answers for name in self._discounted(sides, cast, calls)}
        return {name: ballot for name, ballot in cast.items() if name not in silenced}

    def are_few_left(self, voices: int, votes: Mapping[str, Ballot], ballots: Mapping[str, Ballot]) -> bool:
        """Where answers have silenced most witnesses, the rest may have got those answers right by luck."""
        return voices < sum(name in ballots and name not in votes for name in self.qualified)

    @cached_property
    def qualified(self) -> list[str]:
        return [witness.name for witness in self.witnesses if not witness.disqualified]

    @cached_property
    def unrefuted(self) -> list[str]:
        """The qualified witnesses that no answer contradicts."""
        return [name for name in self.qualified if not any(name in s.contradicted for s in self.answers)]

    @cached_property
    def answers(self) -> list[Split]:
        sides = [Split.on(test.case, holds=True) for test in self.answered if test.believed]
        for case in self.cases:
            said = next((self.verdicts[key] for key in (case.id, *case.calls) if key in self.verdicts), None)
            sides += [Split.on(case, holds=said == YES)] if said in (YES, NO) else []
        return sides

    @cached_property
    def weights(self) -> dict[str, float]:
        """How much it matters, for a question, to tell each witness from the others."""
        weights = dict.fromkeys(self.qualified, 1.0)
        if not self.agrees(len(self.unrefuted), 0, drafted=True):
            weights |= {
                w.name: _RUNNER_UP_WEIGHT * (w.examples_passed + 0.1) for w in runners_up(self.witnesses)
            }
        for sides in self.answers:
            weights |= {
                name: weights[name] * _CONTRADICTED_WEIGHT for name in sides.contradicted & {*weights}
            }
        return weights

    def _by_known_results(self, case: Case) -> VettedTest | None:
        known = [(claim, *self._known[claim.call]) for claim in case.claims if claim.call in self._known]
        for claim, settled, evidence in known:
            if not claim.accepts(settled.result):
                source = "the description" if evidence == "example" else "an answer"
                return VettedTest(case, "refuted", f"{source} says {settled}", believed=False)
        if not case.only_claims or len(known) < len(case.claims):
            return None
        # A test may be stricter than the example that it repeats (`is True`, exact floats).
        votes = self.votes(case.ballots, case.calls)
        evidence = "answered" if any(kind == "answered" for *_, kind in known) else "example"
        if evidence == "example" and votes and not any(votes.values()):
            return None
        return VettedTest(case, evidence, _SOURCES[evidence], believed=True)

    def _by_citation(self, case: Case) -> VettedTest | None:
        """The values are the description's, but which is the input and which the result is the drafter's word."""
        if not case.cites_example or case.regression:
            return None
        votes = self.votes(case.ballots, case.calls)
        if not votes and not self.rules.trust_quotes:
            return None
        if 2 * sum(votes.values()) >= len(votes):
            return VettedTest(case, "example", "it quotes its input and result", believed=True)
        reason = (
            f"it quotes its input and result, but {sum(votes.values())} of {len(votes)} witnesses pass it"
        )
        return VettedTest(case, "unconfirmed", reason, believed=False, disputed=True)

    def _by_witnesses(self, case: Case) -> VettedTest:
        votes = self.votes(case.ballots, case.calls)
        passed = sum(votes.values())
        failed = len(votes) - passed
        tally = f"{passed} of {len(votes)} qualified witnesses pass it"
        if self.agrees(passed, failed, drafted=True):
            if objection := self._objection(case, votes):
                return VettedTest(case, "unconfirmed", f"{tally}, but {objection}", believed=False)
            return VettedTest(case, "agreed", tally, believed=True)
        if self.rules.repairs and not case.regression and votes.get(self._leader):
            seconding = sum(self._careless_ballots(case))
            if self.agrees(passed + seconding, failed, drafted=True, reproduces=True):
                others = f", as well as {seconding} that broke an old test" if seconding else ""
                return VettedTest(case, "agreed", f"it fails on the base, and {tally}{others}", believed=True)
        if case.quote and failed and not passed:
            reason = f"it quotes the description, but {tally}"
            return VettedTest(case, "unconfirmed", reason, believed=False, disputed=True)
        if not case.quote and self.agrees(failed, passed, drafted=False):
            return VettedTest(case, "refuted", tally + _first_failure(case, votes), believed=False)
        if case.quote and not failed and passed < MIN_AGREEING:
            if case.regression and self.rules.repairs:  # a report quotes the wrong behaviour too
                return VettedTest(
                    case, "unconfirmed", "it only quotes, and passes on the base", believed=False
                )
            if not all(self._careless_ballots(case)):
                reason = "it only quotes, and a witness that broke an old test fails it"
                return VettedTest(case, "unconfirmed", reason, believed=False)
            reason = "it quotes the description, and is not backed by execution"
            return VettedTest(case, "quoted", reason, believed=self.rules.trust_quotes)
        return VettedTest(case, "unconfirmed", _too_little(passed, failed, tally), believed=False)

    def _objection(self, case: Case, votes: Mapping[str, bool]) -> str:
        """Why an agreement does not count, or ""."""
        if self.are_few_left(sum(votes.values()) + 1, votes, case.ballots):
            return "answers have contradicted more"
        if case.quote or self.rules.repairs:  # an unusual input may be just what the task is about
            return ""
        errors = {case.outcomes[name].exception for name, passed in votes.items() if not passed}
        refused = bool(errors - {"AssertionError", "Failed"})
        values = [claim.call for claim in case.claims if not claim.exception]
        if errors and any(self.domain.excludes(call, refused=refused) for call in values):
            return "its input seems outside the task"
        return ""

    def _careless_ballots(self, case: Case) -> list[bool]:
        """A fix that breaks an old test still shows whether its author read the task as this test does."""
        contradicted = {name for sides in self.answers for name in sides.contradicted}
        careless = (w.name for w in self.witnesses if w.breaks_old_tests and w.name not in contradicted)
        return [case.ballots[name] for name in careless if name in case.ballots]

    @cached_property
    def _known(self) -> dict[str, tuple[Claim, Evidence]]:
        settled = (test for test in (*self.examples, *self.answered) if test.believed)
        return {claim.call: (claim, test.evidence) for test in settled for claim in test.case.claims}

    @cached_property
    def _leader(self) -> str:
        """The witness that passes most. It must pass all that a bare share backs, or no solution might."""
        score = Counter[str]()
        for case in (case for case in self.cases if not case.defect):
            names = [name for name, passed in self.votes(case.ballots, case.calls).items() if passed]
            if (support := len(names) + sum(self._careless_ballots(case))) >= MIN_AGREEING:
                score.update(dict.fromkeys(names, support))
        return max(self.unrefuted or self.qualified, key=score.__getitem__, default="")

    @cached_property
    def _doubt(self) -> float:
        """How many of the qualified witnesses may have passed by luck, judging by how many failed."""
        failed = [witness for witness in self.witnesses if witness.disqualified and not witness.does_nothing]
        believed = [test for test in self.examples if test.believed]
        luck = _DOUBT_PER_FAILURE * max(0, len(failed) - _FREE_FAILURES)
        if {claim.result for test in believed for claim in test.case.claims} in ({"True"}, {"False"}):
            return max(
                0, sum(witness.runs for witness in failed) - 1
            )  # a coin toss passes as often as it fails
        # Without an example, the answers are the only check, and a far weaker one.
        contradicted = {name for sides in self.answers for name in sides.contradicted}
        return luck + (
            0 if believed else _DOUBT_PER_WRONG_ANSWER * max(0, len(contradicted) - _FREE_FAILURES)
        )

    def _discounted(self, sides: Split, cast: Mapping[str, Ballot], calls: Sequence[str]) -> set[str]:
        """An answer discounts the witnesses that it contradicts, but only on related behaviour."""
        wrong = {name for name in cast if name in sides.contradicted}
        right = Counter(ballot for name, ballot in cast.items() if name in sides.upheld)
        related = self.domain.related(sides.call, calls)
        if related is False or not right:
            return wrong if related else set()
        usual, backing = right.most_common(1)[0]
        differing = {name for name in wrong if cast[name] != usual}
        # The inputs do not tell, so go by behaviour: the witnesses part here as they did on the answer.
        same_split = backing >= MIN_AGREEING or differing == wrong
        return differing if related or same_split else set()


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
