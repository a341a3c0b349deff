"""Look for an input on which two versions differ, steered by the changed lines that each probe runs."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, pairwise
from typing import Any

from testgen.frameworks.python.comparing.calls import Path, Probe, as_code, places, size, with_value
from testgen.frameworks.python.comparing.observing import Observer, Pair
from testgen.frameworks.python.comparing.results import Mismatch, can_compare, mismatches
from testgen.frameworks.python.comparing.seeds import Seeds
from testgen.frameworks.python.comparing.varying import Boundaries, Number, Varier
from testgen.support.turns import in_turn

_MAX_ROUNDS, _QUIET_ROUNDS, _SHRINKING_ROUNDS = 10, 3, 8
_KNOWN, _EDGES, _BLENDS, _MIDPOINTS, _SMALLER = 3000, 1200, 500, 300, 300
"""How many probes of each kind a round takes."""
_GROUPS = 16
"""Of rival guesses, that are tried together."""
_FRESH = 12
"""Probes whose edges a round tries."""
_SAMPLES = 6
"""Variations by which a guess at the types is judged."""
_KEPT_FOR_A_LINE, _MAX_CHARS = 40, 3000
_SUSPECTS = 8
"""Of one function's differences, this many are repeated. One alone may repeat by luck, as the order of a set does."""
_LAST_SEEDS = (2, 3)


@dataclass(frozen=True)
class Found:
    probe: Probe
    mismatch: Mismatch
    lines: frozenset[int]


@dataclass
class _Axis:
    """One number of a probe, and what came of each value of it."""

    probe: Probe
    path: Path
    seen: dict[Any, Pair] = field(default_factory=dict)
    asked: set[Any] = field(default_factory=set)


