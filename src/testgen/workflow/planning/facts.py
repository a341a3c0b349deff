"""The facts that an analysis rests on. No model is called."""

import re
import time
from collections.abc import Iterator, Sequence

from testgen.support.errors import InputError, RunnerError, SandboxError
from testgen.support.events import Listener, Stage
from testgen.tasks.layout import inside
from testgen.workflow.definitions import read_module
from testgen.workflow.paths import CodeTarget, is_source, language_of
from testgen.workflow.planning.criteria import untested
from testgen.workflow.planning.measure import ChangedModule, measure, uncovered, unmeasured
from testgen.workflow.planning.records import Context, Findings, FoundGap
from testgen.workflow.testing import Results, Tester
from testgen.workflow.text import one_line
from testgen.workspace import UNCHANGED

MAX_FILES = 100
MEASURING_SECONDS = 180
"""No further file is measured after this long."""
_QUICK_SUITE_SECONDS = 15
_MAX_FAILURES = 50


def find_facts(context: Context, tester: Tester, listener: Listener) -> Findings:
    root = tester.root
    sources = [f for f in context.changed_files if is_source(root, f.path) and inside(root, f.path) == f.path]
    sources = [file for file in sources if (root / file.path).is_file()]
    changes = [
        ChangedModule.of(f, module) for f in sources[:MAX_FILES] if (module := read_module(root, f.path))
    ]
    changes = [change for change in changes if change.lines and change.module.tree.body]
    others = [file.path for file in sources[:MAX_FILES] if not file.path.endswith(".py")]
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
        FoundGap(kind="unmeasured", target=p, detail="Coverage and mutants are for Python only.")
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
        other_languages=sorted({language_of(path) or "" for path in others}),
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
    tests = [path for path in context.test_files if path.endswith(".py") and inside(tester.root, path)]
    if results.unavailable or not changes:
        return [gap for change in changes for gap in unmeasured(change, "The tests cannot run.")], 0
    if not tests:
        return [gap for change in changes for gap in uncovered(change)], 0
    # A command that only writes a report cannot be traced, so the files have to be named.
    everything = tests if tester.reporting_command else []
    gaps, mutants, deadline = [], 0, time.monotonic() + MEASURING_SECONDS
    with tester.open_python() as framework:
        for change in changes:
            if time.monotonic() > deadline:
                gaps += unmeasured(change, f"Measuring stopped after {MEASURING_SECONDS} s.")
                continue
            listener(Stage(f"Measuring coverage and mutants: {change.path}"))
            chosen = everything if is_quick else framework.bearing_on(change.emptied, UNCHANGED) or everything
            try:
                found, tried = measure(framework, change, chosen)
            except (InputError, RunnerError) as error:
                found, tried = unmeasured(change, one_line(str(error))), 0
            gaps, mutants = gaps + found, mutants + tried
    return gaps, mutants


def _criteria_gaps(criteria: Sequence[str], targets: Sequence[CodeTarget]) -> Iterator[FoundGap]:
    for criterion in criteria:
        words = set(re.findall(r"\w+", criterion, re.ASCII))
        named = [str(target) for target in targets if target.function.rpartition(".")[2] in words]
        yield from (FoundGap(kind="criterion", target=target, detail=criterion) for target in named or [""])
