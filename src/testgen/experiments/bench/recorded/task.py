"""One recorded task, from its samples to the score of every suite."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.experiments.bench.lab import Lab, open_lab
from testgen.experiments.bench.memory import Memory, cache_file
from testgen.experiments.bench.recorded.checks import SuiteRunner
from testgen.experiments.bench.recorded.data import Recording
from testgen.experiments.bench.recorded.drafts import Matrix, codet_tests, write_draft
from testgen.experiments.bench.recorded.records import (
    Asked,
    FalseAlarm,
    RecordedSuiteResult,
    RecordedTaskResult,
)
from testgen.experiments.bench.recorded.targets import Targets, find_targets, normalised
from testgen.experiments.bench.recorded.variants import BenchVariant
from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.records import FAILURES, Outcome
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.questions.answers import NO, SKIP, YES
from testgen.vetting.questions.question import Question
from testgen.vetting.vet import Vetting, vet_draft
from testgen.workspace import Change

TEST_SECONDS = 1.0
QUESTIONS = (0, 1, 3)


@dataclass(frozen=True)
class Oracle:
    """The reference in the place of a person: it answers questions, and shows which tests are false alarms."""

    reference: Change
    draft: str
    executions: Executions
    """Its own, so that vetting's never hold what the reference gives."""

    def answer(self, question: Question, vetting: Vetting) -> str:
        """Where the reference raises or hangs, the input is taken to be outside the task."""
        if question.call:
            preamble, limit = vetting.target.preamble(), self.executions.runner.test_timeout
            observed = self.executions.observe(
                [question.call], [self.reference], preamble=preamble, timeout=limit
            )
            seen = observed[question.call][self.reference.name]
            return seen.text if seen.kind == "value" else SKIP
        case = next(test.case for test in vetting.tests if test.case.id == question.test)
        outcome = self._outcomes([case], vetting)[case]
        if outcome.status == "passed":
            return YES
        return NO if outcome.exception in ("AssertionError", "Failed") else SKIP

    def false_alarms(self, vetting: Vetting) -> tuple[FalseAlarm, ...]:
        outcomes = self._outcomes([test.case for test in vetting.blocking], vetting)
        return tuple(
            FalseAlarm(t.case.id, t.evidence, t.reason, tuple(map(str, t.case.claims)), o.message or o.status)
            for t in vetting.blocking
            if (o := outcomes[t.case]).status in FAILURES
        )

    def _outcomes(self, cases: Sequence[Case], vetting: Vetting) -> dict[Case, Outcome]:
        path, name = vetting.target.suite, self.reference.name
        own = [case for case in cases if case.origin != "draft"]
        checked = run_checks(own, vetting.target, self.executions, [self.reference])
        outcomes = {case: run.outcomes[name] for case, run in zip(own, checked, strict=True)}
        if nodes := {case: f"{path}::{case.name}" for case in cases if case.origin == "draft"}:
            runs = self.executions.run(
                [path], [self.reference], sources={path: self.draft}, select=[*nodes.values()]
            )
            unloaded = Outcome("error", "ImportError", runs[name].collection_error)
            outcomes |= {case: runs[name].outcomes.get(node, unloaded) for case, node in nodes.items()}
        return outcomes


@dataclass(frozen=True)
class RecordedJob:
    """All that a worker needs."""

    recording: Recording
    variant: BenchVariant
    sandbox: str
    fresh: bool = False

    def cache(self, kind: str, *key: object) -> Path:
        path = cache_file(kind, self.recording.key.reference, self.sandbox, TEST_SECONDS, *key)
        if self.fresh:
            path.unlink(missing_ok=True)
        return path


