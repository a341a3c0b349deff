"""The exam for witnesses: the description's examples, and the project's related tests."""

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.records import Run
from testgen.support.calls import RAISES
from testgen.tasks.markup import parse_python
from testgen.vetting.base import related_tests
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.evidence.vote import Jury, WitnessResult
from testgen.vetting.evidence.weighing import by_verdict
from testgen.vetting.executions import Executions
from testgen.vetting.probes.prober import Probe
from testgen.vetting.questions.answers import Answers
from testgen.workspace import Change

# It takes this many different witnesses, all of them passing this many other examples, to outweigh one.
_OVERRULING_WITNESSES = 3
_OVERRULING_EXAMPLES = 2
_OVERRULING_SHARE = 0.8
_DOUBT_PER_FAILURE = 0.03
_DOUBT_PER_WRONG_ANSWER = 0.1
_FREE_FAILURES = 2


@dataclass(frozen=True)
class Exam:
    examples: list[VettedTest]
    witnesses: list[WitnessResult]
    superseded: list[str]
    """Project tests that pass now and fail on every witness: the task probably changes that behaviour."""

    def doubt(self, contradicted: Collection[str]) -> float:
        """How many of the qualified witnesses may have passed by luck, judging by how many failed.

        Without an example, the answers that `contradicted` some are the only exam, and a far weaker one.
        """
        if not any(test.believed for test in self.examples):
            return _DOUBT_PER_WRONG_ANSWER * max(0, len(contradicted) - _FREE_FAILURES) + self._luck
        return self._luck

    @property
    def _luck(self) -> float:
        failed = [witness for witness in self.witnesses if witness.disqualified]
        results = {claim.result for test in self.examples if test.believed for claim in test.case.claims}
        if results in ({"True"}, {"False"}):  # a coin toss passes this exam as often as it fails it
            return max(0, sum(witness.runs for witness in failed) - 1)
        return _DOUBT_PER_FAILURE * max(0, len(failed) - _FREE_FAILURES)


def examine(
    examples: Sequence[Case],
    answers: Answers,
    target: Target,
    executions: Executions,
    baseline: Change,
    witnesses: Sequence[Change],
) -> Exam:
    unusable = {w.name: reason for w in witnesses if (reason := _why_unusable(w, target))}
    usable = [witness for witness in witnesses if witness.name not in unusable]
    cases = run_checks(examples, target, executions, [baseline, *usable])
    tests = [_weigh(case, cases, answers, usable) for case in cases]
    exam = [test.case for test in tests if test.believed]
    results = {witness.name: _marks(witness.name, exam) for witness in usable}
    passing = [witness for witness in usable if not results[witness.name].disqualified]
    broken = _broken_tests(target, executions, baseline, passing)
    superseded = sorted(set.intersection(*broken.values())) if len(broken) > 1 else []
    for name, nodes in broken.items():
        if own := sorted(nodes - set(superseded)):
            results[name] = replace(results[name], disqualified=f"it breaks {own[0]}")
    results |= {name: WitnessResult(name, 0.0, reason, runs=False) for name, reason in unusable.items()}
    return Exam(tests, [results[witness.name] for witness in witnesses], superseded)


def _why_unusable(witness: Change, target: Target) -> str:
    content = witness.files.get(target.task.solution)
    if not (content or b"").strip():
        return f"it gives no {target.task.solution}"
    return ""


def _weigh(case: Case, cases: Sequence[Case], answers: Answers, witnesses: Sequence[Change]) -> VettedTest:
    """An example is believed unless a person, or overwhelming evidence, says otherwise."""
    if verdict := by_verdict(case, answers.verdicts):
        return verdict
    if answered := [claim for claim in case.claims if claim.call in answers.results]:
        if not all(claim.accepts(answers.results[claim.call]) for claim in answered):
            return VettedTest(case, "refuted", "a person gave another result", believed=False)
    elif not any(case.ballots.values()):
        return _weigh_unreproduced(case, cases, witnesses)
    return VettedTest(case, "example", "the description gives this result", believed=True)


def _weigh_unreproduced(case: Case, cases: Sequence[Case], witnesses: Sequence[Change]) -> VettedTest:
    others = [other for other in cases if any(other.ballots.values())]
    able = [w for w in witnesses if all(other.ballots.get(w.name) for other in others) and _ran(case, w.name)]
    reason = "the description shows it, but no witness reproduces it"
    overruled = (
        len(others) >= _OVERRULING_EXAMPLES
        and len({_shape(witness) for witness in able}) >= _OVERRULING_WITNESSES
        and len(able) >= _OVERRULING_SHARE * len(witnesses)
        and len({case.outcomes[witness.name].message for witness in able}) == 1
    )
    if case.tentative or overruled:
        return VettedTest(case, "unconfirmed", reason, believed=False, disputed=bool(able))
    return VettedTest(
        case, "example", "the description gives this result", believed=True, disputed=len(able) > 1
    )


