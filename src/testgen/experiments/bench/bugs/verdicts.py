"""One report: vet its drafts, lock, and give a verdict on the real fix and on each attempt that is no witness."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from testgen.experiments.bench.bugs.checkout import Checkout, Setup, Timed, open_checkout
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.experiments.bench.memory import Memory, cache_file
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, Run, Selection, function_of
from testgen.support.errors import InputError
from testgen.tasks.state import all_tasks
from testgen.vetting.saved import load_answers
from testgen.workspace import Change
from testgen.workspace.diffs import DoesNotApplyError

FIX, BASE = "fix", "base"
"""Solutions go by these names, and by an attempt's number."""
QUESTIONS = 3
_NO_WARNINGS = ("--probe-budget", "0")
"""Comparing with the old code only warns here, so it is left to the one verdict that is timed."""

Failures = dict[str, list[str]]
"""For each draft test, the solutions that it rejects."""


@dataclass(frozen=True)
class Judgement:
    """What one set of tests made of a report."""

    reproduces: bool
    rejected: list[str]


@dataclass(frozen=True)
class ReportResult:
    id: str
    release: str
    right: list[str]
    wrong: list[str]
    rows: dict[str, Judgement] = field(default_factory=dict)
    error: str = ""
    """Why it did not run to a verdict."""
    broken_by_fix: list[str] = field(default_factory=list)
    """Old tests that the real fix breaks and that vetting did not supersede. No row counts them."""
    findings: dict[str, list[str]] = field(default_factory=dict)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    peak_mb: float = 0.0
    answers: dict[str, str] = field(default_factory=dict)
    """What the real fix gave, by question."""


def judge_report(job: tuple[BugReport, Setup]) -> ReportResult:
    report, setup = job
    right = [str(number) for number in report.judged if report.attempts[number].correct]
    wrong = [str(number) for number in report.judged if not report.attempts[number].correct]
    with open_checkout(report.release, setup) as checkout:
        drafts = draft_failures(report, checkout, setup.fresh)
        vet = checkout.testgen("vet", *vet_arguments(report, checkout, report.witnesses))
        with checkout.forgetting():
            steps = again = _lock_and_verify(report, checkout, vet)
        if not any(step.error for step in steps.values()) and vet.document["questions"]:
            fix = checkout.save("fix.diff", report.fix)
            answered = checkout.testgen("answer", "--like", fix, "--limit", str(QUESTIONS))
            verdicts = {name: steps[name] for name in _judged(report)}
            # An answer does nothing for a solution that breaks an old test, and a verdict costs most here.
            settled = {name: steps[name] for name in _regressing(verdicts)}
            again = _lock_and_verify(report, checkout, answered, settled)
        said = next((load_answers(state).answers for state in all_tasks(checkout.root)), {})
    errors = (f"{name}: {step.error}" for name, step in (*steps.items(), *again.items()) if step.error)
    if error := next(errors, ""):
        return ReportResult(report.id, report.release, right, wrong, error=error)

    verdicts = {name: steps[name] for name in _judged(report)}
    regressing = _regressing(verdicts)
    rows = {
        name: Judgement(
            any(BASE in failed for failed in kept),
            [solution for solution in verdicts if solution in regressing or any(solution in f for f in kept)],
        )
        for name, kept in _baselines(drafts, [str(number) for number in report.witnesses]).items()
    }
    seconds = {name: [steps[name].seconds] for name in ("vet", "lock")}
    return ReportResult(
        report.id,
        report.release,
        right,
        wrong,
        rows | {"vetted": _judgement(report, steps), "answered": _judgement(report, again)},
        broken_by_fix=sorted(_regressions(steps[FIX])),
        findings={name: sorted(_kinds(step)) for name, step in verdicts.items()},
        seconds=seconds | {"verify": [steps[FIX].seconds]},
        peak_mb=max(step.peak_mb for step in (*steps.values(), *again.values())),
        answers=said,
    )


@dataclass
class Judge:
    """Gives verdicts on one report's solutions, with one suite after another."""

    report: BugReport
    checkout: Checkout
    _settled: dict[str, Timed] = field(default_factory=dict)

    def by_the_suite(self, vet: Timed) -> dict[str, bool]:
        """Whether the suite that `vet` wrote rejects each solution, of those that break no old test."""
        with self.checkout.forgetting():
            steps = _lock_and_verify(self.report, self.checkout, vet, self._settled)
        if error := next((f"{name}: {step.error}" for name, step in steps.items() if step.error), ""):
            raise InputError(error)
        verdicts = {name: steps[name] for name in _judged(self.report)}
        self._settled = {name: steps[name] for name in _regressing(verdicts)}
        rejected = _judgement(self.report, steps).rejected
        return {name: name in rejected for name in verdicts if name not in self._settled}