def bench_task(job: RecordedJob) -> RecordedTaskResult:
    recording, variant = job.recording, job.variant
    entry = replace(recording.entry, description=variant.description(recording), key=None)
    asserts, function = variant.asserts(recording), str(entry.entry_point)
    draft = write_draft(asserts, entry.description, function, quoting=variant.quoting)
    with ExitStack() as stack:
        lab = stack.enter_context(open_lab(entry, sandbox=job.sandbox, test_timeout=TEST_SECONDS, workers=1))
        memory = stack.enter_context(Memory(job.cache("outcomes")))
        executions = Executions(lab.framework, job.cache("vetting", variant))
        oracle_executions = Executions(lab.framework, job.cache("answers", variant))
        stack.callback(executions.save)
        stack.callback(oracle_executions.save)

        targets = find_targets(recording, lab, memory)
        oracle = Oracle(lab.solution(targets.reference), draft, oracle_executions)
        trial = _Trial(lab, executions, targets, SuiteRunner(lab, memory, targets.reference), oracle)
        sources = variant.witness_sources(recording)
        witnesses = [lab.solution(source, f"sample_{number}") for number, source in enumerate(sources)]
        materials = Materials(lab.task, lab.suite, draft, witnesses=witnesses)

        suites = dict(trial.baselines(Matrix(lab, memory, draft, len(asserts)), sources))
        if variant.quoting:
            suites["quotes_not_blocking"] = trial.score(
                vet_draft(materials, executions, Policy(trust_quotes=False))
            )
        vettings, asked = trial.interview(materials, Policy(minimize=variant.minimize))
        suites |= {f"vetted_{count}": trial.score(vettings[min(count, len(asked))]) for count in QUESTIONS}
    return RecordedTaskResult(
        task=entry.id,
        entry_point=function,
        drafted=len(asserts),
        has_example_test=bool(recording.example_test.strip()),
        subtle=tuple(targets.subtle),
        correct=tuple(targets.correct),
        asked=tuple(asked),
        suites=suites,
    )


@dataclass(frozen=True)
class _Trial:
    lab: Lab
    executions: Executions
    targets: Targets
    suites: SuiteRunner
    oracle: Oracle

    def baselines(
        self, matrix: Matrix, witnesses: tuple[str, ...]
    ) -> Iterator[tuple[str, RecordedSuiteResult]]:
        loadable = [source for witness in witnesses if (source := normalised(witness))]
        passed = matrix.passed([*self.targets.sources, *loadable])

        def failing(tests: frozenset[int]) -> set[str]:
            return {source for source in self.targets.sources if not tests <= passed[source]}

        yield "as_written", self.targets.score(failing(frozenset(range(matrix.count))), matrix.count)
        examples = vet_draft(Materials(self.lab.task, self.lab.suite), self.executions, Policy())
        yield "examples_only", self.score(examples)
        kept = codet_tests(passed[source] for source in loadable)
        yield "codet", self.targets.score(failing(kept), len(kept))
        unfit = self.suites.rejected(examples.suite, list(passed))
        kept = codet_tests(passed[source] for source in loadable if source not in unfit)
        yield "codet_examples", self.targets.score(failing(kept) | unfit, len(kept) + len(examples.blocking))

    def interview(self, materials: Materials, policy: Policy) -> tuple[list[Vetting], list[Asked]]:
        """Vet, then answer the top question and vet again, as a person at a terminal would."""
        vettings = [vet_draft(materials, self.executions, policy)]
        asked: list[Asked] = []
        while len(asked) < max(QUESTIONS) and vettings[-1].questions:
            top = vettings[-1].questions[0]
            asked.append(
                Asked(top.key, top.options, top.votes, top.why, self.oracle.answer(top, vettings[-1]))
            )
            answers = {each.question: each.answer for each in asked}
            vettings.append(vet_draft(replace(materials, answers=answers), self.executions, policy))
        return vettings, asked

    def score(self, vetting: Vetting) -> RecordedSuiteResult:
        result = self.targets.score(
            self.suites.rejected(vetting.suite, self.targets.sources), len(vetting.blocking)
        )
        return replace(
            result,
            evidence=dict(Counter(test.evidence for test in vetting.blocking)),
            qualified_witnesses=sum(not witness.disqualified for witness in vetting.witnesses),
            false_alarms=() if result.accepts_reference else self.oracle.false_alarms(vetting),
        )
