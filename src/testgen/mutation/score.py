"""Score a suite by the mutants of one file that it rejects."""

from collections.abc import Collection, Sequence

from testgen.frameworks.mutating import Mutant, Mutator
from testgen.mutation.hunt import Hunt
from testgen.mutation.report import MutantResult, MutationReport
from testgen.support.errors import InputError
from testgen.workspace import Change


def mutate(
    mutator: Mutator,
    solution: Change,
    path: str,
    tests: Sequence[str],
    *,
    select: Sequence[str] | None = None,
    all_killers: bool = False,
    lines: Collection[int] | None = None,
    limit: int | None = None,
) -> MutationReport:
    """Mutate the file `path`, as the solution has it, and run `tests` on each mutant.

    A mutant's run ends at its first killer unless `all_killers` is set. `lines` keeps the mutants on
    those lines, and `limit` an even spread of that many.
    """
    content = solution.files.get(path)
    if content is None:
        raise InputError(f"{path}: no such file in the workspace. Name the solution with --solution.")
    mutants = _spread(mutator.mutants(path, content, lines), limit)
    hunt = Hunt(mutator, solution, [path], all_killers=all_killers)
    hunt.trace(tests, select)
    errors = "\n".join(hunt.collection_errors)
    if not any(outcome.status == "passed" for outcome in hunt.outcomes.values()):
        failure = next((f"{test}: {why}" for test, why in hunt.failing.items()), "no test ran")
        raise InputError(
            f"{path}: no test passes on it as it is ({errors or failure}), so none "
            "can tell a mutant from it. Make the suite pass first."
        )
    results = hunt.run_all(mutants)
    if not hunt.loading[path]:
        broken = mutator.unloadable(solution, [r.mutant for r in results if r.status == "killed"])
        results = [MutantResult(r.mutant, "invalid") if r.mutant in broken else r for r in results]
    return MutationReport(path, tuple(results), hunt.failing, errors)


def _spread(mutants: list[Mutant], limit: int | None) -> list[Mutant]:
    if limit is None or limit >= len(mutants):
        return mutants
    return [mutants[index * len(mutants) // limit] for index in range(limit)]
