"""Which witnesses qualify: those that pass the examples, get as far as a result, and keep the project's tests."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.project_tests import bystanders, run_project_tests
from testgen.frameworks.python.drafts.cases import Case, VettedTest, got_to_run
from testgen.support.calls import RAISES
from testgen.vetting.executions import Executions
from testgen.vetting.probes.prober import Probe
from testgen.workspace import Change

MIN_AGREEING = 2
# Where few qualify, the runners-up still show which inputs are hard. They prompt questions, and never vote.
_ENOUGH_QUALIFIED = 8
_MAX_RUNNERS_UP = 16
_FEWEST_TO_TELL = 3


@dataclass(frozen=True)
class Witness:
    change: Change
    """Laid over the workspace as it is now."""
    disqualified: str = ""
    """The reason, or "" for a witness that qualifies."""
    runs: bool = True
    """It loads, and finishes."""
    examples_passed: float = 1.0
    """A share, from 0 to 1."""
    checked: bool = False
    """There were examples for it to pass."""
    does_nothing: bool = False
    breaks_old_tests: bool = False
    """That alone disqualifies it, so it may well have solved the task."""

    @property
    def name(self) -> str:
        return self.change.name


@dataclass(frozen=True)
class Breakage:
    tests: set[str]
    """The project's tests that a witness breaks."""
    unreached: set[str]
    """Those of them that do not even begin."""


def qualified(witnesses: Sequence[Witness]) -> list[Change]:
    return [witness.change for witness in witnesses if not witness.disqualified]


def runners_up(witnesses: Sequence[Witness]) -> list[Witness]:
    if len(qualified(witnesses)) >= _ENOUGH_QUALIFIED:
        return []
    failed = [witness for witness in witnesses if witness.disqualified and witness.runs]
    return sorted(failed, key=lambda witness: -witness.examples_passed)[:_MAX_RUNNERS_UP]


def worth_running(witnesses: Sequence[Witness]) -> list[Change]:
    names = {witness.name for witness in runners_up(witnesses)}
    return qualified(witnesses) + [witness.change for witness in witnesses if witness.name in names]


def best(witnesses: Sequence[Witness], cases: Sequence[Case], count: int) -> list[Change]:
    """The qualified witnesses that pass the most cases."""
    ballots = [case.ballots for case in cases]
    return sorted(qualified(witnesses), key=lambda w: -sum(passed.get(w.name, True) for passed in ballots))[
        :count
    ]


def after_examples(witness: Witness, examples: Sequence[VettedTest]) -> Witness:
    believed = [test.case for test in examples if test.believed]
    if witness.disqualified or not believed:
        return witness
    failed = [case for case in believed if not case.ballots.get(witness.name)]
    if not failed:
        return replace(witness, checked=True)
    outcome, what = failed[0].outcomes[witness.name], str(next(iter(failed[0].claims), "an example"))
    how = {"timeout": "it hangs on", "crashed": "it crashes on"}.get(outcome.status, "it fails")
    cause = f" ({outcome.exception})" if outcome.exception not in ("", "AssertionError", "Failed") else ""
    runs = all(got_to_run(case.outcomes[witness.name]) for case in failed)
    return Witness(
        witness.change, f"{how} {what}{cause}", runs, 1 - len(failed) / len(believed), checked=True
    )


def after_results(witness: Witness, probes: Mapping[str, Probe], cases: Sequence[Case]) -> Witness:
    """With no example to fail, a new solution that does not load, or does nothing, would qualify."""
    if witness.disqualified or witness.checked:
        return witness
    outcomes = [case.outcomes[witness.name] for case in cases if not case.defect and not case.regression]
    if outcomes and all(
        o.status != "passed" and o.exception not in ("AssertionError", "Failed") for o in outcomes
    ):
        cause = outcomes[0].exception or outcomes[0].status
        return replace(
            witness,
            disqualified=f"no test gets as far as its result ({cause})",
            runs=False,
            does_nothing=True,
        )
    seen = [probe.results.get(witness.name, RAISES) for probe in probes.values()]
    is_mute = len(seen) >= _FEWEST_TO_TELL and all(text == "None" or text.startswith(RAISES) for text in seen)
    if is_mute and not any(outcome.status == "passed" for outcome in outcomes):
        return replace(witness, disqualified="it never gives a result", runs=False, does_nothing=True)
    return witness


def find_breakage(
    witnesses: Sequence[Witness], executions: Executions, baseline: Change, first: Collection[str]
) -> dict[str, Breakage]:
    """What each qualified witness does to the project's tests."""
    changes = qualified(witnesses)

    def run() -> list[tuple[list[str], list[str]]]:
        runs = run_project_tests(executions.framework, baseline, changes, first=sorted(first))
        return [(sorted(each.broken), each.unreached) for each in runs]

    inputs = ("old tests", baseline.digest, [change.digest for change in changes], sorted(first))
    found = executions.recall(run, *inputs) if changes else []
    return {change.name: Breakage(*map(set, each)) for change, each in zip(changes, found, strict=True)}


def after_project_tests(
    witnesses: Sequence[Witness],
    cases: Sequence[Case],
    breakage: Mapping[str, Breakage],
    executions: Executions,
) -> tuple[list[Witness], list[str]]:
    """The witnesses, and the project's tests that they supersede. One that breaks any other is disqualified."""
    changes = {change.name: change for change in qualified(witnesses)}
    broken = {name: breakage[name].tests for name in changes}
    loading = [name for name, tests in broken.items() if not tests or tests != breakage[name].unreached]
    # A witness that leaves the task undone, or under which nothing loads, shows nothing of what the task changes.
    voices = _solvers(broken, cases) or loading or list(broken)
    counts = Counter(test for name in voices for test in broken[name])
    common = {test for test, n in counts.items() if n == len(voices) >= MIN_AGREEING}
    superseded = set(common)
    for name in voices:
        superseded -= _spared(changes[name], sorted(superseded & breakage[name].unreached), executions)
    own = {name: min(tests - common, default="") for name, tests in broken.items()}
    return [
        replace(w, disqualified=f"it breaks {own[w.name]}", breaks_old_tests=True) if own.get(w.name) else w
        for w in witnesses
    ], sorted(superseded)


def _spared(change: Change, tests: Sequence[str], executions: Executions) -> set[str]:
    def run() -> list[str]:
        return list(bystanders(executions.framework, change, tests))

    return set(executions.recall(run, "bystanders", change.digest, tests) if tests else ())


def _solvers(names: Collection[str], cases: Sequence[Case]) -> list[str]:
    """The witnesses that pass some test which fails on the base, and which another passes too."""
    new = (case for case in cases if not case.defect and not case.regression)
    groups = [{name for name in names if case.ballots.get(name)} for case in new]
    return [name for name in names if any(name in group and len(group) >= MIN_AGREEING for group in groups)]