def vet_arguments(report: BugReport, checkout: Checkout, witnesses: Iterable[int]) -> list[str]:
    arguments = [checkout.save("report.md", report.report)]
    for number, draft in enumerate(report.drafts):
        arguments += ["--tests", checkout.save(f"drafts/draft{number}.diff", draft.diff)]
    for number in witnesses:
        arguments += ["--witness", checkout.save(f"witnesses/{number}.diff", report.attempts[number].diff)]
    return arguments


def _lock_and_verify(
    report: BugReport, checkout: Checkout, vet: Timed, settled: Mapping[str, Timed] | None = None
) -> dict[str, Timed]:
    """The commands' answers, by command or by solution. It stops at the first error."""
    steps, is_timed = {"vet": vet}, settled is None
    if not vet.error:
        steps["lock"] = checkout.testgen("lock", *([] if vet.document["reproduces"] else ["--force"]))
    verdicts: dict[str, Timed] = {}
    for name, diff in _judged(report).items():
        if any(step.error for step in steps.values()):
            break
        change = checkout.change(diff)
        if settled and name in settled:
            verdicts[change.digest] = settled[name]
        elif change.digest not in verdicts:
            with checkout.edited(change):
                verdicts[change.digest] = checkout.testgen(
                    "verify", *(() if is_timed and name == FIX else _NO_WARNINGS)
                )
        steps[name] = verdicts[change.digest]
    return steps


def _judgement(report: BugReport, steps: Mapping[str, Timed]) -> Judgement:
    verdicts = {name: steps[name] for name in _judged(report)}
    regressing = _regressing(verdicts)
    rejected = [
        name for name, step in verdicts.items() if name in regressing or _kinds(step) - {"regression"}
    ]
    return Judgement(bool(steps["vet"].document["reproduces"]), rejected)


def _regressing(verdicts: Mapping[str, Timed]) -> list[str]:
    return [name for name, step in verdicts.items() if _regressions(step) - _regressions(verdicts[FIX])]


def _kinds(verdict: Timed) -> set[str]:
    return {finding["kind"] for finding in verdict.document["findings"]}


def _judged(report: BugReport) -> dict[str, str]:
    return {FIX: report.fix} | {str(number): report.attempts[number].diff for number in report.judged}


def _regressions(verdict: Timed) -> set[str]:
    findings = verdict.document["findings"]
    return {
        function_of(test)
        for finding in findings
        if finding["kind"] == "regression"
        for test in finding["tests"]
    }


def _baselines(drafts: Failures, witnesses: list[str]) -> dict[str, list[list[str]]]:
    """The draft tests that each simple rule keeps."""
    failing_first = [
        (failed, len(set(witnesses) - set(failed))) for failed in drafts.values() if BASE in failed
    ]
    return {
        "project_tests": [],
        "as_written": list(drafts.values()),
        "four_fifths": [failed for failed, passing in failing_first if passing >= 0.8 * len(witnesses)],
        "two_witnesses": [failed for failed, passing in failing_first if passing >= 2],
        "ceiling": [failed for failed in drafts.values() if FIX not in failed],
    }


def draft_failures(report: BugReport, checkout: Checkout, fresh: bool) -> Failures:
    """Each draft as it is, on every solution. It depends on no rule of TestGen's, so it outlives changes to them."""
    with Memory(cache_file("drafts", report, checkout.flags)) as memory:
        if fresh or memory.get("failures") is None:
            diffs = {BASE: "", FIX: report.fix} | {str(n): a.diff for n, a in enumerate(report.attempts)}
            solutions = {name: checkout.change(diff) for name, diff in diffs.items()}
            failures: Failures = {}
            with checkout.framework() as framework:
                for number, draft in enumerate(report.drafts):
                    try:
                        found = _run_draft(framework, checkout.change(draft.diff), solutions)
                    except DoesNotApplyError:
                        continue
                    failures |= {f"{number}:{test}": failed for test, failed in found.items()}
            memory.put("failures", failures)
        kept: Failures = memory.get("failures")
    return kept


def _run_draft(framework: Framework, draft: Change, solutions: Mapping[str, Change]) -> Failures:
    """A test that is new or changed rejects a solution if it fails, or if its file does not load."""
    tests: list[str] = []
    for path, source in draft.files.items():
        old = framework.list_tests(path, framework.read(Change(BASE), path) or b"")
        tests += [
            test for test, body in framework.list_tests(path, source or b"").items() if old.get(test) != body
        ]
    if not tests:
        return {"no test": list(solutions)}
    files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
    selection = Selection(files, tests, PATIENCE * framework.test_timeout, exact=True)
    distinct = {change.digest: change.with_files(draft.files) for change in solutions.values()}
    runs = dict(zip(distinct, framework.run(list(distinct.values()), selection), strict=True))
    return {test: [name for name, c in solutions.items() if _fails(test, runs[c.digest])] for test in tests}


def _fails(test: str, run: Run) -> bool:
    statuses = [outcome.status for name, outcome in run.outcomes.items() if function_of(name) == test]
    return any(status in FAILURES for status in statuses) if statuses else bool(run.collection_error)
