"""Score a suite by the mutants of a solution that it rejects."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from testgen.errors import InputError
from testgen.runner import NO_FILES, Run, Runner, Solution, Variant, Variants, module_name
from testgen.vetting.mutants import Function, Mutant, make_mutants
from testgen.vetting.mutation_report import MutantResult, MutationReport

__all__ = ["MutantResult", "MutationReport", "mutate"]

_REJECTS = ("failed", "error", "timeout", "crashed")
_SCOUTS = 5
"""One mutant in this many goes first, to learn which tests are good at killing its neighbours."""


def mutate(
    runner: Runner,
    solution: Solution,
    path: str,
    tests: Sequence[str],
    *,
    files: Mapping[str, bytes] = NO_FILES,
    select: Sequence[str] | None = None,
    all_killers: bool = False,
    lines: Collection[int] | None = None,
    limit: int | None = None,
) -> MutationReport:
    """Mutate the file `path`, as the solution or else the workspace has it, and run `tests` on each mutant.

    A mutant's run ends at its first killer unless `all_killers` is set. `lines` keeps the mutants on
    those lines, and `limit` an even spread of that many.
    """
    path = posixpath.normpath(path)
    content = runner.read(solution, path)
    if content is None:
        raise InputError(f"{path}: no such file in the workspace. Name the solution with --solution.")
    mutants = _spread(make_mutants(content, path, lines), limit)
    original = Solution(solution.name, {**solution.files, path: content})
    beside = {name: data for name, data in files.items() if name != path}
    variants = Variants(runner, original, path, tests, files=beside, select=select)
    _require_passing_test(variants.baseline, path)
    results = _Hunt(variants, content, all_killers).run(mutants)
    if not variants.coverage.loading:
        results = _discount_broken_imports(runner, original, path, results)
    return MutationReport(
        path, tuple(results), _failing(variants.baseline), variants.baseline.collection_error
    )


def _spread(mutants: list[Mutant], limit: int | None) -> list[Mutant]:
    if limit is None or limit >= len(mutants):
        return mutants
    return [mutants[index * len(mutants) // limit] for index in range(limit)]


def _failing(run: Run) -> dict[str, str]:
    return {
        test: ": ".join(
            filter(None, [outcome.exception or outcome.status, outcome.message.partition("\n")[0]])
        )
        for test, outcome in run.outcomes.items()
        if outcome.status in _REJECTS
    }


def _require_passing_test(baseline: Run, path: str) -> None:
    if not any(outcome.status == "passed" for outcome in baseline.outcomes.values()):
        failure = next((f"{test}: {why}" for test, why in _failing(baseline).items()), "no test ran")
        raise InputError(
            f"{path}: no test passes on it as it is ({baseline.collection_error or failure}), so none "
            "can tell a mutant from it. Make the suite pass first."
        )


def _discount_broken_imports(
    runner: Runner, original: Solution, path: str, results: list[MutantResult]
) -> list[MutantResult]:
    """Tests that import the file late, or in a subprocess, fail where others would not be collected."""
    killed = [result.mutant for result in results if result.status == "killed"]
    solutions = [Solution(original.name, {**original.files, path: mutant.content()}) for mutant in killed]
    preamble = f"__import__({module_name(runner.project, path)!r})"
    if runner.observe(["0"], [original], preamble=preamble)[0][0].kind == "unloaded":
        return results  # a script, whose top level is its behaviour
    loads = runner.observe(["0"], solutions, preamble=preamble)
    broken = {mutant for mutant, (seen,) in zip(killed, loads, strict=True) if seen.kind == "unloaded"}
    return [
        MutantResult(result.mutant, "invalid") if result.mutant in broken else result for result in results
    ]


class _Hunt:
    """Runs on each mutant only the tests that reach it, likeliest killer first, and checks each kill."""

    def __init__(self, variants: Variants, content: bytes, all_killers: bool) -> None:
        self._variants, self._content, self._all_killers = variants, content, all_killers
        self._coverage = variants.coverage
        outcomes = variants.baseline.outcomes
        self._errors_before = len(variants.baseline.collection_error.splitlines())
        passing = [test for test, outcome in outcomes.items() if outcome.status == "passed"]
        self._position = {test: index for index, test in enumerate(passing)}
        self._whole_suite = [test for test in outcomes if test in self._coverage.by_test]
        self._by_line: defaultdict[int | None, set[str]] = defaultdict(set)
        for test in passing:
            reached = self._coverage.by_test[test]
            for line in [None] if reached is None else reached:
                self._by_line[line].add(test)
        self._kills: defaultdict[Function | range | None, Counter[str]] = defaultdict(Counter)

    def run(self, mutants: list[Mutant]) -> list[MutantResult]:
        covered = [mutant for mutant in mutants if self._reaching(mutant)]
        scouts = [] if self._all_killers else covered[::_SCOUTS]
        runs = self._attack("Scouting mutants", scouts)
        runs |= self._attack("Testing mutants", [mutant for mutant in covered if mutant not in runs])
        runs |= self._retry_in_full(self._doubtful(runs))
        return [self._result(mutant, runs.get(mutant)) for mutant in mutants]

    def _attack(self, label: str, mutants: list[Mutant]) -> dict[Mutant, Run]:
        plans = [Variant(self._ranked(m), m.content, m.swap if self._can_swap(m) else None) for m in mutants]
        runs = dict(
            zip(mutants, self._variants.run(label, plans, stop_early=not self._all_killers), strict=True)
        )
        for mutant, run in runs.items():
            for neighbourhood in (mutant.function, mutant.statement):
                self._kills[neighbourhood].update(self._killers(run))
        return runs

    def _reaching(self, mutant: Mutant) -> Collection[str]:
        lines, coverage = mutant.statement, self._coverage
        if not coverage.loading.isdisjoint(lines) or not coverage.shared.isdisjoint(lines):
            return self._position
        return self._by_line[None].union(*(self._by_line[line] for line in lines))

    def _ranked(self, mutant: Mutant) -> list[str]:
        if self._all_killers:
            return sorted(self._reaching(mutant), key=self._position.__getitem__)
        here, near = self._kills[mutant.statement], self._kills[mutant.function]
        direct = self._by_line[mutant.line]
        name = mutant.function.name.strip("_").lower() if mutant.function else ""

        def unlikeliness(test: str) -> tuple[int, ...]:
            return (
                -here[test],
                -near[test],
                test not in direct,
                name not in test.lower(),
                self._position[test],
            )

        return sorted(self._reaching(mutant), key=unlikeliness)

    def _can_swap(self, mutant: Mutant) -> bool:
        """Not if the function ran during import: what it returned then would stay unmutated."""
        return mutant.function is not None and self._coverage.loading.isdisjoint(mutant.function.body)

    def _doubtful(self, runs: dict[Mutant, Run]) -> list[Mutant]:
        """Kills by tests that also fail on the original when they run in that company and order."""
        orders = {
            m: (tuple(run.outcomes), self._can_swap(m)) for m, run in runs.items() if self._killers(run)
        }
        distinct = list(dict.fromkeys(orders.values()))
        unchanged = Variant((), lambda: self._content)
        controls = [
            replace(unchanged, tests=tests, swap=(lambda: None) if swapped else None)
            for tests, swapped in distinct
        ]
        checked = self._variants.run("Checking kills", controls, stop_early=True)
        unsound = {order for order, run in zip(distinct, checked, strict=True) if self._killers(run)}
        return [mutant for mutant, order in orders.items() if order in unsound]

    def _retry_in_full(self, mutants: list[Mutant]) -> dict[Mutant, Run]:
        """The slow way: a fresh import and the whole suite in its own order."""
        if not mutants:
            return {}
        contents = [lambda: self._content, *(mutant.content for mutant in mutants)]
        plans = [Variant(self._whole_suite, content) for content in contents]
        control, *runs = self._variants.run("Retesting mutants", plans, stop_early=False)
        for flaky in self._killers(control):
            del self._position[flaky]
        return dict(zip(mutants, runs, strict=True))

    def _killers(self, run: Run) -> tuple[str, ...]:
        return tuple(
            t for t, outcome in run.outcomes.items() if outcome.status in _REJECTS and t in self._position
        )

    def _result(self, mutant: Mutant, run: Run | None) -> MutantResult:
        if run is None:
            return MutantResult(mutant, "not covered")
        if not run.outcomes or len(run.collection_error.splitlines()) > self._errors_before:
            return MutantResult(mutant, "invalid")
        killers = self._killers(run)
        return MutantResult(
            mutant, "killed" if killers else "survived", killers if self._all_killers else killers[:1]
        )
