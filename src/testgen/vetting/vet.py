"""Vetting, from drafts and witnesses to a suite. No model is called, and no file is written."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.vetting.attempts.ranking import RankedAttempt, Standings, authors_of, leading_weights
from testgen.vetting.evidence import derived, qualifying
from testgen.vetting.evidence.accounts import (
    ReportedAnswer,
    ReportedExample,
    account_for_answers,
    account_for_examples,
)
from testgen.vetting.evidence.answered import answered_tests
from testgen.vetting.evidence.qualifying import MIN_AGREEING, Witness
from testgen.vetting.evidence.steadiness import uses_hashes
from testgen.vetting.evidence.stubs import Stubs
from testgen.vetting.evidence.vote import Rules, Vote
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.probes.of_tests import Seeds, VariedTest
from testgen.vetting.probes.prober import Probe
from testgen.vetting.questions.choosing import Asker
from testgen.vetting.questions.ordering import Ordering
from testgen.vetting.questions.question import Question
from testgen.vetting.refactors import by_the_old_code
from testgen.vetting.steps import Steps
from testgen.vetting.suite.minimize import ADDS_NOTHING, Kills
from testgen.workspace import Change


@dataclass(frozen=True)
class Vetting:
    """Everything that vetting concluded."""

    target: Target
    draft: Draft
    """The parse that `tests` point into. `write_suite` needs this very one."""
    suite: str
    """The source of the task's own test file."""
    files: Mapping[str, bytes]
    """The whole suite, by path."""
    suite_ids: Mapping[str, str]
    tests: list[VettedTest]
    questions: list[Question]
    witnesses: list[Witness]
    held_back: list[Claim]
    kills: Kills | None
    needs_witnesses: bool
    """Too few qualified witnesses agree with the answers to back any new test."""
    superseded: list[str]
    warnings: list[str]
    repairs: bool
    """The task changes code that is already there."""
    examples: Sequence[ReportedExample] = field(default=(), kw_only=True)
    answers: Sequence[ReportedAnswer] = field(default=(), kw_only=True)
    is_refactor: bool = field(default=False, kw_only=True)
    seeds: Seeds | None = field(default=None, kw_only=True)
    probes: int = field(default=0, kw_only=True)
    """How many probes of tests gave a result."""
    ranking: Sequence[RankedAttempt] = field(default=(), kw_only=True)
    like: Callable[[Change, Question], str | None] | None = field(default=None, kw_only=True)
    """How a solution would answer a question, where there are no `seeds` to work that out from."""

    @property
    def blocking(self) -> list[VettedTest]:
        return [test for test in self.tests if test.blocking]

    @property
    def ok(self) -> bool:
        """Whether some blocking test fails until the work is done. A refactor needs none."""
        return self.is_refactor or any(test.reproduces for test in self.tests)

    @property
    def uncovered(self) -> list[str]:
        """Requirements that the draft names and no blocking test checks."""
        covered = {
            test.case.requirement
            for test in self.tests
            if test.believed and (test.in_suite or test.reason == ADDS_NOTHING)
        }
        named = dict.fromkeys(test.case.requirement for test in self.tests if test.case.requirement)
        return [requirement for requirement in named if requirement not in covered]


