"""Keep the suite readable: drop the tests that add neither a requirement nor a kill of the best witness's mutants."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.suites.checks import case_body, check_id, checks_file, checks_path
from testgen.mutation.changes import new_positions
from testgen.vetting.evidence.runs import runnable_source
from testgen.vetting.executions import Executions
from testgen.vetting.probes.domain import traits
from testgen.workspace import Change

ADDS_NOTHING = "it adds neither a requirement nor a kill"
MIN_VALUE_TESTS = 4
MAX_WHOLE_ROWS = 10
_MOST_MUTANTS, _FEWEST_MUTANTS = 150, 15
_MOST_SUBPROCESSES = 200


@dataclass(frozen=True)
class Kills:
    mutants: int
    by_test: dict[str, set[int]]
    survivors: tuple[str, ...]
    """Diffs of the witness."""


def find_kills(
    tests: Sequence[VettedTest],
    draft: Draft,
    target: Target,
    executions: Executions,
    witness: Change,
    baseline: Change,
) -> Kills | None:
    """None where there is no Python to mutate, or no test that the witness passes."""
    cases = [test.case for test in tests if test.blocking and test.case.ballots.get(witness.name)]
    if not target.module or not cases:
        return None
    own = [case for case in cases if case.origin != "draft"]
    ids = {check_id(target, number): case.id for number, case in enumerate(own)}
    ids |= {f"{target.suite}::{case.name}": case.id for case in cases if case.draft is draft}
    sources = {
        checks_path(target): checks_file(own, target),
        target.suite: runnable_source(draft, target),
    }
    path, limit = target.task.solution, _affordable(cases, target)

    def hunt() -> tuple[int, list[tuple[str, ...]], list[str]]:
        from testgen.frameworks.python.mutants.make import PythonMutator
        from testgen.mutation.score import mutate

        report = mutate(
            PythonMutator(executions.runner),
            witness.with_files({name: source.encode() for name, source in sources.items()}),
            path,
            sorted({node.partition("::")[0] for node in ids}),
            select=list(ids),
            all_killers=True,
            lines=_changed_lines(baseline.files.get(path) or b"", witness.files[path] or b""),
            limit=limit,
        )
        return (
            report.mutants,
            [r.killed_by for r in report.results],
            [r.mutant.diff for r in report.survivors],
        )

    mutants, killers, survivors = executions.recall(hunt, witness.digest, baseline.digest, sources, list(ids))
    by_test: dict[str, set[int]] = {}
    for number, nodes in enumerate(killers):
        for node in nodes:
            by_test.setdefault(ids[node], set()).add(number)
    return Kills(mutants, by_test, tuple(survivors))


def _affordable(cases: Sequence[Case], target: Target) -> int:
    """How many mutants to try. Estimated and not timed, so that the same input gives the same suite."""
    slow = sum(
        "subprocess" in case.function.names
        if case.function
        else any(h in case_body(case) for h in target.helpers)
        for case in cases
    )
    return max(_FEWEST_MUTANTS, min(_MOST_MUTANTS, _MOST_SUBPROCESSES // max(slow, 1)))


def _changed_lines(before: bytes, after: bytes) -> set[int]:
    """Code that was there before the task is for the project's own tests to guard."""
    return {index + 1 for index in new_positions(before.splitlines(), after.splitlines())}


def minimize(
    tests: Sequence[VettedTest], mutant_kills: Mapping[str, Set[int]], asked: Set[str], *, whole_tables: bool
) -> list[VettedTest]:
    """`mutant_kills` is by test id. Tests that a question is `asked` about stay, as do examples and answers."""
    offers = {test: _offer(test, mutant_kills) for test in tests if test.in_suite}
    kept = {test for test in offers if _must_stay(test, asked)}
    covered: set[Hashable] = set()
    # A blocking test gets the first chance to cover a requirement, and a drafted one wins a tie.
    for group in ([t for t in offers if t.blocking], [t for t in offers if not t.blocking]):
        covered.update(item for test in kept.intersection(group) for item in offers[test])
        while group and offers[best := max(group, key=lambda test: len(offers[test] - covered))] - covered:
            kept.add(best)
            covered |= offers[best]
    kept |= _top_up([test for test in offers if test.blocking and test.case.claims], kept)
    kept |= _other_rows([*offers], kept) if whole_tables else set()
    marked = (
        test if test in kept or not test.in_suite else replace(test, dropped=True, reason=ADDS_NOTHING)
        for test in tests
    )
    return [test for test in marked if not (test.dropped and test.case.origin == "derived")]


def _top_up(valued: Sequence[VettedTest], kept: Set[VettedTest]) -> set[VettedTest]:
    """A one-line witness has few mutants, and two values cannot tell `n + n` from `n * n`."""
    results = {test.case.claims[0].result for test in valued if test in kept}
    spare = {test.case.claims[0].result: test for test in reversed(valued) if test not in kept}
    fresh = [test for result, test in reversed(spare.items()) if result not in results]
    others = [test for test in valued if test not in kept and test not in fresh]
    return set((fresh + others)[: max(0, MIN_VALUE_TESTS - sum(test in kept for test in valued))])


def _other_rows(tests: Sequence[VettedTest], kept: Set[VettedTest]) -> set[VettedTest]:
    """A row costs a line, and may aim at a wrong design that no mutant of a right one resembles."""
    tables: defaultdict[str, list[VettedTest]] = defaultdict(list)
    for test in tests:
        if test.case.function:
            tables[test.case.function.name].append(test)
    whole = [rows for rows in tables.values() if len(rows) <= MAX_WHOLE_ROWS and not kept.isdisjoint(rows)]
    return {row for rows in whole for row in rows if row.blocking}


def _must_stay(test: VettedTest, asked: Set[str]) -> bool:
    return test.case.origin in ("example", "answer") or test.evidence == "answered" or test.case.id in asked


def _offer(test: VettedTest, mutant_kills: Mapping[str, Set[int]]) -> set[Hashable]:
    case = test.case
    offer: set[Hashable] = {("requirement", case.requirement.casefold())} if case.requirement else set()
    if case.function and not case.claims and not case.requirement:
        offer.add(
            ("function", case.function.name)
        )  # mutants cannot show what a test of, say, the source adds
    if test.blocking:
        offer |= {("example", claim) for claim in case.claims if test.evidence == "example"}
        offer |= {trait for call in case.calls for trait in traits(call) if trait[1].startswith("type ")}
        offer |= {("witness", name) for name, passed in case.ballots.items() if not passed}
        offer |= {("mutant", number) for number in mutant_kills.get(case.id, ())}
        offer |= set() if case.regression or test.passes_on_stub else {"fails before the work is done"}
    return offer
