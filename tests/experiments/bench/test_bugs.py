"""The benchmark on bug reports, with a tiny stand-in for a release."""

import difflib
import json
import subprocess
import sys
import unittest
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from testgen.experiments.bench.bugs import attempts, checkout
from testgen.experiments.bench.bugs.branches import bench_branches, cover_up
from testgen.experiments.bench.bugs.checkout import Setup
from testgen.experiments.bench.bugs.reports import BugReport, RecordedAttempt, RecordedDraft, read_reports
from testgen.experiments.bench.bugs.table import ROWS, bench_bugs, sum_up
from testgen.experiments.bench.bugs.verdicts import Judgement, ReportResult
from testgen.experiments.bench.bugs.whole_suite import find_regressions, group_attempts
from testgen.experiments.bench.resuming import Workers
from testgen.experiments.bench.slices import Slice
from testgen.experiments.evolution.measuring.fitness import Rejections
from testgen.experiments.evolution.replaying import reports
from testgen.support.config import Settings
from testgen.support.errors import InputError

CALC = "def half(n):\n    return n // 2\n\n\ndef size(n):\n    return n\n"
TESTS = "from calc import half, size\n\n\ndef test_half():\n    assert half(4) == 2\n"


def diff(path, old, new):
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}")
    return f"diff --git a/{path} b/{path}\n{''.join(lines)}"


def fix(size, half="n // 2"):
    return diff("calc.py", CALC, f"def half(n):\n    return {half}\n\n\ndef size(n):\n    return {size}\n")


def added(*asserts):
    tests = "".join(f"\n\ndef test_new_{n}():\n    assert {text}\n" for n, text in enumerate(asserts))
    return diff("tests/test_calc.py", TESTS, TESTS + tests)


REPORT = BugReport(
    "size",
    "sympy==0.1",
    "The size of a negative number comes out negative.",
    (RecordedDraft(added("size(-2) == 2", "size(-3) == 0")),),
    (
        RecordedAttempt(fix("max(n, -n)"), True),
        RecordedAttempt(fix("n if n > 0 else 0"), False),
        RecordedAttempt(fix("-n if n < 0 else n"), True),
        RecordedAttempt(fix("abs(n)", half="n"), False),
        RecordedAttempt(fix("n if n >= 0 else -n"), True),
        RecordedAttempt(fix("abs(-n)"), True),
    ),
    fix("abs(n)"),
    added("size(-5) == 5"),
)


@pytest.fixture
def setup(testgen_home, monkeypatch):
    """The release and its environment are there already, so nothing is fetched."""
    folder = testgen_home / "bench/releases"
    (folder / "sympy-0.1/tests").mkdir(parents=True)
    (folder / "sympy-0.1/calc.py").write_text(CALC)
    (folder / "sympy-0.1/tests/test_calc.py").write_text(TESTS)
    script = "git init -qb main && git add . && git -c user.name=a -c user.email=a@b commit -qm release"
    subprocess.run(["sh", "-c", script], cwd=folder / "sympy-0.1", check=True)
    monkeypatch.setattr(checkout, "_environment", lambda *_: Path(sys.executable))
    return Setup(sys.executable)


@pytest.mark.slow
def test_a_report_goes_through_the_commands_and_the_simple_rules(setup):
    table = bench_bugs([REPORT], setup, Workers(), whole_runs=0)

    [result] = table.reports
    assert not result.error
    assert result.rows["project_tests"] == Judgement(False, ["3"])
    assert result.rows["as_written"] == Judgement(True, ["fix", "1", "3", "5"])
    assert result.rows["vetted"] == result.rows["two_witnesses"] == Judgement(True, ["1", "3"])
    assert table.peak_mb > 0
    assert bench_bugs([REPORT], setup, Workers(), whole_runs=0) == table  # kept, times and all


