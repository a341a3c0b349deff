"""Score a suite by the mutants of a solution that it rejects."""

import posixpath
from collections.abc import Collection, Mapping, Sequence

from testgen.frameworks.python.mutants.make import Mutant, make_mutants
from testgen.frameworks.python.runner import NO_FILES, Runner, Variants, module_name
from testgen.frameworks.records import Run
from testgen.mutation.hunt import REJECTS, Hunt
from testgen.mutation.report import MutantResult, MutationReport
from testgen.support.errors import InputError
from testgen.workspace import Change

__all__ = ["MutantResult", "MutationReport", "mutate"]


def mutate(
    runner: Runner,
    solution: Change,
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
    original = Change(solution.name, {**solution.files, path: content})
    beside = {name: data for name, data in files.items() if name != path}
    variants = Variants(runner, original, path, tests, files=beside, select=select)
    _require_passing_test(variants.baseline, path)
    results = Hunt(variants, content, all_killers).run(mutants)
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
        if outcome.status in REJECTS
    }


def _require_passing_test(baseline: Run, path: str) -> None:
    if not any(outcome.status == "passed" for outcome in baseline.outcomes.values()):
        failure = next((f"{test}: {why}" for test, why in _failing(baseline).items()), "no test ran")
        raise InputError(
            f"{path}: no test passes on it as it is ({baseline.collection_error or failure}), so none "
            "can tell a mutant from it. Make the suite pass first."
        )


def _discount_broken_imports(
    runner: Runner, original: Change, path: str, results: list[MutantResult]
) -> list[MutantResult]:
    """Tests that import the file late, or in a subprocess, fail where others would not be collected."""
    killed = [result.mutant for result in results if result.status == "killed"]
    solutions = [Change(original.name, {**original.files, path: mutant.content()}) for mutant in killed]
    preamble = f"__import__({module_name(runner.project, path)!r})"
    if runner.observe(["0"], [original], preamble=preamble)[0][0].kind == "unloaded":
        return results  # a script, whose top level is its behaviour
    loads = runner.observe(["0"], solutions, preamble=preamble)
    broken = {mutant for mutant, (seen,) in zip(killed, loads, strict=True) if seen.kind == "unloaded"}
    return [
        MutantResult(result.mutant, "invalid") if result.mutant in broken else result for result in results
    ]
