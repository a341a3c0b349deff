"""The witnesses after their exam: who is heard, and how much."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from testgen.support.calls import RAISES
from testgen.vetting.jury import Jury
from testgen.vetting.probes import Probe
from testgen.vetting.records import Case, WitnessResult
from testgen.workspace import Change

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
