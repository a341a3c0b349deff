"""Vetting, from drafts and witnesses to a suite. No model is called, and no file is written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target, find_target
from testgen.support.errors import InputError
from testgen.support.events import Stage
from testgen.tasks import Task, find_examples
from testgen.vetting.base import UNTOUCHED, untouched
from testgen.vetting.drafts import find_drafts
from testgen.vetting.evidence import derived, qualifying
from testgen.vetting.evidence.answered import answered_tests, applicable
from testgen.vetting.evidence.examples import example_cases, weigh_example
from testgen.vetting.evidence.qualifying import MIN_AGREEING, Witness
from testgen.vetting.evidence.runs import (
    CANNOT_RUN,
    UnloadableDraftError,
    find_unsteady,
    run_checks,
    run_draft,
)
from testgen.vetting.evidence.vote import Vote
from testgen.vetting.executions import Executions
from testgen.vetting.probes.inputs import inputs_to_try, known_domain
from testgen.vetting.probes.prober import Prober
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.questions.choosing import MAX_QUESTIONS, Asker
from testgen.vetting.questions.question import Question
from testgen.vetting.suite.assemble import Assembler
from testgen.vetting.suite.minimize import Kills, find_kills, minimize
from testgen.vetting.witnesses import lay_over
from testgen.workspace import UNCHANGED, Change

_MUTATION_POOL = 40


@dataclass(frozen=True)
class Materials:
    task: Task
    suite: str
    """Where the task's own test file will be, relative to the workspace."""
    draft: str = ""
    draft_name: str = "draft.py"
    witnesses: Sequence[Change] = ()
    """Changes to the base."""
    answers: Mapping[str, str] = field(default_factory=dict)
    base: Change = UNCHANGED
    """Laid over the workspace as tests see it, this gives the base."""
    more_drafts: Sequence[Change] = ()
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a witness does not apply, by name."""
    in_repository: bool = False
    """The task is a change to a project's source, wherever that may be, and not one file to write."""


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
    best_witness: Change | None
    kills: Kills | None
    needs_witnesses: bool
    """Too few qualified witnesses agree with the answers to back any new test."""
    superseded: list[str]
    warnings: list[str]
    repairs: bool
    """The task changes code that is already there."""

    subject = property(lambda self: self.target)  # OLD NAME

    @property
    def blocking(self) -> list[VettedTest]:
        return [test for test in self.tests if test.blocking]

    @property
    def ok(self) -> bool:
        """Whether some blocking test fails until the work is done."""
        return any(test.reproduces for test in self.tests)

    @property
    def uncovered(self) -> list[str]:
        """Requirements that the draft names and no blocking test checks."""
        covered = {test.case.requirement for test in self.blocking}
        named = dict.fromkeys(test.case.requirement for test in self.tests if test.case.requirement)
        return [requirement for requirement in named if requirement not in covered]


