"""Vetting, from a draft and witnesses to a suite. No model is called, and no file is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target, find_target
from testgen.frameworks.python.suites.assembly import write_suite
from testgen.support.events import Stage
from testgen.tasks import Task, find_examples
from testgen.vetting.base import untouched
from testgen.vetting.evidence import derived
from testgen.vetting.evidence.answered import answered_tests, applicable, rulings
from testgen.vetting.evidence.examples import example_cases
from testgen.vetting.evidence.qualifying import Panel, examine
from testgen.vetting.evidence.runs import find_unsteady, run_draft
from testgen.vetting.evidence.vote import MIN_AGREEING, Jury, WitnessResult
from testgen.vetting.evidence.weighing import Judge
from testgen.vetting.executions import Executions
from testgen.vetting.probes.inputs import inputs_to_try, known_domain
from testgen.vetting.probes.prober import Prober
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.questions.choosing import Asker
from testgen.vetting.questions.question import Question
from testgen.vetting.suite.minimize import Kills, find_kills, minimize
from testgen.vetting.witnesses import lay_over
from testgen.workspace import Change

_MUTATION_POOL = 40


@dataclass(frozen=True)
class Materials:
    task: Task
    suite: str
    """Where the suite will be, relative to the workspace."""
    draft: str = ""
    draft_name: str = "draft.py"
    witnesses: Sequence[Change] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    original: bytes | None = None
    """The solution file as it was when the task began."""


@dataclass(frozen=True)
class Policy:
    precision: float = 0.6
    """`precision_weight`: from 0, a bare majority of witnesses, to 1, all of them."""
    trust_quotes: bool = True
    minimize: bool = False
    """Mutate the best witness, add the derived inputs that kill survivors, and drop what adds nothing."""
    whole_tables: bool = False
    """`minimize` keeps every blocking row of a short table that it keeps at all."""


@dataclass(frozen=True)
class Vetting:
    target: Target
    draft: Draft
    """The parse that `tests` point into. `write_suite` needs this very one."""
    suite: str
    """The suite's source."""
    tests: list[VettedTest]
    questions: list[Question]
    witnesses: list[WitnessResult]
    held_back: list[Claim]
    best_witness: Change | None
    kills: Kills | None
    needs_witnesses: bool
    """Too few qualified witnesses agree with the answers to back any new test."""
    superseded: list[str]
    warnings: list[str]

    subject = property(lambda self: self.target)  # OLD NAME

    @property
    def blocking(self) -> list[VettedTest]:
        return [test for test in self.tests if test.blocking]

    @property
    def ok(self) -> bool:
        """Whether some blocking test fails until the work is done."""
        return any(not test.case.regression for test in self.blocking)

    @property
    def uncovered(self) -> list[str]:
        """Requirements that the draft names and no blocking test checks."""
        covered = {test.case.requirement for test in self.blocking}
        named = dict.fromkeys(test.case.requirement for test in self.tests if test.case.requirement)
        return [requirement for requirement in named if requirement not in covered]


def vet_draft(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    task, runner = materials.task, executions.runner
    draft = Draft(materials.draft, materials.draft_name, task.description)
    shown = find_examples(task.description, task.solution)
    target = find_target(task, materials.suite, runner.project, shown, draft)
    baseline = untouched(target, materials.original)
    witnesses = lay_over(baseline, materials.witnesses, runner, task.solution)
    examples, answers = example_cases(shown, target), parse_answers(materials.answers)

    runner.listener(Stage("Examining the witnesses"))
    exam = examine(examples, answers, target, executions, baseline, witnesses)
    panel = Panel(witnesses, exam.witnesses)

    runner.listener(Stage("Running the draft"))
    cases = run_draft(draft, target, executions, baseline, panel.heard)
    cases = find_unsteady(cases, draft, target, executions, panel.best(cases, count=2))
    answers, warnings = applicable(answers, target, [*examples, *cases])

    runner.listener(Stage("Trying derived inputs"))
    domain = known_domain(target, exam.examples, cases)
    prober = Prober(executions, target, panel.heard, [claim for case in examples for claim in case.claims])
    probes = prober.probe(
        [*answers.results, *inputs_to_try(target, exam.examples, cases, domain, panel.heard)]
    )
    panel = panel.without_duds(probes, cases)

    answered = answered_tests(answers, probes)
    ruled = list(rulings(answered, cases, answers))
    doubt = exam.doubt({name for ruling in ruled for name in ruling.contradicted})
    jury = Jury(panel.results, ruled, domain, precision=policy.precision, doubt=doubt)
    judge = Judge([*exam.examples, *answered], answers.verdicts, jury, trust_quotes=policy.trust_quotes)
    tests = _without_repeats([*exam.examples, *answered, *map(judge.judge, cases)])
    questions = Asker(target, domain, jury, prober, answers, panel.weights(jury)).questions(tests, probes)

    agreed = derived.agreed_tests(probes, tests, answers, jury, domain)
    # Witnesses that sat no exam may all have misread the task, so their word alone makes no test.
    examined = any(test.believed for test in (*exam.examples, *answered))
    # Nor does their shared choice, where the task allows others.
    candidates = agreed if examined and not derived.allows_several_results(task.description) else []
    tests += derived.pick_derived(candidates, tests, jury)
    best = next(iter(panel.best([test.case for test in tests if test.blocking], count=1)), None)

    kills = None
    if policy.minimize:
        runner.listener(Stage("Mutating the best witness"))
        tests = list(dict.fromkeys(tests + derived.spread(candidates, _MUTATION_POOL)))
        kills = find_kills(tests, draft, target, executions, best, baseline) if best else None
        asked = {question.test for question in questions if question.test}
        tests = minimize(tests, kills.by_test if kills else {}, asked, whole_tables=policy.whole_tables)

    visible = {call for test in tests for call in test.case.calls} | {q.key for q in questions}
    return Vetting(
        target=target,
        draft=draft,
        suite=write_suite(draft, tests, target, baseline),
        tests=tests,
        questions=questions,
        witnesses=list(panel.results),
        held_back=derived.held_back(agreed, visible),
        best_witness=best,
        kills=kills,
        needs_witnesses=len(jury.unrefuted) < MIN_AGREEING,
        superseded=exam.superseded,
        warnings=warnings,
    )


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
