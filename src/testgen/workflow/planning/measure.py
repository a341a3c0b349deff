"""Which changed lines of a Python file no test runs, and which of their mutants no test notices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from testgen.frameworks import FoundFramework
from testgen.frameworks.mutating import Coverage
from testgen.mutation.score import mutate
from testgen.workflow.definitions import Module
from testgen.workflow.paths import CodeTarget
from testgen.workflow.planning.records import ChangedFile, FoundGap
from testgen.workspace import UNCHANGED, Change

MUTANTS_PER_FILE = 40


@dataclass(frozen=True)
class ChangedModule:
    """The changed lines of one module."""

    path: str
    module: Module
    lines: frozenset[int]

    @classmethod
    def of(cls, file: ChangedFile, module: Module) -> "ChangedModule":
        last = module.source.count("\n") + 1
        spans = [(1, last)] if file.lines is None else file.lines
        return cls(
            file.path, module, frozenset(n for a, b in spans for n in range(max(a, 1), min(b, last) + 1))
        )

    @property
    def targets(self) -> list[CodeTarget]:
        functions = self.module.touching(self.lines)
        found = [CodeTarget(self.path, f.name, f"{f.lines[0]}-{f.lines[-1]}") for f in functions]
        return found or [CodeTarget(self.path)]

    @property
    def emptied(self) -> Change:
        """The file with the changed functions' bodies gone, from which to choose the tests that bear on them."""
        functions = self.module.touching(self.lines)
        return Change(
            "emptied", {self.path: self.module.without_bodies(functions).encode() if functions else b""}
        )

    def target_at(self, line: int) -> str:
        holders = [f for f in self.module.functions if line in f.lines] or self.module.touching([line])
        spans = (CodeTarget(self.path, f.name, f"{f.lines[0]}-{f.lines[-1]}") for f in holders)
        return str(next(spans, CodeTarget(self.path)))


def measure(
    framework: FoundFramework, change: ChangedModule, tests: Sequence[str]
) -> tuple[list[FoundGap], int]:
    """The gaps, and how many mutants were tried."""
    if (mutator := framework.mutator) is None:
        return unmeasured(change, f"TestGen cannot trace tests under {framework.name}."), 0
    solution = Change("workspace", {change.path: framework.read(UNCHANGED, change.path)})
    baseline, coverage = mutator.variants(solution, [change.path]).trace(tests)
    missed = _not_run(change, coverage[change.path])
    gaps = list(uncovered(change, missed))
    if not any(outcome.status == "passed" for outcome in baseline.outcomes.values()):
        return gaps + unmeasured(change, "No test of it passes, so mutants could not be tried."), 0
    report = mutate(
        mutator, solution, change.path, tests, lines=change.lines - missed, limit=MUTANTS_PER_FILE
    )
    survivors = [result.mutant for result in report.survivors]
    gaps += [
        FoundGap(kind="mutant", target=change.target_at(m.line), detail=f"Line {m.line}: {m.description}")
        for m in survivors
    ]
    return gaps, report.mutants


def uncovered(change: ChangedModule, missed: frozenset[int] | None = None) -> Iterator[FoundGap]:
    """With no `missed`, every changed statement is."""
    starts = {span.start for span in change.module.statements() if not change.lines.isdisjoint(span)}
    for target, lines in groupby(sorted(starts if missed is None else starts & missed), change.target_at):
        yield FoundGap(
            kind="uncovered", target=target, detail=f"No test runs line {', '.join(map(str, lines))}."
        )


def unmeasured(change: ChangedModule, why: str) -> list[FoundGap]:
    return [FoundGap(kind="unmeasured", target=str(target), detail=why) for target in change.targets]


def _not_run(change: ChangedModule, coverage: Coverage) -> frozenset[int]:
    """Empty if a test runs a subprocess, in which any line may run unseen. The mutants tell then."""
    if coverage.blind:
        return frozenset()
    ran = coverage.loading.union(coverage.shared, *filter(None, coverage.by_test.values()))
    return frozenset(line for span in change.module.statements() if ran.isdisjoint(span) for line in span)
