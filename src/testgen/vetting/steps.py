"""The steps of vetting that run something. `vet.py` calls them in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target, find_target
from testgen.frameworks.records import file_of
from testgen.support.errors import InputError
from testgen.support.events import Stage
from testgen.tasks.examples import sure_and_doubtful, unread_examples
from testgen.vetting.base import UNTOUCHED, untouched
from testgen.vetting.drafts import find_drafts
from testgen.vetting.evidence import derived, qualifying
from testgen.vetting.evidence.answered import applicable
from testgen.vetting.evidence.examples import corrections, example_cases, weigh_example
from testgen.vetting.evidence.loading import after_imports
from testgen.vetting.evidence.qualifying import Witness
from testgen.vetting.evidence.readings import find_unreturned
from testgen.vetting.evidence.runs import (
    CANNOT_RUN,
    UnloadableDraftError,
    run_ahead,
    run_checks,
    run_draft,
)
from testgen.vetting.evidence.steadiness import find_unsteady, find_unsteady_examples
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.probes.answering import add_answers, is_probe
from testgen.vetting.probes.domain import Domain
from testgen.vetting.probes.of_tests import Seeds, VariedTest, has_set_up, probe_tests
from testgen.vetting.probes.prober import Probe, Prober, inputs_to_try, known_domain
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.questions.question import Question
from testgen.vetting.suite.assemble import Assembler, Suite
from testgen.vetting.suite.minimize import Kills, find_kills, minimize
from testgen.vetting.witnesses import lay_over
from testgen.workspace import Change

_MUTATION_POOL = 40
_NO_SERVICES = (
    "Probes were kept from the tests' services, so code that needs those prompts no question. "
    "--probe-services allows it, if they may write there."
)
_NEEDS_PYTEST = "{} uses pytest, but this project's tests run under {}. If not, give --framework pytest."


class Steps:
    """Each may disqualify witnesses, or add a warning."""

    def __init__(self, materials: Materials, executions: Executions, policy: Policy) -> None:
        self.executions, self.policy, self.in_repository = executions, policy, materials.in_repository
        self.drafts, self.warnings = parse_drafts(materials, executions.framework)
        self.target, self._sure, self._doubtful, self.baseline = _setting(
            materials, self.drafts[0], executions.framework
        )
        self.witnesses = _witnesses(materials, self.baseline, executions)
        self._of_probes = {key: said for key, said in materials.answers.items() if is_probe(key)}
        self.answers = parse_answers({k: said for k, said in materials.answers.items() if not is_probe(k)})
        self.broken: dict[str, list[str]] = {}
        """The project's tests that each witness breaks, and the task does not supersede."""
        self.repairs = self.in_repository or bool(self.baseline.files.get(self.target.task.solution))

    @property
    def _is_one_file(self) -> bool:
        return not self.in_repository and len(self.drafts) == 1

    @property
    def unread(self) -> list[str]:
        quotes = [case.quote for case in (*self._sure, *self._doubtful)]
        return unread_examples(self.target.task.description, self.target.task.solution, quotes)

    def qualify_witnesses(self) -> tuple[list[VettedTest], list[Case]]:
        """The examples that witnesses must pass, and those that need the witnesses behind them."""
        self._announce("Examining the witnesses")
        usable = qualifying.qualified(self.witnesses)
        shown = [*self._sure, *self._doubtful]
        if self._is_one_file:
            run_ahead(shown, self.drafts[0], self.target, self.executions, usable)
        cases = run_checks(shown, self.target, self.executions, [self.baseline, *usable])
        cases = find_unsteady_examples(cases, self.target, self.executions, usable)
        cases = find_unreturned(cases, self.target, self.executions, [] if self.in_repository else usable)
        sure, doubtful = cases[: len(self._sure)], cases[len(self._sure) :]
        sure += [] if self.in_repository else corrections(doubtful)
        examples = [weigh_example(case, sure, self.answers, usable) for case in sure]
        self.witnesses = [qualifying.after_examples(witness, examples) for witness in self.witnesses]
        return examples, [case for case in doubtful if case not in sure]

    def run_drafts(self, drafts: Sequence[Draft] = ()) -> list[Case]:
        self._announce("Running the draft")
        heard, cases = qualifying.worth_running(self.witnesses), []
        for draft in drafts or self.drafts:
            if self.target.unittest and draft.uses_pytest:
                self.warnings.append(_NEEDS_PYTEST.format(draft.name, self.executions.framework.name))
            try:
                found = run_draft(draft, self.target, self.executions, self.baseline, heard)
            except UnloadableDraftError as error:
                if self._is_one_file:
                    raise
                self.warnings.append(str(error))
                continue
            # In a repository the finished suite is run again instead, which costs less.
            repeaters = [] if self.in_repository else qualifying.best(self.witnesses, found, 2)
            cases += find_unsteady(found, draft, self.target, self.executions, repeaters)
        self.warnings += [
            f"A test is left out, as {case.defect}" for case in cases if CANNOT_RUN in case.defect
        ]
        return cases

    def try_inputs(
        self, examples: Sequence[VettedTest], cases: Sequence[Case]
    ) -> tuple[Prober, dict[str, Probe], Domain]:
        """Known calls and variations of them. A repository's code is too slow, and too little known, to vary."""
        self._announce("Trying derived inputs")
        shown, drafted = [test.case for test in examples], [case for case in cases if case.draft]
        self.answers, ignored = applicable(self.answers, self.target, [*shown, *cases])
        self.warnings += ignored
        heard, domain = qualifying.worth_running(self.witnesses), known_domain(self.target, examples, drafted)
        prober = Prober(
            self.executions, self.target, heard, [claim for case in shown for claim in case.claims]
        )
        if self.in_repository or self.executions.framework.project.hides_services_from_probes:
            return prober, prober.probe(self.answers.results), domain
        probes = prober.probe(
            [*self.answers.results, *inputs_to_try(self.target, examples, drafted, domain, heard)]
        )
        self.witnesses = [qualifying.after_results(witness, probes, drafted) for witness in self.witnesses]
        return prober, probes, domain

    def run_project_tests(self, cases: Sequence[Case]) -> list[str]:
        """Those that the task supersedes. A solution in a new file can break none."""
        framework, edited = self.executions.framework, {draft.path for draft in self.drafts if draft.original}
        edited |= set(map(file_of, self._of_probes)).intersection(
            framework.test_files(also=[*map(file_of, self._of_probes)])
        )
        is_project = self.in_repository or edited or framework.project.test_command
        if not self.repairs or not (is_project or framework.test_files()):
            return []
        self._announce("Running the project's tests on the witnesses")
        breakage = qualifying.find_breakage(self.witnesses, self.executions, self.baseline, edited)
        suspects = [name for name, broken in breakage.items() if broken.unreached]
        loaded = after_imports(self.witnesses, cases, suspects, self.target, self.executions, self.baseline)
        self.witnesses, superseded = qualifying.after_project_tests(loaded, cases, breakage, self.executions)
        self.broken = {name: sorted(each.tests.difference(superseded)) for name, each in breakage.items()}
        return superseded

    def vary_tests(self, cases: Sequence[Case]) -> tuple[Seeds, list[VariedTest], list[Case]]:
        """Probes of the tests, and the cases with those that answers about them make."""
        seeds = Seeds(self.drafts, self.target, self.executions, self.baseline)
        project, heard = self.executions.framework.project, qualifying.worth_running(self.witnesses)
        # `try_inputs` has varied the literal calls of one file's functions, at far less cost.
        has_calls = not self.in_repository and any(case.claims for case in cases)
        chosen = [case for case in cases if not has_calls or has_set_up(case)]
        varied = []
        if heard and (chosen or self.in_repository):
            self._announce("Varying the tests")
            varied = probe_tests(seeds, chosen, heard, widely=self.repairs and not has_calls)
        if heard and project.hides_services_from_probes:
            self.warnings.append(_NO_SERVICES)
        answered = add_answers(self._of_probes, seeds, varied)
        self.answers.update(answered.understood)
        self.warnings += answered.warnings
        self.drafts, new = answered.drafts, [draft for draft in answered.drafts if draft not in self.drafts]
        again = map(answered.checked, self.run_drafts(new) if new else ())
        return seeds, varied, [*(case for case in cases if case.draft in self.drafts), *again]

    def minimize(
        self,
        tests: list[VettedTest],
        candidates: Sequence[VettedTest],
        questions: Sequence[Question],
        leaders: Sequence[Change],
    ) -> tuple[list[VettedTest], Kills | None]:
        tests, kills = list(dict.fromkeys(tests + derived.spread(candidates, _MUTATION_POOL))), None
        if leaders and self._is_one_file:
            self._announce("Mutating the best witness")
            kills = find_kills(tests, self.drafts[0], self.target, self.executions, leaders[0], self.baseline)
        asked = {question.test for question in questions if question.test}
        return minimize(
            tests, kills.by_test if kills else {}, asked, whole_tables=self.policy.whole_tables
        ), kills

    def assemble(
        self, tests: Sequence[VettedTest], leaders: Sequence[Change], superseded: Sequence[str]
    ) -> Suite:
        assembler = Assembler(self.drafts, self.target, self.executions, self.baseline, superseded)
        if self._is_one_file and not self.target.unittest:
            return assembler.assemble(tests)
        self._announce("Running the suite")
        return assembler.confirmed(tests, leaders)

    def _announce(self, title: str) -> None:
        self.executions.framework.listener(Stage(title))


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


