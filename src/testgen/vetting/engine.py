"""Vetting, from a draft and witnesses to a suite. No model is called, and no file is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testgen.support.events import Stage
from testgen.tasks import Task, find_examples
from testgen.vetting import consensus
from testgen.vetting.answers import parse_answers
from testgen.vetting.baseline import untouched
from testgen.vetting.draft import Draft
from testgen.vetting.draft_run import find_unsteady, run_draft
from testgen.vetting.evidence import Judge
from testgen.vetting.exam import examine
from testgen.vetting.examples import example_cases
from testgen.vetting.executions import Executions
from testgen.vetting.inputs import inputs_to_try, known_domain
from testgen.vetting.jury import MIN_AGREEING, Jury
from testgen.vetting.kills import find_kills
from testgen.vetting.minimize import minimize
from testgen.vetting.panel import Panel
from testgen.vetting.probes import Prober
from testgen.vetting.questions import Asker
from testgen.vetting.records import VettedTest
from testgen.vetting.result import Vetting
from testgen.vetting.rulings import answered_tests, applicable, rulings
from testgen.vetting.subject import find_subject
from testgen.vetting.suite import write_suite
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


def vet_draft(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    task, runner = materials.task, executions.runner
    draft = Draft(materials.draft, materials.draft_name, task.description)
    shown = find_examples(task.description, task.solution)
    subject = find_subject(task, materials.suite, runner.project, shown, draft)
    baseline = untouched(subject, materials.original)
    witnesses = lay_over(baseline, materials.witnesses, runner, task.solution)
    examples, answers = example_cases(shown, subject), parse_answers(materials.answers)

    runner.listener(Stage("Examining the witnesses"))
    exam = examine(examples, answers, subject, executions, baseline, witnesses)
    panel = Panel(witnesses, exam.witnesses)

    runner.listener(Stage("Running the draft"))
    cases = run_draft(draft, subject, executions, baseline, panel.heard)
    cases = find_unsteady(cases, draft, subject, executions, panel.best(cases, count=2))
    answers, warnings = applicable(answers, subject, [*examples, *cases])

    runner.listener(Stage("Trying derived inputs"))
    domain = known_domain(subject, exam.examples, cases)
    prober = Prober(executions, subject, panel.heard, [claim for case in examples for claim in case.claims])
    probes = prober.probe(
        [*answers.results, *inputs_to_try(subject, exam.examples, cases, domain, panel.heard)]
    )
    panel = panel.without_duds(probes, cases)

    answered = answered_tests(answers, probes)
    ruled = list(rulings(answered, cases, answers))
    doubt = exam.doubt({name for ruling in ruled for name in ruling.contradicted})
    jury = Jury(panel.results, ruled, domain, precision=policy.precision, doubt=doubt)
    judge = Judge([*exam.examples, *answered], answers.verdicts, jury, trust_quotes=policy.trust_quotes)
    tests = _without_repeats([*exam.examples, *answered, *map(judge.judge, cases)])
    questions = Asker(subject, domain, jury, prober, answers, panel.weights(jury)).questions(tests, probes)

    agreed = consensus.agreed_tests(probes, tests, answers, jury, domain)
    # Witnesses that sat no exam may all have misread the task, so their word alone makes no test.
    examined = any(test.believed for test in (*exam.examples, *answered))
    # Nor does their shared choice, where the task allows others.
    candidates = agreed if examined and not consensus.allows_several_results(task.description) else []
    tests += consensus.pick_derived(candidates, tests, jury)
    best = next(iter(panel.best([test.case for test in tests if test.blocking], count=1)), None)

    kills = None
    if policy.minimize:
        runner.listener(Stage("Mutating the best witness"))
        tests = list(dict.fromkeys(tests + consensus.spread(candidates, _MUTATION_POOL)))
        kills = find_kills(tests, draft, subject, executions, best, baseline) if best else None
        asked = {question.test for question in questions if question.test}
        tests = minimize(tests, kills.by_test if kills else {}, asked, whole_tables=policy.whole_tables)

    visible = {call for test in tests for call in test.case.calls} | {q.key for q in questions}
    return Vetting(
        subject=subject,
        draft=draft,
        suite=write_suite(draft, tests, subject, baseline),
        tests=tests,
        questions=questions,
        witnesses=list(panel.results),
        held_back=consensus.held_back(agreed, visible),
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