class Search:
    def __init__(
        self,
        observer: Observer,
        varier: Varier,
        boundaries: Callable[[Probe, set[int]], Boundaries],
        weights: Mapping[int, int],
        deadline: float,
    ) -> None:
        """`weights` says how much effort each changed line deserves."""
        self._observer, self._varier, self._weights, self._deadline = observer, varier, weights, deadline
        self._boundaries = boundaries
        self._results: dict[str, Pair] = {}
        self._routes: set[tuple[str, int, int]] = set()
        self._fitting: list[Probe] = []
        self._by_line: dict[int, list[Probe]] = defaultdict(list)
        self._fresh: list[Probe] = []
        """Each was the first to run some line, and has not had its edges tried."""
        self._axes: list[_Axis] = []
        self._hanging: list[Probe] = []
        self.found: list[Found] = []
        self.unsteady: set[tuple[str, str, str]] = set()
        """The parts of results that differ between runs of the old version."""
        self.compared = self.dropped = 0
        self.present: set[str] = set()
        self.missing: set[str] = set()
        """Functions that the new version lacked for some probe."""
        self.out_of_time = False

    @property
    def lines_run(self) -> set[int]:
        return set(self._by_line)

    def begin(self, seeds: Seeds) -> None:
        """Run what is known, and keep the guesses that both versions take best."""
        for probe in seeds.known:
            self._varier.learn(probe)
        self._take(self._run(seeds.known[:_KNOWN]))
        # Guesses may take half of the time that is left. They come nearest to the change first.
        until = (time.monotonic() + self._deadline) / 2
        while groups := list(islice(seeds.guesses, _GROUPS)):
            self._try_guesses(groups, takes_several=seeds.tells_types_apart)
            if time.monotonic() > until:
                self.out_of_time |= next(seeds.guesses, None) is not None
                return

    def _try_guesses(self, groups: list[list[Probe]], *, takes_several: bool) -> None:
        """The likeliest of each group first. Only where that one tells little are its rivals run."""
        before = set(self._results)
        tried = [[self._samples(guess) for guess in rivals[:1]] for rivals in groups]
        self._run(probe for rivals in tried for probes in rivals for probe in probes)
        for rivals, samples in zip(groups, tried, strict=True):
            if rivals and (takes_several or not all(self._fit(samples[0])[0])):
                samples += map(self._samples, rivals[1:])
        self._run(probe for rivals in tried for probes in rivals for probe in probes)
        chosen = [probes for rivals in tried for probes in self._best(rivals, takes_several=takes_several)]
        for probes in chosen:
            self._varier.learn(probes[0])
        kept = {as_code(probe): probe for probes in chosen for probe in probes}
        # A guess that lost may be made again from one that won, and must then count.
        self._results = {key: pair for key, pair in self._results.items() if key in kept or key in before}
        self._hanging = [probe for probe in self._hanging if as_code(probe) in self._results]
        self._take(probe for key, probe in kept.items() if key not in before)

    def _samples(self, guess: Probe) -> list[Probe]:
        """The guess, and variations of it. None is empty, since an empty value of any type passes most code."""
        self._aim(guess)
        rows = [_with_each(guess, path, self._varier.variations(value)) for path, _, value in places(guess)]
        full = (probe for probe in in_turn(rows) if all(v or v == 0 for _, _, v in places(probe)))
        return [guess, *islice(full, _SAMPLES)]

    def _fit(self, samples: list[Probe]) -> tuple[tuple[int, ...], set[int]]:
        """How well the types of some samples suit the code, the weightiest sign first, and the lines that they run."""
        pairs = [self._results[key] for probe in samples if (key := as_code(probe)) in self._results]
        endings = [old.ending for old, _ in pairs]
        working = [(old, new) for old, new in pairs if old.ending == "returned"]
        lines = {line for old, new in working for line in old.lines | new.lines}
        is_taken = endings.count("misfit") <= len(pairs) / 3 and any(can_compare(*pair) for pair in pairs)
        suits_both = all(new.ending != "misfit" for _, new in working)
        last = [f"{len(samples[0]) - 1} {what}" for what in ("result", "printed", "state")]
        matters = len({repr([old.seen.get(label) for label in last]) for old, _ in working}) > 1
        return (is_taken, bool(working), suits_both, len(lines), matters), lines

    def _best(self, rivals: list[list[Probe]], *, takes_several: bool) -> list[list[Probe]]:
        """The guess that fits best. Code that `takes_several` types also gets each that reaches more of its lines."""
        chosen: list[list[Probe]] = []
        covered: set[int] = set()
        scored = [(*self._fit(samples), samples) for samples in rivals]
        for score, lines, samples in sorted(scored, key=lambda each: each[0], reverse=True):
            if score[0] and (not chosen or (takes_several and all(score[:3]) and lines - covered)):
                chosen.append(samples)
                covered |= lines
        return chosen

    def _aim(self, probe: Probe) -> Probe:
        """Have the next variations use the constants of the functions that this probe meets."""
        pair = self._results.get(as_code(probe), ())
        self._varier.aim_at(self._boundaries(probe, {line for result in pair for line in result.lines}))
        return probe

    def explore(self) -> None:
        """Until several rounds in a row have shown nothing new. Once there is a difference, one such round will do."""
        quiet = 0
        for _ in range(_MAX_ROUNDS + len(self._fresh) // _FRESH):
            if quiet >= (1 if self.found else _QUIET_ROUNDS) or not self._fitting or self._is_late():
                return
            known, midpoints = len(self._by_line), list(islice(self._midpoints(), _MIDPOINTS))
            probes = [
                *midpoints,
                *self._edges(),
                *(self._varier.blend(self._aim(self._pick())) for _ in range(_BLENDS)),
            ]
            self._take(self._run(probes))
            is_news = len(self._by_line) > known or self._fresh or (midpoints and not self.found)
            quiet = 0 if is_news else quiet + 1

    def _pick(self) -> Probe:
        """Each line gets its share, however few probes run it."""
        pick = self._varier.random
        if not self._by_line or pick.random() < 0.1:
            return pick.choice(self._fitting)
        lines = list(self._by_line)
        return pick.choice(self._by_line[pick.choices(lines, [self._weights.get(n, 1) for n in lines])[0]])

    def _edges(self) -> list[Probe]:
        """One value at a time, at each of its boundaries."""
        chosen, self._fresh = [*self._fresh[:_FRESH], *(self._pick() for _ in range(3))], self._fresh[_FRESH:]
        rows: list[Iterable[Probe]] = []
        for probe in map(self._aim, chosen):
            rows.append(self._varier.followed_up(probe))
            for path, _, value in islice(places(probe), 16):
                values = self._varier.variations(value)
                rows.append(_with_each(probe, path, values))
                if type(value) in (int, float, Decimal):
                    self._axes.append(_Axis(probe, path, asked={each for each in values if each == each}))
        return list(islice(self._unseen(in_turn(rows)), _EDGES))

    def _midpoints(self) -> Iterator[Probe]:
        """A boundary on a product or a sum is no constant. It lies between two values that take different branches."""
        for axis in reversed(self._axes):
            for value in axis.asked:
                if pair := self._results.get(as_code(with_value(axis.probe, axis.path, value))):
                    axis.seen[value] = pair
            # Branches within one line show only in the result, and that only if it takes few values.
            results = {value: repr(old.seen) for value, (old, _) in axis.seen.items()}
            is_stepped = len(set(results.values())) <= max(2, len(results) // 4)
            kind = {
                v: (old.lines, new.lines, is_stepped and results[v]) for v, (old, new) in axis.seen.items()
            }
            gaps = [(a, b) for a, b in pairwise(sorted(kind)) if kind[a] != kind[b]]
            axis.asked = {each for low, high in gaps[:4] for each in _between(low, high)} - {*axis.seen}
            yield from self._unseen(with_value(axis.probe, axis.path, value) for value in sorted(axis.asked))

    def _unseen(self, probes: Iterable[Probe]) -> Iterator[Probe]:
        keys = set()
        for probe in probes:
            if (key := as_code(probe)) not in self._results and key not in keys and len(key) < _MAX_CHARS:
                keys.add(key)
                yield probe

    def _run(self, probes: Iterable[Probe]) -> list[Probe]:
        batch = list(self._unseen(probes))
        for probe, (old, new) in zip(batch, self._observer.run(batch, self._deadline), strict=True):
            self._results[as_code(probe)] = old, new
            self._hanging += [probe] * (old.is_meant and new.ending == "hung")
            if old.ending == "returned" and probe[-1].target not in self.present:
                (self.missing if new.ending == "missing" else self.present).add(probe[-1].target)
            self.dropped += "hung" in (old.ending, new.ending)
            self.out_of_time |= "late" in (old.ending, new.ending)
        return batch

    def _take(self, probes: Iterable[Probe]) -> None:
        """Learn from probes that have run, and look into their differences."""
        suspects = []
        for key, probe in sorted(
            {as_code(probe): probe for probe in probes}.items(), key=lambda each: len(each[0])
        ):
            if (pair := self._results.get(key)) and can_compare(*pair):
                self.compared += not probe[0].target.endswith(":")  # a mere import is none
                self._keep(probe, pair)
                suspects += [probe] * bool(self._mismatch(probe, pair))
        # The smallest may differ only in a part that is then found to be unsteady.
        while suspects:
            unsteady = len(self.unsteady)
            self._confirm(suspects)
            left = [probe for probe in suspects if self._mismatch(probe, self._results[as_code(probe)])]
            suspects = left if len(self.unsteady) > unsteady else []

    def _keep(self, probe: Probe, pair: Pair) -> None:
        old, new = pair
        route = probe[-1].target, old.route, new.route
        if not old.is_meant or route in self._routes:
            return
        self._routes.add(route)
        self._fitting.append(probe)
        lines = sorted(old.lines | new.lines)
        if any(line not in self._by_line for line in lines) or len(self._fitting) == 1:
            self._fresh.insert(
                0 if any(self._weights.get(n, 1) > 1 for n in lines) else len(self._fresh), probe
            )
        for line in lines:
            self._by_line[line] += [probe] * (len(self._by_line[line]) < _KEPT_FOR_A_LINE)

    def _mismatch(self, probe: Probe, pair: Pair) -> Mismatch | None:
        found = mismatches(probe, *pair) if can_compare(*pair) else []
        return next((each for each in found if each.place(probe) not in self.unsteady), None)

    def _confirm(self, suspects: Sequence[Probe]) -> None:
        groups: dict[tuple[str, frozenset[int]], list[Probe]] = defaultdict(list)
        for probe in sorted(suspects, key=size):
            pair = self._results[as_code(probe)]
            edited = frozenset(line for line in pair[1].lines if self._weights.get(line, 1) > 1)
            groups[probe[-1].target, edited].append(probe)
        chosen = [probe for probes in islice(groups.values(), 8) for probe in probes[:_SUSPECTS]]
        # What differed only after other probes may differ on a second call, as a shared default value does.
        twice = [(*probes[0], *probes[0]) for probes in islice(groups.values(), 8) if not probes[0][1:]]
        twice += [(*probes[0], probes[0][-1]) for probes in islice(groups.values(), 8) if probes[0][1:]]
        found = self._repeated([*chosen, *twice], (0, 1))
        self.dropped += len({*chosen} - {each.probe for each in found})
        self.found = [
            each for each in (*self.found, *found) if each.mismatch.place(each.probe) not in self.unsteady
        ]

    def _repeated(self, probes: Sequence[Probe], seeds: Sequence[int]) -> list[Found]:
        """Those that differ again under another seed, in a part on which the old version is steady."""
        runs = [self._observer.run_alone(probes, seed) for seed in seeds]
        for probe, first, *others in zip(probes, *runs, strict=True):
            self.unsteady |= {
                each.place(probe) for old, _ in others for each in mismatches(probe, first[0], old)
            }
        found = []
        for probe, *pairs in zip(probes, *runs, strict=True):
            if (mismatch := self._mismatch(probe, pairs[0])) and any(
                self._mismatch(probe, p) for p in pairs[1:]
            ):
                found.append(Found(probe, mismatch, pairs[0][0].lines | pairs[0][1].lines))
        return found

    def shrink(self, group_of: Callable[[Found], object]) -> list[Found]:
        """The smallest difference in each group, confirmed once more."""
        for _ in range(_SHRINKING_ROUNDS):
            best = self._smallest(group_of)
            smaller = [
                p
                for each in best
                for p in self._varier.smaller(self._aim(each.probe))
                if size(p) < size(each.probe)
            ]
            if self._is_late() or not (
                batch := self._run(islice(self._unseen(smaller), _SMALLER * len(best)))
            ):
                break
            self._take(batch)
        best = self._smallest(group_of)
        thrice = self._repeated([each.probe for each in best] * 3, (0, *_LAST_SEEDS))
        last = {id(each.probe): each for each in thrice}
        self.dropped += len(best) - len(last)
        return list(last.values())

    def new_hangs(self) -> list[Probe]:
        """The smallest probe, if there is one, that the old version finishes and the new one twice does not."""
        probes = sorted(self._hanging, key=size)[:1]
        pairs = self._observer.run_alone(probes, 0)
        return [
            p for p, (old, new) in zip(probes, pairs, strict=True) if old.is_meant and new.ending == "hung"
        ]

    def _smallest(self, group_of: Callable[[Found], object]) -> list[Found]:
        best: dict[object, Found] = {}
        for each in sorted(self.found, key=lambda each: size(each.probe)):
            best.setdefault(group_of(each), each)
        return list(best.values())[:8]

    def _is_late(self) -> bool:
        is_late = time.monotonic() > self._deadline
        self.out_of_time |= is_late
        return is_late


def _with_each(probe: Probe, path: Path, values: Iterable[Any]) -> Iterator[Probe]:
    return (with_value(probe, path, value) for value in values)


def _between(low: Number, high: Any) -> list[Any]:
    """A few values that part the gap evenly. Fractions stop at hundredths."""
    if isinstance(low, int):
        return [low + (high - low) * step // 6 for step in range(1, 6)]
    return [round(low + (high - low) * step / 6, 2) for step in range(1, 6)] if max(-low, high) < 1e15 else []
