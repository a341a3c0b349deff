"""Run on each mutant only the tests that reach it, likeliest killer first, and check every kill."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from testgen.frameworks.python.mutants.make import Mutant
from testgen.frameworks.python.mutants.sites import Part
from testgen.frameworks.python.runner import Variant, Variants
from testgen.frameworks.records import Run
from testgen.mutation.report import MutantResult

REJECTS = ("failed", "error", "timeout", "crashed")
_SCOUTS = 5
"""One mutant in this many goes first, to learn which tests are good at killing its neighbours."""


class Hunt:
    def __init__(self, variants: Variants, content: bytes, all_killers: bool) -> None:
        self._variants, self._content, self._all_killers = variants, content, all_killers
        self._coverage = variants.coverage
        outcomes = variants.baseline.outcomes
        passing = [test for test, outcome in outcomes.items() if outcome.status == "passed"]
        self._position = {test: index for index, test in enumerate(passing)}
        self._by_line: defaultdict[int | None, set[str]] = defaultdict(set)
        for test in passing:
            reached = self._coverage.by_test[test]
            for line in [None] if reached is None else reached:
                self._by_line[line].add(test)
        self._kills: defaultdict[Part | range, Counter[str]] = defaultdict(Counter)

    def run(self, mutants: list[Mutant]) -> list[MutantResult]:
        covered = [mutant for mutant in mutants if self._reaching(mutant)]
        runs = self._attack("Scouting mutants", [] if self._all_killers else covered[::_SCOUTS])
        runs |= self._attack("Testing mutants", [mutant for mutant in covered if mutant not in runs])
        runs |= self._retry_in_full(self._doubtful(runs))
        return [self._result(mutant, runs.get(mutant)) for mutant in mutants]

    def _attack(self, label: str, mutants: list[Mutant]) -> dict[Mutant, Run]:
        ranked = {mutant: self._ranked(mutant) for mutant in mutants}
        opening = {mutant: self._opening(mutant, tests) for mutant, tests in ranked.items()}
        runs = self._try(label, opening)
        alive = [
            m for m in mutants if opening[m] != ranked[m] and self._result(m, runs[m]).status == "survived"
        ]
        runs |= self._try(label, {m: [t for t in ranked[m] if t not in runs[m].outcomes] for m in alive})
        for mutant, run in runs.items():
            self._kills[mutant.statement].update(self._killers(run))
            if mutant.part:
                self._kills[mutant.part].update(self._killers(run))
        return runs

    def _try(self, label: str, tests: Mapping[Mutant, Sequence[str]]) -> dict[Mutant, Run]:
        plans = [Variant(tests[m], m.content, m.swap if self._can_swap(m) else None) for m in tests]
        return dict(
            zip(tests, self._variants.run(label, plans, stop_early=not self._all_killers), strict=True)
        )

    def _reaching(self, mutant: Mutant) -> Collection[str]:
        lines, coverage = mutant.statement, self._coverage
        if not coverage.loading.isdisjoint(lines) or not coverage.shared.isdisjoint(lines):
            return self._position
        return self._by_line[None] | self._running(lines)

    def _running(self, lines: Iterable[int]) -> set[str]:
        return set().union(*(self._by_line.get(line, ()) for line in lines))

    def _ranked(self, mutant: Mutant) -> list[str]:
        if self._all_killers:
            return sorted(self._reaching(mutant), key=self._position.__getitem__)
        part, here = mutant.part, self._kills[mutant.statement]
        near, name = (self._kills[part], part.name.strip("_").lower()) if part else (here, "")
        users = self._running(part.uses if part and part.kind == "constant" else mutant.statement)

        def unlikeliness(test: str) -> tuple[int, ...]:
            return (
                -here[test],
                -near[test],
                test not in users,
                name not in test.lower(),
                self._position[test],
            )

        return sorted(self._reaching(mutant), key=unlikeliness)

    def _opening(self, mutant: Mutant, ranked: list[str]) -> list[str]:
        """A mutant that is imported afresh pays for each file collected, so it meets the likeliest first."""
        if self._all_killers or self._can_swap(mutant):
            return ranked
        file = ranked[0].partition("::")[0]
        return [test for test in ranked if test.partition("::")[0] == file]

    def _can_swap(self, mutant: Mutant) -> bool:
        """Not if the part was used during import: what came of it then would stay unmutated."""
        return mutant.part is not None and self._coverage.loading.isdisjoint(mutant.part.uses)

    def _doubtful(self, runs: dict[Mutant, Run]) -> list[Mutant]:
        """Mutants killed by tests that fail on the original too, when they run in that company and order."""
        orders = {m: (self._can_swap(m), *run.outcomes) for m, run in runs.items() if self._killers(run)}
        longest = _without_prefixes(orders.values())
        controls = [
            Variant([*map(str, tests)], lambda: self._content, (lambda: None) if swapped else None)
            for swapped, *tests in longest
        ]
        checked = zip(longest, self._variants.run("Checking kills", controls, stop_early=True), strict=True)
        unsound = {(order[0], *run.outcomes) for order, run in checked if self._killers(run)}
        return [m for m, order in orders.items() if any(order[: len(start)] == start for start in unsound)]

    def _retry_in_full(self, mutants: list[Mutant]) -> dict[Mutant, Run]:
        """The slow way: a fresh import and the whole suite in its own order."""
        if not mutants:
            return {}
        contents = [lambda: self._content, *(mutant.content for mutant in mutants)]
        plans = [Variant(list(self._coverage.by_test), content) for content in contents]
        control, *runs = self._variants.run("Retesting mutants", plans, stop_early=False)
        for flaky in self._killers(control):
            del self._position[flaky]
        return dict(zip(mutants, runs, strict=True))

    def _killers(self, run: Run) -> tuple[str, ...]:
        return tuple(
            t for t, outcome in run.outcomes.items() if outcome.status in REJECTS and t in self._position
        )

    def _result(self, mutant: Mutant, run: Run | None) -> MutantResult:
        if run is None:
            return MutantResult(mutant, "not covered")
        if not run.outcomes or run.collection_error not in self._variants.baseline.collection_error:
            return MutantResult(mutant, "invalid")
        killers = self._killers(run)[: None if self._all_killers else 1]
        return MutantResult(mutant, "killed" if killers else "survived", killers)


def _without_prefixes(orders: Iterable[tuple[object, ...]]) -> list[tuple[object, ...]]:
    """Checking an order checks each of its beginnings."""
    ordered = sorted(set(orders))
    return [a for a, b in zip(ordered, [*ordered[1:], ()], strict=False) if b[: len(a)] != a]