def vet_draft(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    if materials.is_refactor:
        return _vet_refactor(materials, executions, policy)
    steps = Steps(materials, executions, policy)
    examples, doubtful = steps.qualify_witnesses()
    cases = steps.run_drafts()
    prober, probes, domain = steps.try_inputs(examples, [*doubtful, *cases])
    superseded = steps.run_project_tests(cases)
    seeds, varied, cases = steps.vary_tests(cases)

    answers, target = steps.answers, steps.target
    best = qualifying.best(steps.witnesses, cases, 2)
    moving = prober.moving(probes, best, hashes=uses_hashes(best))
    answered = answered_tests(answers, probes, moving)
    probes = {call: probe for call, probe in probes.items() if call not in moving}
    stubs = Stubs(target, executions, steps.baseline, next(iter(best), None))
    rules = Rules(policy.precision, policy.trust_quotes, steps.repairs)
    vote = Vote(steps.witnesses, examples, answered, cases, answers.verdicts, domain, rules)
    examples = [*examples, *map(vote.weigh_doubtful, doubtful)]
    tests = _without_repeats(stubs.weigh([*examples, *answered, *map(vote.weigh, cases)]))
    if materials.in_repository:
        tests = vote.without_idle_checks(tests)
    questions = Asker(target, vote, prober, answers).questions(tests, probes, is_bug=materials.in_repository)
    ranking, questions = _rank_and_order(steps, materials, vote, tests, questions, probes, varied)

    agreed = derived.agreed_tests(probes, tests, answers, vote, moving)
    # Witnesses that nothing has checked may all have misread the task, so their word alone makes no test.
    checked = any(test.believed for test in (*vote.examples, *answered))
    # Nor does their shared choice, where the task allows others.
    candidates = agreed if checked and not derived.allows_several_results(target.task.description) else []
    tests += stubs.weigh(derived.pick_derived(candidates, tests, vote))

    leaders = qualifying.best(steps.witnesses, [test.case for test in tests if test.blocking], 2)
    tests, kills = steps.minimize(tests, candidates, questions, leaders) if policy.minimize else (tests, None)
    suite = steps.assemble(tests, leaders, superseded)

    visible = {call for test in tests for call in test.case.calls} | {q.key for q in questions}
    return Vetting(
        target=target,
        draft=steps.drafts[0],
        suite=suite.own,
        files=suite.files,
        suite_ids=suite.ids,
        tests=suite.tests,
        questions=questions,
        witnesses=steps.witnesses,
        held_back=derived.held_back(agreed, visible),
        kills=kills,
        needs_witnesses=len(vote.unrefuted) < MIN_AGREEING,
        superseded=superseded,
        warnings=list(dict.fromkeys(steps.warnings)),
        repairs=steps.repairs,
        seeds=seeds,
        probes=len(varied),
        ranking=ranking,
        examples=account_for_examples(examples, suite.tests, steps.unread),
        answers=account_for_answers(materials.answers, answers, suite.tests),
    )


def _vet_refactor(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    """The old code is the only witness, and what it does is right. So there is nothing to ask."""
    steps = Steps(replace(materials, witnesses=()), executions, policy)
    old = Change("the old code", steps.baseline.files)
    steps.witnesses = [Witness(old)]
    suite = steps.assemble(list(map(by_the_old_code, steps.run_drafts())), [old], [])
    unused = ["The witnesses are not used: in a refactor the old code is the reference."]
    return Vetting(
        target=steps.target,
        draft=steps.drafts[0],
        suite=suite.own,
        files=suite.files,
        suite_ids=suite.ids,
        tests=suite.tests,
        questions=[],
        witnesses=[],
        held_back=[],
        kills=None,
        needs_witnesses=False,
        superseded=[],
        warnings=list(dict.fromkeys(steps.warnings + unused * bool(materials.witnesses))),
        repairs=True,
        is_refactor=True,
    )


def _rank_and_order(
    steps: Steps,
    materials: Materials,
    vote: Vote,
    tests: Sequence[VettedTest],
    questions: list[Question],
    calls: Mapping[str, Probe],
    varied: Sequence[VariedTest],
) -> tuple[list[RankedAttempt], list[Question]]:
    """The ranking, if one is wanted, and the questions with those about varied tests among them."""
    ballots: dict[str, Mapping[str, Hashable]] = {call: probe.ballots for call, probe in calls.items()}
    ballots |= {probe.key: probe.ballots for probe in varied}
    authors = authors_of([test.case for test in tests], materials.more_drafts)
    standings = Standings(steps.witnesses, tests, steps.broken, ballots, authors)
    ranking = standings.ranking() if steps.policy.ranks else []
    if not (varied or ranking):
        return [], questions
    answered = {*(key for key in materials.answers if "::" in key), *steps.answers.results}
    ordering = Ordering(tests, leading_weights(ranking) if ranking else vote.weights, answered)
    of_tests = {test.case.id: test.case.ballots for test in tests}
    return ranking, ordering.questions(questions, ballots | of_tests, varied)


def _without_repeats(tests: Sequence[VettedTest]) -> list[VettedTest]:
    """An example or answer needs no test of its own where the draft already checks just that."""
    drafted = {claim for t in tests if t.case.origin == "draft" and t.blocking for claim in t.case.claims}
    return [
        test
        for test in tests
        if test.case.origin == "draft"
        or test.disputed
        or not test.case.claims
        or test.case.claims[0] not in drafted
    ]
