"""Run on each mutant only the tests that reach it, likeliest killer first, and check every kill."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.mutating import Mutant, Mutator, Variant
from testgen.frameworks.records import FAILURES, Outcome, Run, file_of, function_of
from testgen.mutation.report import MutantResult
from testgen.workspace import Change

_SCOUTS = 5
"""One mutant in this many goes first, to learn which tests are good at killing its neighbours."""


class Hunt:
    """The tests of one change against mutants of some of its files. `trace` adds tests, and `run` tries mutants."""

    def __init__(
        self, mutator: Mutator, change: Change, paths: Sequence[str], *, all_killers: bool = False
    ) -> None:
        self._variants = mutator.variants(change, paths)
        self._all_killers = all_killers
        self.outcomes: dict[str, Outcome] = {}
        """Of the code as it is."""
        self.collection_errors: list[str] = []
        self.loading: defaultdict[str, set[int]] = defaultdict(set)
        self._shared: defaultdict[str, set[int]] = defaultdict(set)
        self._blind: defaultdict[str, set[str]] = defaultdict(set)
        self._by_line: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        self._passing: dict[str, int] = {}
        """Each test that may kill, and its position."""
        self._kills: defaultdict[object, Counter[str]] = defaultdict(Counter)
        self._withstood: defaultdict[Mutant, set[str]] = defaultdict(set)
        self._sound: set[tuple[object, ...]] = set()

    def trace(
        self, files: Sequence[str], tests: Sequence[str] | None = None, budget: float | None = None
    ) -> None:
        run, coverages = self._variants.trace(files, tests, budget)
        passed = run.passed
        self._passing |= {test: len(self.outcomes) + index for index, test in enumerate(passed)}
        self.outcomes |= {
            t: o for t, o in run.outcomes.items() if not (o.is_over_budget and t in self.outcomes)
        }
        self.collection_errors += run.collection_error.splitlines()
        for path, coverage in coverages.items():
            self.loading[path] |= coverage.loading
            self._shared[path] |= coverage.shared
            self._blind[path] |= coverage.blind.intersection(passed)
            for test in passed:
                for line in coverage.by_test.get(test, ()):
                    self._by_line[path, line].add(test)

    @property
    def failing(self) -> dict[str, str]:
        """Why each test fails that does on the code as it is."""
        return {
            test: ": ".join(
                filter(None, [outcome.exception or outcome.status, outcome.message.partition("\n")[0]])
            )
            for test, outcome in self.outcomes.items()
            if outcome.status in FAILURES
        }

    def saw(self, path: str, lines: Collection[int]) -> bool:
        """Whether the tracer saw one of the lines run."""
        return self._serves_all(path, lines) or bool(self._running(path, lines))

    def untried(self, mutant: Mutant) -> set[str]:
        """The tests that may yet kill it."""
        path, lines = mutant.path, mutant.statement
        if self._serves_all(path, lines):
            return self._passing.keys() - self._withstood[mutant]
        reaching = self._blind[path] | self._running(path, lines)
        return (reaching & self._passing.keys()) - self._withstood[mutant]

    def is_open(self, mutant: Mutant, result: MutantResult | None) -> bool:
        return (result is None or result.status not in ("killed", "invalid")) and bool(self.untried(mutant))

    def run_all(self, mutants: list[Mutant]) -> list[MutantResult]:
        scouts = self._variants.is_ordered and not self._all_killers
        results = self.run(mutants[::_SCOUTS] if scouts else [], label="Scouting mutants")
        while pending := [mutant for mutant in mutants if self.is_open(mutant, results.get(mutant))]:
            results |= self.run(pending)
        return [results.get(mutant) or MutantResult(mutant, "not covered") for mutant in mutants]

    def run(
        self, mutants: list[Mutant], seconds: float = math.inf, label: str = "Testing mutants"
    ) -> dict[Mutant, MutantResult]:
        """Each mutant meets tests that took about `seconds` in all, of those that it has not yet met."""
        ranked = {m: tests for m in mutants if (tests := self._within(self._ranked(m), seconds))}
        runs = self._try(label, {mutant: self._opening(mutant, tests) for mutant, tests in ranked.items()})
        alive = [mutant for mutant in ranked if self._result(mutant, runs[mutant]).status == "survived"]
        rest = {m: [test for test in ranked[m] if test not in self._withstood[m]] for m in alive}
        runs |= self._try(label, {mutant: tests for mutant, tests in rest.items() if tests})
        runs |= self._retry_in_full(self._doubtful(runs))
        for mutant, run in runs.items():
            self._kills[mutant.path, mutant.statement].update(self._killers(run))
            self._kills[mutant.path, mutant.part].update(self._killers(run) if mutant.part else ())
        return {mutant: self._result(mutant, runs.get(mutant)) for mutant in mutants}

    def _try(self, label: str, tests: Mapping[Mutant, Sequence[str]]) -> dict[Mutant, Run]:
        variants = [Variant(tests[mutant], mutant, self._can_swap(mutant)) for mutant in tests]
        runs = dict(zip(tests, self._run(label, variants, stop_early=not self._all_killers), strict=True))
        for mutant, run in runs.items():
            # A run may end at a test that cannot kill. Otherwise a test that is absent has no more to say.
            ended = any(outcome.status in FAILURES for outcome in run.outcomes.values())
            met_some = not run.outcomes.keys().isdisjoint(tests[mutant])
            self._withstood[mutant].update(run.outcomes if ended and met_some else tests[mutant])
        return runs

    def _run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]:
        return [self._as_traced(run) for run in self._variants.run(label, variants, stop_early=stop_early)]

    def _as_traced(self, run: Run) -> Run:
        """A case whose id holds a date or a random value gets the id that it had in the trace, by its place."""
        if run.outcomes.keys() <= self.outcomes.keys():
            return run
        absent: defaultdict[str, list[str]] = defaultdict(list)
        for test in reversed(self.outcomes):
            absent[function_of(test)] += [] if test in run.outcomes else [test]
        outcomes = {}
        for test, outcome in run.outcomes.items():
            others = [] if test in self.outcomes else absent[function_of(test)]
            outcomes[others.pop() if others else test] = outcome
        return replace(run, outcomes=outcomes)

    def _serves_all(self, path: str, lines: Collection[int]) -> bool:
        return not (self.loading[path].isdisjoint(lines) and self._shared[path].isdisjoint(lines))

    def _running(self, path: str, lines: Iterable[int]) -> set[str]:
        return set().union(*(self._by_line.get((path, line), ()) for line in lines))

    def _ranked(self, mutant: Mutant) -> list[str]:
        if self._all_killers:
            return sorted(self.untried(mutant), key=self._passing.__getitem__)
        path, part = mutant.path, mutant.part
        here, near = self._kills[path, mutant.statement], self._kills[path, part]
        name = part.name.strip("_").lower() if part else ""
        users = self._running(path, part.uses if part and part.kind == "constant" else mutant.statement)

        def unlikeliness(test: str) -> tuple[int, ...]:
            return (
                -here[test],
                -near[test],
                test not in users,
                name not in test.lower(),
                self._passing[test],
            )

        return sorted(self.untried(mutant), key=unlikeliness)

    def _within(self, tests: list[str], seconds: float) -> list[str]:
        for count, test in enumerate(tests):
            seconds -= self.outcomes[test].seconds
            if seconds < 0:
                return tests[: count + 1]
        return tests

    def _opening(self, mutant: Mutant, ranked: list[str]) -> list[str]:
        """A mutant that is loaded afresh pays for each file of tests, so it meets the likeliest first."""
        if self._all_killers:
            return ranked
        return [test for test in ranked if file_of(test) == file_of(ranked[0])]

    def _can_swap(self, mutant: Mutant) -> bool:
        """Not if the part was used during loading: what came of it then would stay unmutated."""
        return mutant.part is not None and self.loading[mutant.path].isdisjoint(mutant.part.uses)

    def _doubtful(self, runs: dict[Mutant, Run]) -> list[Mutant]:
        """Mutants killed by tests that fail on the original too, when they run in that company and order."""
        orders = {m: (self._can_swap(m), *run.outcomes) for m, run in runs.items() if self._killers(run)}
        longest = [
            order for order in _without_prefixes([*orders.values(), *self._sound]) if order not in self._sound
        ]
        controls = [Variant([*map(str, tests)], None, bool(swap)) for swap, *tests in longest]
        unsound = set()
        for order, run in zip(longest, self._run("Checking kills", controls, stop_early=True), strict=True):
            if self._killers(run):
                unsound.add((order[0], *run.outcomes))
            else:
                self._sound.add(order)
        return [m for m, order in orders.items() if any(order[: len(start)] == start for start in unsound)]

    def _retry_in_full(self, mutants: list[Mutant]) -> dict[Mutant, Run]:
        """The slow way: loaded afresh, with whole files of tests in their own order."""
        if not mutants:
            return {}
        files = {file_of(test) for mutant in mutants for test in self._withstood[mutant]}
        tests = [test for test in self.outcomes if file_of(test) in files]
        variants = [Variant(tests, mutant) for mutant in (None, *mutants)]
        control, *runs = self._run("Retesting mutants", variants, stop_early=False)
        for flaky in self._killers(control):
            del self._passing[flaky]
        for mutant in mutants:
            self._withstood[mutant].update(tests)
        return dict(zip(mutants, runs, strict=True))

    def _killers(self, run: Run) -> tuple[str, ...]:
        return tuple(
            t for t, outcome in run.outcomes.items() if outcome.status in FAILURES and t in self._passing
        )

    def _result(self, mutant: Mutant, run: Run | None) -> MutantResult:
        if run is None:
            return MutantResult(mutant, "survived" if self._withstood[mutant] else "not covered")
        if not run.outcomes or not set(run.collection_error.splitlines()) <= set(self.collection_errors):
            return MutantResult(mutant, "invalid")
        killers = self._killers(run)[: None if self._all_killers else 1]
        return MutantResult(mutant, "killed" if killers else "survived", killers)


def _without_prefixes(orders: Iterable[tuple[object, ...]]) -> list[tuple[object, ...]]:
    """Checking an order checks each of its beginnings."""
    ordered = sorted(set(orders))
    return [a for a, b in zip(ordered, [*ordered[1:], ()], strict=False) if b[: len(a)] != a]