def vet_draft(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    framework, in_repository = executions.framework, materials.in_repository
    (own, *more), warnings = parse_drafts(materials, framework)
    drafts, answers = [own, *more], parse_answers(materials.answers)
    target, shown, baseline = _setting(materials, own, executions)
    repairs = in_repository or bool(baseline.files.get(target.task.solution))

    framework.listener(Stage("Examining the witnesses"))
    witnesses = _witnesses(materials, baseline, executions)
    usable = qualifying.qualified(witnesses)
    shown = run_checks(shown, target, executions, [baseline, *usable])
    examples = [weigh_example(case, shown, answers, usable) for case in shown]
    witnesses = [qualifying.after_examples(witness, examples) for witness in witnesses]
    heard = qualifying.worth_running(witnesses)

    framework.listener(Stage("Running the draft"))
    cases: list[Case] = []
    for draft in drafts:
        try:
            cases += run_draft(draft, target, executions, baseline, heard)
        except UnloadableDraftError as error:
            if not in_repository and not more:
                raise
            warnings.append(str(error))
    for draft in (
        () if in_repository else drafts
    ):  # in a repository the suite is run again instead, which is less
        cases = find_unsteady(cases, draft, target, executions, qualifying.best(witnesses, cases, 2))
    answers, ignored = applicable(answers, target, [*shown, *cases])
    warnings += [
        *ignored,
        *{f"A test fails whatever the code: {c.defect}" for c in cases if CANNOT_RUN in c.defect},
    ]

    framework.listener(Stage("Trying derived inputs"))
    domain = known_domain(target, examples, cases)
    prober = Prober(executions, target, heard, [claim for case in shown for claim in case.claims])
    inputs = [] if in_repository else inputs_to_try(target, examples, cases, domain, heard)
    probes = prober.probe([*answers.results, *inputs])
    if not in_repository:
        witnesses = [qualifying.after_results(witness, probes, cases) for witness in witnesses]

    superseded: list[str] = []
    if repairs:
        framework.listener(Stage("Running the project's tests on the witnesses"))
        edited = {draft.path for draft in more if draft.original}
        witnesses, superseded = qualifying.after_project_tests(witnesses, cases, executions, baseline, edited)

    answered = answered_tests(answers, probes)
    vote = Vote(
        witnesses,
        examples,
        answered,
        cases,
        answers.verdicts,
        domain,
        policy.precision,
        policy.trust_quotes,
        repairs,
    )
    tests = _without_repeats([*examples, *answered, *map(vote.weigh, cases)])
    if in_repository:
        tests = vote.without_idle_checks(tests)
    asker = Asker(target, vote, prober, answers)
    questions = asker.questions(tests, probes)

    agreed = derived.agreed_tests(probes, tests, answers, vote)
    # Witnesses that sat no exam may all have misread the task, so their word alone makes no test.
    examined = any(test.believed for test in (*examples, *answered))
    # Nor does their shared choice, where the task allows others.
    candidates = agreed if examined and not derived.allows_several_results(target.task.description) else []
    tests += derived.pick_derived(candidates, tests, vote)
    leaders = qualifying.best(witnesses, [test.case for test in tests if test.blocking], 2)

    kills = None
    if policy.minimize:
        tests = list(dict.fromkeys(tests + derived.spread(candidates, _MUTATION_POOL)))
        if leaders and not in_repository and not more:
            framework.listener(Stage("Mutating the best witness"))
            kills = find_kills(tests, own, target, executions, leaders[0], baseline)
        asked = {question.test for question in questions if question.test}
        tests = minimize(tests, kills.by_test if kills else {}, asked, whole_tables=policy.whole_tables)

    assembler = Assembler(drafts, target, executions, baseline, superseded)
    is_plain = not (in_repository or more or target.unittest)
    suite = assembler.assemble(tests) if is_plain else assembler.confirmed(tests, leaders)
    if in_repository and not any(test.reproduces for test in suite.tests):
        open_ = {question.key: question for question in (*asker.last_resort(suite.tests), *questions)}
        questions = [*questions, *(q for q in open_.values() if q not in questions)][:MAX_QUESTIONS]

    visible = {call for test in tests for call in test.case.calls} | {q.key for q in questions}
    return Vetting(
        target=target,
        draft=own,
        suite=suite.own,
        files=suite.files,
        suite_ids=suite.ids,
        tests=suite.tests,
        questions=questions,
        witnesses=witnesses,
        held_back=derived.held_back(agreed, visible),
        best_witness=next(iter(leaders), None),
        kills=kills,
        needs_witnesses=len(vote.unrefuted) < MIN_AGREEING,
        superseded=superseded,
        warnings=warnings,
        repairs=repairs,
    )


def parse_drafts(materials: Materials, framework: Framework) -> tuple[list[Draft], list[str]]:
    """That of the task's own file comes first, even if it is empty. Then warnings of what cannot be used."""
    task, warnings = materials.task, []
    try:
        own = Draft(materials.draft, materials.draft_name, task.description)
    except InputError as error:
        if not materials.more_drafts:
            raise
        own, warnings = Draft("", materials.draft_name, ""), [f"{error} Its tests are left out."]
    more, problems = find_drafts(materials.more_drafts, own, task, materials.suite, framework, materials.base)
    return [own, *more], warnings + problems


def _setting(materials: Materials, draft: Draft, executions: Executions) -> tuple[Target, list[Case], Change]:
    """How tests reach the solution, the description's examples, and the untouched workspace."""
    framework, base = executions.framework, materials.base
    task = (
        replace(materials.task, solution=_most_changed(materials))
        if materials.in_repository
        else materials.task
    )
    found = find_examples(task.description, task.solution) if task.solution else []
    target = Target(task, materials.suite, "", {})
    if task.solution:
        target = find_target(task, materials.suite, framework.project, found, draft)
    target = replace(target, unittest=framework.name != "pytest")
    if not materials.in_repository:
        return target, example_cases(found, target), untouched(target, base.files.get(task.solution), base)
    # What a report shows may be the bug, or need a set-up that it leaves out. So it counts once a witness gives it.
    examples = [replace(case, tentative=True) for case in example_cases(found, target)]
    solution = {task.solution: framework.read(base, task.solution)} if task.solution else {}
    return target, examples, Change(UNTOUCHED, {**base.files, **solution})


def _most_changed(materials: Materials) -> str:
    """The module that a report's examples are likeliest to call, or "" if the witnesses have none in common."""
    changed = Counter(
        path for w in materials.witnesses for path, data in w.files.items() if data and path.endswith(".py")
    )
    common = [path for path, times in changed.most_common() if 2 * times > len(materials.witnesses)]
    return materials.task.solution if materials.task.solution in common else next(iter(common), "")


def _witnesses(materials: Materials, baseline: Change, executions: Executions) -> list[Witness]:
    solution = materials.task.solution
    laid = lay_over(baseline, materials.witnesses, executions.runner, solution)
    witnesses = []
    for given, change in zip(materials.witnesses, laid, strict=True):
        if materials.in_repository:
            reason = "" if given.files else "it changes no source"
        else:
            reason = "" if (change.files.get(solution) or b"").strip() else f"it gives no {solution}"
        reason = materials.unusable.get(given.name, reason)
        witnesses.append(
            Witness(change, reason, runs=False, examples_passed=0.0) if reason else Witness(change)
        )
    return witnesses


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
