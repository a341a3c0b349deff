"""Which calls the witnesses are tried on, and what they give for them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import Claim, called_function, result_key, result_of
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.runner import Observation
from testgen.tasks.records import Comparison
from testgen.vetting.executions import Executions
from testgen.vetting.probes.domain import Domain
from testgen.vetting.probes.programs import program_inputs
from testgen.vetting.probes.varying import derive_inputs
from testgen.workspace import Change

DERIVED_INPUTS = 240
MOMENTS = (1, 2, 3)
"""Other dates and time zones, as a `Selection` takes them."""
_MAX_SEEDS = 30

_CALL_SECONDS = 0.25
_CALL_LINES = 20_000
"""For a witness that has hung once."""
_PROGRAM_SECONDS = 5.0


def known_domain(target: Target, examples: Sequence[VettedTest], cases: Sequence[Case]) -> Domain:
    """The examples show what the task takes. For a function with none, the draft's plainer inputs do."""
    shown = [c.call for test in examples for c in test.case.claims if not c.exception]
    exemplified = set(map(called_function, shown))
    drafted: dict[str, dict[str, float]] = {}
    for case in cases:
        share = fmean(case.ballots.values()) if case.ballots else 1.0
        for claim in case.claims:
            if not claim.exception and called_function(claim.call) not in exemplified:
                drafted.setdefault(called_function(claim.call), {})[claim.call] = share
    known = shown + [call for calls in drafted.values() for call in _plainer(calls)]
    return Domain(target.task.description, known, [c.result for test in examples for c in test.case.claims])


def _plainer(shares: Mapping[str, float]) -> list[str]:
    """The calls whose tests all witnesses pass or, where one is wrong throughout, that many of them pass."""
    best = max(shares.values())
    return [call for call, share in shares.items() if share >= (1 if best == 1 else best / 2)]


def inputs_to_try(
    target: Target,
    examples: Sequence[VettedTest],
    cases: Sequence[Case],
    domain: Domain,
    witnesses: Sequence[Change],
) -> list[str]:
    """The examples' and the draft's own inputs, and variations of those that look like the task's."""
    known = list(dict.fromkeys(call for case in (*(t.case for t in examples), *cases) for call in case.calls))
    if len(witnesses) < 2:
        return known
    by_function: dict[str, list[str]] = {}
    for call in known:
        if called_function(call) in target.functions and not domain.strangeness(call):
            by_function.setdefault(called_function(call), []).append(call)
    count = DERIVED_INPUTS // max(1, len(by_function))
    text = target.task.description
    derived = [
        call for seeds in by_function.values() for call in derive_inputs(seeds[:_MAX_SEEDS], text, count)
    ]
    return known + derived + program_inputs(target, known, witnesses)


@dataclass(frozen=True, eq=False)
class Probe:
    """One call. A witness that hung, or gave what no literal spells, has a ballot but no result."""

    call: str
    comparison: Comparison
    results: Mapping[str, str]
    ballots: Mapping[str, Hashable]

    def tally(self, names: Iterable[str]) -> list[tuple[str, int]]:
        """The distinct results among these witnesses, the most common first."""
        spelled: dict[Hashable, str] = {}
        counts = Counter(
            spelled.setdefault(self.ballots[n], self.results[n]) for n in names if n in self.results
        )
        return counts.most_common()

    def shared_by(self, twins: Mapping[str, str]) -> "Probe":
        """With each witness giving what its twin gave."""
        results = {name: self.results[twin] for name, twin in twins.items() if twin in self.results}
        ballots = {name: self.ballots[twin] for name, twin in twins.items() if twin in self.ballots}
        return Probe(self.call, self.comparison, results, ballots)

    def claim(self, result: str) -> Claim:
        return Claim(self.call, result, self.comparison)


class Prober:
    def __init__(
        self,
        executions: Executions,
        target: Target,
        witnesses: Sequence[Change],
        examples: Iterable[Claim],
    ) -> None:
        self._executions, self._target, self._witnesses = executions, target, witnesses
        # Where an example ignores order, nothing else about that function may insist on it.
        self._unordered = {claim.function for claim in examples if claim.comparison == "unordered"}

    def comparison(self, call: str) -> Comparison:
        return "unordered" if called_function(call) in self._unordered else "equal"

    def probe(self, calls: Iterable[str], only: Collection[str] | None = None) -> dict[str, Probe]:
        """Try the calls on every witness, or `only` on those named."""
        wanted = list(dict.fromkeys(calls))
        witnesses = [witness for witness in self._witnesses if only is None or witness.name in only]
        observed = self._observe(wanted, witnesses)
        return {call: self._probe(call, observed[call]) for call in wanted}

    def moving(self, probes: Mapping[str, Probe], witnesses: Sequence[Change], *, hashes: bool) -> set[str]:
        """The calls for which these witnesses, taking turns, give something else at another moment.

        With `hashes`, one of the moments also has another order of sets.
        """
        calls = [call for call, probe in probes.items() if all(w.name in probe.results for w in witnesses)]
        moved = set()
        for moment in MOMENTS if witnesses else ():
            one = [witnesses[(moment - 1) % len(witnesses)]]
            for call, seen in self._observe(calls, one, moment, int(hashes and moment == 1)).items():
                again = self._probe(call, seen)
                if any(again.ballots[name] != probes[call].ballots[name] for name in again.results):
                    moved.add(call)
            calls = [call for call in calls if called_function(call) not in self._target.helpers]  # too slow
        return moved

    def _observe(
        self, calls: Sequence[str], witnesses: Sequence[Change], moment: int = 0, hash_seed: int = 0
    ) -> dict[str, dict[str, Observation]]:
        slow = [call for call in calls if called_function(call) in self._target.helpers]
        quick = [call for call in calls if called_function(call) not in self._target.helpers]
        observe = partial(
            self._executions.observe, preamble=self._target.preamble(), moment=moment, hash_seed=hash_seed
        )
        return observe(quick, witnesses, timeout=_CALL_SECONDS, lines=_CALL_LINES) | observe(
            slow, witnesses, timeout=_PROGRAM_SECONDS
        )

    def _probe(self, call: str, observations: Mapping[str, Observation]) -> Probe:
        comparison = self.comparison(call)
        results = {name: result for name, seen in observations.items() if (result := result_of(seen))}
        ballots = {
            name: result_key(results[name], comparison) if name in results else seen
            for name, seen in observations.items()
            if seen.kind != "unloaded"
        }
        return Probe(call, comparison, results, ballots)