@pytest.mark.slow
def test_evolution_replays_a_report_with_each_precision_in_force(setup, monkeypatch):
    monkeypatch.setattr(reports, "PRECISIONS", (1.0,))
    command, said = checkout.Checkout.testgen, []

    def watched(self, *words):
        done = command(self, *words)
        said.extend(["precision_weight 1," in str(done.document["warnings"])] if words[0] == "vet" else [])
        return done

    monkeypatch.setattr(checkout.Checkout, "testgen", watched)
    report = replace(REPORT, attempts=REPORT.attempts[:5])

    found = [reports.replay_report(report, value, Settings(python=sys.executable)) for value in (0.6, 1.0)]

    # The attempt that breaks an old test is caught anyway, and so is not counted.
    assert [replay.rejected for (replay,) in found] == [Rejections(False, (), (True,))] * 2
    assert said == [False, True]


@pytest.mark.slow
def test_a_report_is_replayed_as_branches(setup):
    table = bench_branches([REPORT], setup, Workers(), whole_runs=0)

    assert [(share.hits, share.total) for share in table.rows.values()] == [(1, 1)] * 5


@pytest.mark.slow
def test_a_regression_in_a_shared_run_is_traced_to_its_attempt(setup):
    attempts = [("harmless", added("True")), ("harmful", fix("n", half="n"))]

    found = find_regressions((REPORT.release, attempts, setup))

    assert [(each.broken, each.selected) for each in found] == [(0, 0), (1, 1)]


def test_nothing_counts_as_caught_where_the_real_fix_is_rejected():
    def result(*rejected):
        rows = dict.fromkeys(ROWS, Judgement(True, list(rejected)))
        seconds = {"vet": [1.0], "lock": [1.0], "verify": [1.0]}
        return ReportResult("a", "sympy==1", ["1"], ["3", "5"], rows, seconds=seconds)

    failed = ReportResult("b", "sympy==1", ["1"], ["3"], error="vet: timed out")

    table = sum_up([result("3"), result("fix", "1", "3", "5"), failed], None, None)

    row = table.rows[0]
    shares = (table.verdicts, row.rejects_fix, row.reproduces, row.wrong_caught, row.right_rejected)
    assert [(share.hits, share.total) for share in shares] == [(2, 3), (1, 2), (1, 2), (1, 4), (1, 2)]


def test_attempts_that_share_a_file_do_not_share_a_run():
    def report(name, path):
        return BugReport(
            name, "Django==1", "", (), (RecordedAttempt(diff(path, "a\n", "b\n"), False),), "", ""
        )

    groups = group_attempts([report("x", "a.py"), report("y", "a.py"), report("z", "b.py")])

    assert [[name for name, _ in attempts] for _, attempts in groups] == [["x/0", "z/0"], ["y/0"]]


@pytest.mark.parametrize("how", ["deleted", "skipped", "rewritten"])
def test_a_covered_up_test_no_longer_fails(how):
    source = b"class T(TestCase):\n    @same\n    def test_a(self):\n        assert 0\n    def test_b(self): assert 0\n"
    names = {"TestCase": unittest.TestCase, "same": lambda function: function}
    exec(cover_up("t.py", source, {"t.py::T::test_a"}, how), names)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(names["T"]).run(unittest.TestResult())

    assert [test.id().rpartition(".")[2] for test, _ in result.failures] == ["test_b"]


def test_reports_are_read_and_a_bad_line_is_named(tmp_path):
    (tmp_path / "cases.jsonl").write_text(json.dumps(asdict(REPORT)) + "\n")
    assert read_reports(tmp_path, Slice()) == [REPORT]
    assert (REPORT.witnesses, REPORT.judged) == ([0, 2, 4], [1, 3, 5])

    (tmp_path / "cases.jsonl").write_text(json.dumps(asdict(REPORT)) + '\n{"id": "b"}')
    with pytest.raises(InputError, match=r"line 2: not a bug report \(release"):
        read_reports(tmp_path, Slice())


def test_attempts_that_tie_count_as_a_pick_at_random_among_them():
    right = {"a": True, "b": False, "c": False, "d": False}
    tied = [{"witness": name, "rank": rank} for name, rank in zip("abcd", (1, 1, 3, 3), strict=True)]
    table = attempts.sum_up([attempts.ComparedReport("one", right, tied, tied[:1])])
    assert [row.right.value for row in table.rows.values()] == [0.25, 0.5, 1, 1]
    assert table.rows["compare, no question"].lift.value == 0.25