def _setting(
    materials: Materials, draft: Draft, framework: Framework
) -> tuple[Target, list[Case], list[Case], Change]:
    """How tests reach the solution, the description's sure and doubtful examples, and the untouched workspace."""
    task, base = materials.task, materials.base
    if materials.in_repository:
        task = replace(task, solution=_most_changed(materials))
    if not task.solution:
        return (
            Target(task, materials.suite, "", {}, unittest=framework.name != "pytest"),
            [],
            [],
            Change(UNTOUCHED, base.files),
        )
    sure, doubtful = sure_and_doubtful(task.description, task.solution)
    target = find_target(task, materials.suite, framework.project, [*sure, *doubtful], draft)
    target = replace(target, unittest=framework.name != "pytest")
    cases, original = example_cases([*sure, *doubtful], target), framework.read(base, task.solution)
    if materials.in_repository:  # what a report shows may be the bug, or need a set-up that it leaves out
        return target, [], cases, Change(UNTOUCHED, {**base.files, task.solution: original})
    count = len(example_cases(sure, target))
    return target, cases[:count], cases[count:], untouched(target, base.files.get(task.solution), base)


def _most_changed(materials: Materials) -> str:
    """The module that a report's examples are likeliest to call, or "" if the witnesses have none in common."""
    changed = Counter(
        path for w in materials.witnesses for path, data in w.files.items() if data and path.endswith(".py")
    )
    common = [path for path, times in changed.most_common() if 2 * times > len(materials.witnesses)]
    return materials.task.solution if materials.task.solution in common else next(iter(common), "")


def _witnesses(materials: Materials, baseline: Change, executions: Executions) -> list[Witness]:
    solution = materials.task.solution
    laid = lay_over(baseline, materials.witnesses, executions.framework, solution)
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
