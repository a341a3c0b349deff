"""The facts that an analysis rests on: a test run, and the changed lines and mutants that it misses."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

from testgen.frameworks.mutating import Coverage
from testgen.frameworks.protocol import Framework
from testgen.mutation.changes import mutate_change
from testgen.mutation.report import MutantResult
from testgen.mutation.score import mutate
from testgen.support.errors import InputError, RunnerError, SandboxError
from testgen.support.events import Listener, Stage
from testgen.tasks.layout import inside
from testgen.workflow.definitions import Module, read_module
from testgen.workflow.paths import CodeTarget, is_source, language_name
from testgen.workflow.planning.criteria import untested
from testgen.workflow.planning.records import ChangedFile, Context, Findings, FoundGap
from testgen.workflow.testing import Results, Tester
from testgen.workflow.text import one_line
from testgen.workflow.tree_definitions import TreeModule, read_tree_module
from testgen.workspace import UNCHANGED, Change

MUTANTS_PER_FILE = 40
MAX_FILES = 100
MEASURING_SECONDS = 180
"""No further file is measured after this long."""
_QUICK_SUITE_SECONDS = 15
_MAX_FAILURES = 50
_OUT_OF_TIME = f"Measuring stopped after {MEASURING_SECONDS} s."


@dataclass(frozen=True)
class ChangedModule:
    """The changed lines of one module."""

    path: str
    module: Module | TreeModule
    lines: frozenset[int]

    @classmethod
    def of(cls, file: ChangedFile, module: Module | TreeModule) -> "ChangedModule":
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
        functions: list[Any] = self.module.touching(self.lines)
        return Change(
            "emptied", {self.path: self.module.without_bodies(functions).encode() if functions else b""}
        )

    def target_at(self, line: int) -> str:
        holders = [f for f in self.module.functions if line in f.lines] or self.module.touching([line])
        spans = (CodeTarget(self.path, f.name, f"{f.lines[0]}-{f.lines[-1]}") for f in holders)
        return str(next(spans, CodeTarget(self.path)))


def measure(framework: Framework, change: ChangedModule, tests: Sequence[str]) -> tuple[list[FoundGap], int]:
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
    return gaps + _surviving(change, report.survivors), report.mutants


def measure_untraced(
    framework: Framework, change: ChangedModule, seconds: float
) -> tuple[list[FoundGap], int]:
    """The same where there is no tracer, as `check` does it: a trap in a statement tells whether a test gets there."""
    if not framework.test_files() or not any(uncovered(change)):
        return list(uncovered(change)), 0
    deadline = time.monotonic() + seconds
    score = mutate_change(framework, change.emptied, UNCHANGED, seconds=seconds, limit=MUTANTS_PER_FILE)
    tried = [
        each for each in score.results if each.line in change.lines and each.status in ("killed", "survived")
    ]
    gaps = list(uncovered(change, frozenset(score.unreached.get(change.path, ()))))
    gaps += _surviving(change, [each for each in tried if each.status == "survived"])
    if score.not_tried and time.monotonic() > deadline:
        gaps += unmeasured(change, _OUT_OF_TIME)
    elif not tried and score.notes:
        gaps += unmeasured(change, score.notes[-1])
    return gaps, len(tried)


def _surviving(change: ChangedModule, survivors: Sequence[MutantResult]) -> list[FoundGap]:
    return [
        FoundGap(kind="mutant", target=change.target_at(m.line), detail=f"Line {m.line}: {m.description}")
        for m in (result.mutant for result in survivors)
    ]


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


def find_facts(context: Context, tester: Tester, listener: Listener) -> Findings:
    root = tester.root
    sources = [f for f in context.changed_files if is_source(root, f.path) and inside(root, f.path) == f.path]
    sources = [file for file in sources if (root / file.path).is_file()]
    others = [file.path for file in sources[:MAX_FILES] if not tester.can_vet(file.path)]
    changes = [
        ChangedModule.of(file, module)
        for file in sources[:MAX_FILES]
        if file.path not in others
        and (module := read_module(root, file.path) or read_tree_module(root, file.path))
    ]
    changes = [
        change
        for change in changes
        if change.lines
        and (change.module.data if isinstance(change.module, TreeModule) else change.module.tree.body)
    ]
    unparsed = [
        f.path for f in sources[:MAX_FILES] if f.path.endswith(".py") and not read_module(root, f.path)
    ]

    listener(Stage("Running the tests"))
    started = time.monotonic()
    results = _run(tester)
    is_quick = time.monotonic() - started < _QUICK_SUITE_SECONDS
    gaps, mutants = _measure(changes, context, tester, results, is_quick, listener)
    targets = [target for change in changes for target in change.targets]
    gaps += _criteria_gaps(untested(context.criteria, root, context.test_files), targets)
    gaps += [
        FoundGap(kind="unmeasured", target=p, detail="TestGen cannot trace or mutate its tests.")
        for p in others
    ]
    gaps += [FoundGap(kind="unmeasured", target=p, detail="It cannot be read as Python.") for p in unparsed]
    return Findings(
        context_digest=context.digest,
        framework=tester.name,
        tally=results.tally,
        passed=results.passed,
        cannot_run=results.unavailable or ("" if results.tests else next(iter(results.errors), "")),
        failures={t: one_line(results.tests[t].message) for t in results.having("failed")[:_MAX_FAILURES]},
        errors=[one_line(error, 800) for error in results.errors[:_MAX_FAILURES]],
        targets=[*map(str, targets), *unparsed, *others],
        gaps=gaps,
        mutants=mutants,
        other_languages=sorted({language_name(path) or "" for path in others}),
        views=[],
        warnings=[f"{len(sources):,} source files changed. The first {MAX_FILES} are analysed."]
        * (len(sources) > MAX_FILES),
    )


def _run(tester: Tester) -> Results:
    try:
        return tester.run()
    except SandboxError as error:
        return Results(unavailable=str(error))


def _measure(
    changes: Sequence[ChangedModule],
    context: Context,
    tester: Tester,
    results: Results,
    is_quick: bool,
    listener: Listener,
) -> tuple[list[FoundGap], int]:
    if results.unavailable or (results.errors and not results.tests) or not changes:
        return [gap for change in changes for gap in unmeasured(change, "The tests cannot run.")], 0
    tests = [path for path in context.test_files if path.endswith(".py") and inside(tester.root, path)]
    # A command that only writes a report cannot be traced, so the files have to be named.
    everything = tests if tester.only_reports else []
    gaps, mutants, deadline = list[FoundGap](), 0, time.monotonic() + MEASURING_SECONDS

    stack = ExitStack()
    python = cache(lambda: stack.enter_context(tester.open_for(tests)))

    def measured(change: ChangedModule) -> tuple[list[FoundGap], int]:
        if isinstance(change.module, TreeModule):
            with tester.open_for([change.path]) as framework:
                return measure_untraced(framework, change, deadline - time.monotonic())
        if not tests:
            return list(uncovered(change)), 0
        chosen = everything if is_quick else python().bearing_on(change.emptied, UNCHANGED) or everything
        return measure(python(), change, chosen)

    with stack:
        for change in changes:
            if time.monotonic() > deadline:
                gaps += unmeasured(change, _OUT_OF_TIME)
                continue
            listener(Stage(f"Measuring coverage and mutants: {change.path}"))
            try:
                found, tried = measured(change)
            except (InputError, RunnerError) as error:
                found, tried = unmeasured(change, one_line(str(error))), 0
            gaps, mutants = gaps + found, mutants + tried
    return gaps, mutants


def _criteria_gaps(criteria: Sequence[str], targets: Sequence[CodeTarget]) -> Iterator[FoundGap]:
    for criterion in criteria:
        words = set(re.findall(r"\w+", criterion, re.ASCII))
        named = [str(target) for target in targets if target.function.rpartition(".")[2] in words]
        yield from (FoundGap(kind="criterion", target=target, detail=criterion) for target in named or [""])
