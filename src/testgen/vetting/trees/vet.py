"""From drafts and witnesses to a suite, in a language that tree-sitter reads. It mirrors `vetting/vet.py`."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from testgen import roles
from testgen.frameworks.languages import language_of
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.records import NOT_BUILT
from testgen.frameworks.sides import is_mixed
from testgen.frameworks.trees.calls import examples_in, function_called
from testgen.frameworks.trees.language import TreeLanguage
from testgen.frameworks.trees.writer import NewTest
from testgen.support.errors import InputError
from testgen.support.events import Stage
from testgen.vetting.attempts.ranking import Standings, leading_weights
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.evidence import qualifying
from testgen.vetting.evidence.accounts import ReportedAnswer, ReportedExample
from testgen.vetting.evidence.qualifying import MIN_AGREEING, Witness
from testgen.vetting.evidence.runs import CANNOT_RUN
from testgen.vetting.evidence.vote import Rules, Vote
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.probes.domain import Domain
from testgen.vetting.questions.answers import NO, SKIP, YES, canonical_key, parse_answers
from testgen.vetting.questions.choosing import MAX_OPTIONS
from testgen.vetting.questions.ordering import Ordering
from testgen.vetting.questions.question import Question
from testgen.vetting.refactors import by_the_old_code
from testgen.vetting.trees import probes
from testgen.vetting.trees.cases import Drafted, after_building, outcome_of, run_draft, run_on
from testgen.vetting.trees.drafts import DraftFile, Placer, most_changed
from testgen.vetting.trees.probes import Probe, Wanted
from testgen.vetting.trees.suite import Assembler
from testgen.vetting.vet import Vetting
from testgen.workspace import Change

_DEFINED = re.compile(rb"\b(?:function\*?|func|fn|const|static|async|exports\.) *([A-Za-z_$][\w$]*) *[(<\[=]")
_PER_SPLIT = 2
"""Questions that part the witnesses in the same way mostly have one cause, and surely do if from one call."""


def vet_in_trees(materials: Materials, executions: Executions, policy: Policy) -> Vetting:
    job = _Job(materials, executions, policy)
    job.run_drafts()
    superseded = [] if materials.is_refactor else job.run_project_tests()
    examples = [] if materials.is_refactor else job.weigh_examples()
    seen = [] if materials.is_refactor else job.probe()
    answered = job.apply_answers(seen)

    cases = [each.case for each in job.drafted.values()]
    vote = job.vote(examples, answered)
    tests = list(map(by_the_old_code if materials.is_refactor else vote.weigh, cases))
    tests = job.without_repeats(examples, job.with_answers(tests, answered))
    tests = job.on_a_stub(tests)
    if materials.in_repository and not materials.is_refactor:
        tests = vote.without_idle_checks(tests)

    ballots = {each.call: {n: r for n, r in each.results.items() if n != UNTOUCHED} for each in seen}
    authors = {case: each.draft.author for case, each in job.drafted.items() if each.draft.author}
    ranking = Standings(job.witnesses, tests, job.broken, ballots, authors).ranking() if policy.ranks else []
    questions = job.questions(tests, seen, leading_weights(ranking) if ranking else vote.weights)

    job.announce("Running the suite")
    leaders = qualifying.best(job.witnesses, [test.case for test in tests if test.blocking], 2)
    assembler = Assembler(
        job.drafts, job.drafted, job.written, materials.suite, job.baseline, executions, vote.qualified
    )
    suite = assembler.confirmed(tests, leaders)
    return Vetting(
        target=Target(materials.task, materials.suite, "", {}),
        draft=Draft("", materials.draft_name, ""),
        suite=suite.own,
        files=suite.files,
        suite_ids=suite.ids,
        tests=suite.tests,
        questions=[] if materials.is_refactor else questions,
        witnesses=job.witnesses,
        held_back=[],
        kills=None,
        needs_witnesses=not materials.is_refactor and len(vote.unrefuted) < MIN_AGREEING,
        superseded=superseded,
        warnings=list(dict.fromkeys(job.warnings)),
        repairs=job.repairs,
        is_refactor=materials.is_refactor,
        probes=len(seen),
        ranking=ranking,
        examples=[ReportedExample(t.case.quote, t.case.code, t.believed, t.reason) for t in examples]
        + job.unbuilt,
        answers=job.account_for_answers(suite.tests),
        like=lambda solution, question: job.answer_like(solution, question, seen),
    )


class _Job:
    """The steps that run something. Each may disqualify witnesses, or add a warning."""

    def __init__(self, materials: Materials, executions: Executions, policy: Policy) -> None:
        self.materials, self.executions, self.policy = materials, executions, policy
        self.framework = framework = executions.framework
        if (
            not isinstance(framework, ProgramFramework)
            or "listing" in framework.lacks
            or not materials.suite.endswith(framework.suffixes)
        ):
            raise InputError(
                f"{materials.suite}: TestGen cannot vet it under {framework.name}. Name its framework "
                "with --framework, or lock tests of your own with `testgen lock --tests FILE`."
            )
        placer = Placer(materials, framework)
        self.drafts, self.warnings = placer.drafts, placer.warnings
        self.warnings += ["--minimize is for Python, so every test with evidence is kept."] * policy.minimize
        self.baseline, self.solution = Change(UNTOUCHED, materials.base.files), most_changed(materials)
        self.repairs = materials.in_repository or bool(framework.read(self.baseline, materials.task.solution))
        self.witnesses = [] if materials.is_refactor else list(map(self._witness, materials.witnesses))
        self.drafted: dict[str, Drafted] = {}
        self.written: dict[str, tuple[DraftFile, NewTest]] = {}
        self._results: dict[str, str] = {}
        self.broken: dict[str, list[str]] = {}
        self.unbuilt: list[ReportedExample] = []
        self.verdicts = parse_answers(materials.answers).verdicts
        self._examples = list(
            examples_in(self.drafts[0].language, materials.task.description, self._functions)
        )
        named = {function_called(self.drafts[0].language, call) for call, *_ in self._examples} - {""}
        first = self.drafts[0]
        self.drafts[0] = replace(
            first, source=first.writer.importing(first.source, first.path, self.solution, named)
        )

    def run_drafts(self) -> None:
        self.announce("Running the draft")
        for draft in self.drafts:
            found = run_draft(
                draft, self._solutions, self.executions, self.materials.task.description, self._functions
            )
            self.drafted |= {each.case.id: each for each in found}
        cases = [each.case for each in self.drafted.values()]
        self.warnings += [
            f"A test is left out, as {case.defect}" for case in cases if CANNOT_RUN in case.defect
        ]
        self.witnesses = [after_building(witness, cases) for witness in self.witnesses]

    def run_project_tests(self) -> list[str]:
        """Those that the task supersedes."""
        edited = {draft.path for draft in self.drafts if draft.original}
        if not (edited or self.framework.test_files()) or not qualifying.qualified(self.witnesses):
            return []
        self.announce("Running the project's tests on the witnesses")
        breakage = qualifying.find_breakage(self.witnesses, self.executions, self.baseline, edited)
        cases = [each.case for each in self.drafted.values()]
        self.witnesses, superseded = qualifying.after_project_tests(
            self.witnesses, cases, breakage, self.executions
        )
        self.broken = {name: sorted(each.tests.difference(superseded)) for name, each in breakage.items()}
        return superseded

    def weigh_examples(self) -> list[VettedTest]:
        """Which words are the result is a guess, so an example needs half of the witnesses."""
        vote, tests = self.vote([], []), []
        for call, result, quote in {call: (call, *rest) for call, *rest in self._examples}.values():
            if not (case := self._as_test(Wanted(call, result, self.drafts[0], "example", quote))):
                self.unbuilt.append(
                    ReportedExample(quote, "", False, "no test of it builds. Give witnesses, or --solution")
                )
            elif case.regression and self.repairs:
                tests.append(vote.weigh_doubtful(case))
            else:
                tests.append(vote.weigh(case))
        self.witnesses = [
            after_building(witness, [test.case for test in tests]) if not self.drafted else witness
            for witness in self.witnesses
        ]
        self.witnesses = [qualifying.after_examples(witness, tests) for witness in self.witnesses]
        return tests

    def probe(self) -> list[Probe]:
        if len(self._solutions) <= MIN_AGREEING:
            return []
        if self.framework.project.hides_services_from_probes:
            self.warnings.append(
                "No call was varied, since that might write to a service. --probe-services allows it."
            )
            return []
        self.announce("Trying varied inputs")
        found: dict[str, Probe] = {}
        solutions = self._solutions if self.repairs else self._solutions[:-1]
        for draft in self.drafts:
            calls = [
                call
                for each in self.drafted.values()
                if each.draft is draft and not each.case.defect
                for call in each.calls
            ]
            calls += [call for call, *_ in self._examples] * (draft is self.drafts[0])
            new = [call for call in dict.fromkeys(calls) if call not in found]
            found = {each.call: each for each in probes.probe(draft, new, solutions, self.executions)} | found
        return list(found.values())

    def apply_answers(self, seen: Sequence[Probe]) -> list[VettedTest]:
        """Each result that a person gave becomes a test. Any other answer is a verdict on a test of a draft."""
        by_key, tests = {canonical_key(each.call): each for each in seen}, []
        for key, answer in self.materials.answers.items():
            each = self.drafted.get(key)
            call = each.calls[0] if each and len(each.calls) == 1 else key
            probe = by_key.get(canonical_key(call))
            call, draft = (
                (probe.call, probe.draft) if probe else (call, each.draft if each else self.drafts[0])
            )
            if not each and function_called(draft.language, call) not in self._functions:
                self.warnings.append(
                    f"The answer for {key} is ignored: that is no test, nor a literal call of this task."
                )
            elif verdict := self.verdicts.get(canonical_key(key)):
                alone = (
                    case for case, other in self.drafted.items() if [*other.calls] == [call] and not each
                )
                self.verdicts |= dict.fromkeys(alone, verdict)
            elif function_called(draft.language, call):
                result = probes.result_in(answer, draft.writer, [*probe.results.values()] if probe else [])
                if result and (case := self._as_test(Wanted(call, result, draft, "answer", key))):
                    tests.append(VettedTest(case, "answered", "a person gave this result", believed=True))
        return tests

    def vote(self, examples: Sequence[VettedTest], answered: Sequence[VettedTest]) -> Vote:
        cases, rules = (
            [each.case for each in self.drafted.values()],
            Rules(self.policy.precision, self.policy.trust_quotes, self.repairs),
        )
        return Vote(self.witnesses, examples, answered, cases, self.verdicts, Domain("", []), rules)

    def with_answers(self, tests: Sequence[VettedTest], answered: Sequence[VettedTest]) -> list[VettedTest]:
        """A test of an answered call is wrong if only witnesses that get that call wrong pass it.

        One that checks just what the answer says stands in for the answer's own.
        """
        weighed, repeated = [], list[VettedTest]()
        for test in tests:
            drafted, case = self.drafted[test.case.id], test.case
            for answer in (each for each in answered if each.case.name in drafted.calls and not case.defect):
                is_alike = [*drafted.calls] == [answer.case.name] and case.ballots == answer.case.ballots
                if is_alike and _squeezed(self._results[answer.case.id]) in _squeezed(drafted.source):
                    test, repeated = replace(answer, case=case), [*repeated, answer]
                elif test.evidence != "answered" and not any(map(answer.case.ballots.get, _passing(case))):
                    test = VettedTest(
                        case, "refuted", f"an answer says otherwise of {answer.case.name}", False
                    )
            weighed.append(test)
        return [*weighed, *(answer for answer in answered if answer not in repeated)]

    def without_repeats(
        self, examples: Sequence[VettedTest], tests: Sequence[VettedTest]
    ) -> list[VettedTest]:
        """An example needs no test of its own where the draft checks it, and yields to an answer."""
        checked = {
            _tight(call)
            for test in tests
            if test.evidence == "agreed" and test.case.id in self.drafted
            for call in self.drafted[test.case.id].calls
        }
        checked |= {_tight(case.partition("::")[2]) for case in self.written if case.startswith("answer::")}
        return [*(test for test in examples if _tight(test.case.name) not in checked), *tests]

    def on_a_stub(self, tests: Sequence[VettedTest]) -> list[VettedTest]:
        """Mark the tests that pass although each function that the best witness adds does nothing."""
        best = qualifying.best(self.witnesses, [test.case for test in tests], 1)
        old = {path: self.framework.read(self.baseline, path) or b"" for each in best for path in each.files}
        code = {
            path: data for each in best for path, data in each.files.items() if data and data != old[path]
        }
        writers = {
            p: language.writer(self.framework.name)
            for p in code
            if isinstance(language := language_of(p), TreeLanguage)
        }
        if not any(
            writer.functions(code[p]).keys() - writer.functions(old[p]).keys()
            for p, writer in writers.items()
        ):
            return list(tests)
        stub = Change(
            "stub", {**best[0].files, **{p: writer.stub(old[p], code[p]) for p, writer in writers.items()}}
        )
        runs = {draft: run_on(draft, [stub], self.executions)["stub"] for draft in self.drafts if draft.tests}
        idle = {
            case
            for case, each in self.drafted.items()
            if outcome_of(each.function, runs[each.draft]).status == "passed"
        }
        return [replace(test, passes_on_stub=test.case.id in idle) for test in tests]

    def questions(
        self, tests: Sequence[VettedTest], seen: Sequence[Probe], weights: Mapping[str, float]
    ) -> list[Question]:
        """The plainest calls on which witnesses part, and the tests that no such call would settle."""
        asked, ballots, splits = (
            [],
            dict[str, Mapping[str, Hashable]](),
            defaultdict[Hashable, list[str]](list),
        )
        known = {
            *map(canonical_key, self.materials.answers),
            *(canonical_key(t.case.name) for t in tests if t.evidence == "example"),
        }
        for each in sorted(
            seen,
            key=lambda each: (
                canonical_key(each.call) not in known,
                each.call != each.origin,
                len(each.call),
            ),
        ):
            results = {name: result for name, result in each.results.items() if name in weights}
            tally = dict(Counter(sorted(results.values())).most_common(MAX_OPTIONS))
            split = frozenset(frozenset(n for n in results if results[n] == result) for result in tally)
            is_new = each.origin not in splits[split] and len(splits[split]) < _PER_SPLIT
            splits[split] += [each.origin] * is_new
            if len(tally) > 1 and is_new and canonical_key(each.call) not in known:
                before = each.results.get(UNTOUCHED)
                asked.append(
                    Question(
                        each.call,
                        None,
                        tuple(tally),
                        tuple(tally.values()),
                        "the witnesses disagree",
                        before=before,
                    )
                )
                ballots[each.call] = results
        for test in (test for test in tests if test.evidence == "unconfirmed" and not test.case.defect):
            drafted, case = self.drafted.get(test.case.id), test.case
            is_settled = drafted and len(drafted.calls) == 1 and drafted.calls[0] in ballots
            if not is_settled and (not case.regression or len(set(case.ballots.values())) > 1):
                votes = Counter(passed for name, passed in case.ballots.items() if name in weights)
                context = drafted.source if drafted else case.code
                asked.append(
                    Question(None, case.id, (YES, NO), (votes[True], votes[False]), test.reason, context)
                )
                ballots[case.id] = case.ballots
        return Ordering(tests, weights, self.materials.answers).questions(asked, ballots, [])

    def account_for_answers(self, tests: Sequence[VettedTest]) -> list[ReportedAnswer]:
        backed = [test.case for test in tests if test.blocking and test.evidence == "answered"]
        checked = {
            key for case in backed for key in (case.id, case.quote, *self.drafted.get(case.id, case).calls)
        }
        checked |= {
            key for key in self.materials.answers if self.verdicts.get(canonical_key(key)) in (NO, SKIP)
        }
        calls = {canonical_key(test.case.name): test.case.name for test in tests}
        return [
            ReportedAnswer(Question(calls.get(key, key), None, (), (), "").id, key, answer, key in checked)
            for key, answer in self.materials.answers.items()
        ]

    def answer_like(self, solution: Change, question: Question, seen: Sequence[Probe]) -> str | None:
        change, executions = self._witness(solution).change, Executions(self.framework)
        if probe := next((each for each in seen if each.call == question.call), None):
            return probes.observe(probe.draft, [probe.call], [change], executions)[probe.call].get(
                change.name
            )
        if not (each := self.drafted.get(question.test or "")):
            return None
        cases = run_draft(each.draft, [change], executions, "", ())
        outcome = next(
            (other.case.outcomes[change.name] for other in cases if other.case.id == each.case.id), None
        )
        return (
            None
            if not outcome or outcome.exception == NOT_BUILT
            else YES
            if outcome.status == "passed"
            else NO
        )

    def announce(self, title: str) -> None:
        self.framework.listener(Stage(title))

    @property
    def _solutions(self) -> list[Change]:
        return [*qualifying.worth_running(self.witnesses), self.baseline]

    @cached_property
    def _functions(self) -> set[str]:
        """Those that the project or a witness defines, or that the description shows as code."""
        assert isinstance(self.framework, ProgramFramework)
        root, suffixes = self.materials.task.workspace, self.framework.suffixes
        paths = (
            path
            for path in self.framework.files
            if path.endswith(suffixes) and not roles.is_test_side(root, path)
        )
        sources = [self.framework.read(self.baseline, path) for path in paths]
        sources += [
            data
            for each in self.materials.witnesses
            for path, data in each.files.items()
            if path.endswith(suffixes)
        ]
        names = {name.decode() for source in sources for name in _DEFINED.findall(source or b"")}
        shown = re.findall(r"(?:`|\b(?:function|func|fn|const) )(\w+) ?[(=]", self.materials.task.description)
        return names | set(shown if not self.materials.witnesses else ())

    def _witness(self, given: Change) -> Witness:
        """It has no say in the tests, wherever they lie."""
        code = {
            p: data
            for p, data in given.files.items()
            if data is not None and is_mixed(self.materials.task.workspace, p)
        }
        kept = {
            p: language_of(p).with_tests_of(data, self.framework.read(self.baseline, p) or b"")
            for p, data in code.items()
        }
        change = Change(given.name, {**self.baseline.files, **given.files, **kept})
        reason = self.materials.unusable.get(given.name, "" if given.files else "it changes no source")
        return Witness(change, reason, runs=False, examples_passed=0.0) if reason else Witness(change)

    def _as_test(self, wanted: Wanted) -> Case | None:
        if not (found := probes.as_test(wanted, self._solutions, self.executions)):
            return None
        self.written[found[0].id] = (wanted.draft, found[1])
        self._results[found[0].id] = wanted.result
        return found[0]


def _tight(call: str) -> str:
    return "".join(canonical_key(call).split())


def _squeezed(code: str) -> str:
    return re.sub(r"""[\s'"]""", "", code)


def _passing(case: Case) -> list[str]:
    return [name for name, passed in case.ballots.items() if passed]