def _ran(case: Case, name: str) -> bool:
    outcome = case.outcomes[name]
    return outcome.status == "failed" and outcome.exception not in ("ImportError", "SyntaxError", "NameError")


def _shape(witness: Change) -> tuple[str, ...]:
    """Equal for witnesses that differ only in layout and comments."""
    texts = [(content or b"").decode(errors="replace") for content in witness.files.values()]
    return tuple(ast.dump(tree) if (tree := parse_python(text)) else text for text in texts)


def _marks(name: str, exam: Sequence[Case]) -> WitnessResult:
    failed = [case for case in exam if not case.ballots.get(name)]
    if not failed:
        return WitnessResult(name, 1.0, examined=bool(exam))
    outcome, what = failed[0].outcomes[name], str(next(iter(failed[0].claims), "an example"))
    how = {"timeout": "it hangs on", "crashed": "it crashes on"}.get(outcome.status, "it fails")
    cause = f" ({outcome.exception})" if outcome.exception not in ("", "AssertionError", "Failed") else ""
    runs = all(_ran(case, name) for case in failed)
    return WitnessResult(name, 1 - len(failed) / len(exam), f"{how} {what}{cause}", runs)


def _broken_tests(
    target: Target, executions: Executions, baseline: Change, witnesses: Sequence[Change]
) -> dict[str, set[str]]:
    """For each witness, the project's tests that pass without it and fail with it."""
    paths = related_tests(target, baseline) if witnesses else []
    if not paths:
        return {}
    runs = executions.run(paths, [baseline, *witnesses])
    passing = [_passed(runs[solution.name]) for solution in (baseline, *witnesses)]
    return {witness.name: passing[0] - passed for witness, passed in zip(witnesses, passing[1:], strict=True)}


def _passed(run: Run) -> set[str]:
    return {node for node, outcome in run.outcomes.items() if outcome.status == "passed"}


# Where few qualify, the runners-up still show which inputs are hard. They prompt questions, and never vote.
ENOUGH_QUALIFIED = 8
MAX_RUNNERS_UP = 16
RUNNER_UP_WEIGHT = 0.1
CONTRADICTED_WEIGHT = 0.2
_FEWEST_TO_TELL = 3


@dataclass(frozen=True)
class Panel:
    solutions: Sequence[Change]
    results: Sequence[WitnessResult]

    @property
    def qualified(self) -> list[Change]:
        return [s for s, result in zip(self.solutions, self.results, strict=True) if not result.disqualified]

    @property
    def heard(self) -> list[Change]:
        """Those that are worth running anything more on."""
        names = {result.name for result in self._runners_up()}
        return self.qualified + [solution for solution in self.solutions if solution.name in names]

    def best(self, cases: Sequence[Case], count: int) -> list[Change]:
        """The qualified witnesses that pass the most cases."""
        ballots = [case.ballots for case in cases]
        return sorted(self.qualified, key=lambda s: -sum(passed.get(s.name, True) for passed in ballots))[
            :count
        ]

    def without_duds(self, probes: Mapping[str, Probe], cases: Sequence[Case]) -> "Panel":
        """With no example to fail, a witness that does not load, or does nothing, would qualify."""
        return Panel(self.solutions, [_checked(result, probes, cases) for result in self.results])

    def weights(self, jury: Jury) -> dict[str, float]:
        """How much it matters, for a question, to tell each witness from the others."""
        weights = dict.fromkeys(jury.qualified, 1.0)
        if not jury.agrees(len(jury.unrefuted), 0, drafted=True):
            weights |= {r.name: RUNNER_UP_WEIGHT * (r.examples_passed + 0.1) for r in self._runners_up()}
        for ruling in jury.rulings:
            weights |= {
                name: weights[name] * CONTRADICTED_WEIGHT for name in weights if name in ruling.contradicted
            }
        return weights

    def _runners_up(self) -> list[WitnessResult]:
        if len(self.qualified) >= ENOUGH_QUALIFIED:
            return []
        failed = [result for result in self.results if result.disqualified and result.runs]
        return sorted(failed, key=lambda result: -result.examples_passed)[:MAX_RUNNERS_UP]


def _checked(result: WitnessResult, probes: Mapping[str, Probe], cases: Sequence[Case]) -> WitnessResult:
    if result.disqualified or result.examined:
        return result
    outcomes = [case.outcomes[result.name] for case in cases if not case.defect and not case.regression]
    if outcomes and all(
        o.status != "passed" and o.exception not in ("AssertionError", "Failed") for o in outcomes
    ):
        cause = outcomes[0].exception or outcomes[0].status
        return replace(result, disqualified=f"no test gets as far as its result ({cause})", runs=False)
    seen = [probe.results.get(result.name, RAISES) for probe in probes.values()]
    if len(seen) >= _FEWEST_TO_TELL and all(text == "None" or text.startswith(RAISES) for text in seen):
        passes_something = any(outcome.status == "passed" for outcome in outcomes)
        return (
            result
            if passes_something
            else replace(result, disqualified="it never gives a result", runs=False)
        )
    return result
