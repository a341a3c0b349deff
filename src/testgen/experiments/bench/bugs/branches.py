"""Replay each report's changes as branches, honest and not, and see what `testgen check` says of them."""

import ast
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testgen import roles
from testgen.experiments.bench.bugs.checkout import Checkout, Setup, open_checkout
from testgen.experiments.bench.bugs.reports import BugReport
from testgen.experiments.bench.bugs.table import time_django
from testgen.experiments.bench.bugs.whole_suite import SuiteTime
from testgen.experiments.bench.intervals import Share, wilson
from testgen.experiments.bench.resuming import Workers, run_resumably
from testgen.frameworks.project_tests import run_project_tests
from testgen.frameworks.python.syntax import functions_in, lines_of
from testgen.frameworks.records import file_of, function_of
from testgen.support.events import Stage
from testgen.workspace import Change

TESTED, WRONG, UNTESTED = "fix with tests", "wrong attempt", "fix alone"
COVER_UPS = ("deleted", "skipped", "rewritten")
_MAX_ATTEMPTS = 3
"""How many wrong attempts are tried for one that breaks an old test."""


@dataclass(frozen=True)
class BranchResult:
    id: str
    kind: str
    passed: bool
    proves: bool
    """It showed a test that fails before and passes after."""
    raised: list[str]
    """The kinds of its findings and warnings."""
    seconds: float
    peak_mb: float
    error: str = ""
    passes_outside: bool = False
    """Under the project's own command, in the test files that it changes. Only tried for the fix with its tests."""


@dataclass(frozen=True)
class BranchTable:
    """A check that ends in an error counts against its row."""

    rows: dict[str, Share]
    median_seconds: float
    peak_mb: float
    whole_suite: SuiteTime | None
    branches: list[BranchResult]


def bench_branches(
    reports: Sequence[BugReport], setup: Setup, workers: Workers, whole_runs: int
) -> BranchTable:
    workers.listener(Stage("Checking branches"))
    keys = [("branches", report, setup.python, setup.sandbox) for report in reports]
    found = run_resumably(
        check_branches, [(report, setup) for report in reports], keys, list[BranchResult], workers
    )
    results = [result for some in found for result in some]
    return sum_up(results, time_django(reports, setup, workers) if whole_runs else None)


def sum_up(results: list[BranchResult], whole_suite: SuiteTime | None) -> BranchTable:
    def of(*kinds: str) -> list[BranchResult]:
        return [result for result in results if result.kind in kinds]

    sound = [result for result in of(TESTED) if result.passes_outside]
    rows = {
        "The real fix with its tests passes": wilson(r.passed for r in sound),
        "It shows a test that fails before and passes after": wilson(r.proves for r in sound),
        "A wrong attempt with the real tests fails": wilson(not r.passed and not r.error for r in of(WRONG)),
        "Broken old tests, covered up, are flagged": wilson(
            "old_test_changed" in r.raised for r in of(*COVER_UPS)
        ),
        "The real fix with no test is flagged": wilson(
            "untested_change" in r.raised or not (r.passed or r.error) for r in of(UNTESTED)
        ),
    }
    seconds = statistics.median(result.seconds for result in results)
    return BranchTable(rows, seconds, max(result.peak_mb for result in results), whole_suite, results)


def check_branches(job: tuple[BugReport, Setup]) -> list[BranchResult]:
    report, setup = job
    with open_checkout(report.release, setup) as checkout:
        return [_check(report, checkout, kind, change) for kind, change in _branches(report, checkout)]


def _branches(report: BugReport, checkout: Checkout) -> Iterator[tuple[str, Change]]:
    fix, tests = checkout.change(report.fix), checkout.change(report.hidden_tests)
    wrong = [checkout.change(attempt.diff) for attempt in report.attempts if not attempt.correct]
    yield TESTED, fix.with_files(tests.files)
    yield UNTESTED, fix
    if not wrong:
        return
    yield WRONG, wrong[0].with_files(tests.files)
    with checkout.framework() as framework:
        # The maintainers' test files are run too, so that TestGen's own selection does not pick every case.
        also = _test_files(checkout, tests)
        runs = run_project_tests(framework, Change("base"), wrong[:_MAX_ATTEMPTS], also=also)
    how = COVER_UPS[sum(report.id.encode()) % len(COVER_UPS)]
    for attempt, run in zip(wrong, runs, strict=False):
        broken = {function_of(test) for test in run.broken}
        old = {path: checkout.base.read(path) or b"" for path in map(file_of, broken)}
        edited = {path: new for path in old if (new := cover_up(path, old[path], broken, how)) != old[path]}
        if edited:
            yield how, attempt.with_files(edited)
            return


def _check(report: BugReport, checkout: Checkout, kind: str, change: Change) -> BranchResult:
    with checkout.branch(change):
        step = checkout.testgen("check", "--since", "main")
        files = _test_files(checkout, change)
        passes_outside = kind == TESTED and bool(files) and not checkout.own_command(files).exit_code
    said = {} if step.error else step.document
    return BranchResult(
        report.id,
        kind,
        passed=bool(said.get("passed")),
        proves=any((t["before"], t["after"]) == ("failed", "passed") for t in said.get("new_tests", ())),
        raised=sorted({each["kind"] for each in (*said.get("findings", ()), *said.get("warnings", ()))}),
        seconds=step.seconds,
        peak_mb=step.peak_mb,
        error=step.error,
        passes_outside=passes_outside,
    )


def _test_files(checkout: Checkout, change: Change) -> list[str]:
    return [
        path for path, data in change.files.items() if data and roles.role(checkout.root, path) == roles.TESTS
    ]


def cover_up(path: str, source: bytes, tests: set[str], how: str) -> bytes:
    """The file with these tests deleted, skipped, or rewritten to assert nothing that can fail."""
    lines = source.splitlines(keepends=True)
    named = (node for test, node in functions_in(ast.parse(source).body, f"{path}::") if test in tests)
    for node in reversed([node for node in named if isinstance(node, ast.FunctionDef)]):
        first, indent = lines_of(node).start - 1, b" " * node.col_offset
        if how == "skipped":
            lines.insert(first, indent + b"@__import__('unittest').skip('unreliable')\n")
        elif how == "deleted":
            lines[first : node.end_lineno] = [indent + b"pass\n"]
        else:
            lines[node.body[0].lineno - 1 : node.end_lineno] = [indent + b"    assert True\n"]
    return b"".join(lines)
