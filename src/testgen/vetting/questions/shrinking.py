"""Make a question's input as small as it can be while the witnesses part on it in the same way."""

from collections.abc import Collection, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from testgen.frameworks.python.drafts.claims import called_function
from testgen.frameworks.python.drafts.target import PROGRAM, ROW
from testgen.vetting.probes.domain import Domain
from testgen.vetting.probes.prober import Probe, Prober
from testgen.vetting.probes.programs import fewer_rows
from testgen.vetting.probes.varying import size, smaller_calls

_ROUNDS = 6
_SPEAKERS_PER_SIDE = 3
_ENOUGH_TO_KNOW_A_TWIN = 100


def split(ballots: Mapping[str, Hashable], names: Iterable[str]) -> list[int]:
    """Which side each witness is on, whatever the sides say."""
    sides: dict[Hashable, int] = {}
    return [sides.setdefault(ballots.get(name), len(sides)) for name in names]


def find_twins(probes: Collection[Probe], names: Iterable[str]) -> dict[str, str]:
    """For each witness, the first that gave the same on every input. A few inputs tell too little for that."""
    if len(probes) < _ENOUGH_TO_KNOW_A_TWIN:
        return {name: name for name in names}
    first: dict[Hashable, str] = {}
    return {name: first.setdefault(tuple(p.ballots.get(name) for p in probes), name) for name in names}


@dataclass(frozen=True)
class Shrinker:
    prober: Prober
    domain: Domain
    witnesses: Sequence[str]
    answered: Container[str]
    twins: Mapping[str, str]
    """For each witness, the one that stands in for it."""

    def shrink(self, probes: Sequence[Probe]) -> dict[Probe, Probe]:
        """The search runs on a few witnesses from each side, and every kind of witness confirms where it ends."""
        chosen = (name for name in self.witnesses if any(self._speaks(name, probe) for probe in probes))
        speakers = list(dict.fromkeys(self.twins[name] for name in chosen))
        trails = {probe: [probe.call] for probe in probes}
        shrinking = list(probes)
        for _ in range(_ROUNDS):
            options = {probe: self._smaller(trails[probe][-1]) for probe in shrinking}
            tried = self.prober.probe((call for calls in options.values() for call in calls), only=speakers)
            for probe, calls in options.items():
                if same := [call for call in calls if _same_split(tried[call], probe, speakers)]:
                    trails[probe].append(min(same, key=size))
                else:
                    shrinking.remove(probe)
        ends = self.prober.probe(
            (call for trail in trails.values() for call in trail[1:]), only={*self.twins.values()}
        )
        confirmed = {call: probe.shared_by(self.twins) for call, probe in ends.items()}
        confirmed |= {probe.call: probe for probe in probes}
        return {
            probe: next(
                confirmed[call]
                for call in reversed(trail)
                if _same_split(confirmed[call], probe, self.witnesses)
            )
            for probe, trail in trails.items()
        }

    def _speaks(self, name: str, probe: Probe) -> bool:
        side = [other for other in self.witnesses if probe.ballots.get(other) == probe.ballots.get(name)]
        return name in side[:_SPEAKERS_PER_SIDE]

    def _smaller(self, call: str) -> list[str]:
        if called_function(call) in (PROGRAM, ROW):
            calls = fewer_rows(call)
        else:
            limit = self.domain.strangeness(call)
            calls = [smaller for smaller in smaller_calls(call) if self.domain.strangeness(smaller) <= limit]
        return [smaller for smaller in calls if smaller not in self.answered]


def _same_split(first: Probe, second: Probe, names: Sequence[str]) -> bool:
    return split(first.ballots, names) == split(second.ballots, names)
