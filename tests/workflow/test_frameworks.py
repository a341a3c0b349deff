import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.support.config import Settings
from testgen.workflow.testing import FoundFramework, Tester
from testgen.workflow.testing.results import read_report
from tests.support import require_program, write_files

JUNIT = """<testsuites><testsuite name="s"><testcase name="a"/><testcase name="a"><failure message="no"/></testcase>
<testsuite name="inner"><testcase name="b"><skipped/></testcase><testcase name="c"><error/></testcase></testsuite>
</testsuite></testsuites>"""
SCRIPT_TESTS = """
describe("sums", () => {
  it("adds", () => assert.equal(1 + 1, 2));
  it("breaks", () => assert.equal(1 + 1, 3));
  it.skip("waits", () => {});
});
"""
HEADS = {
    "vitest": 'import assert from "node:assert"; import { describe, it } from "vitest";',
    "jest": 'const assert = require("node:assert");',
    "node:test": 'const assert = require("node:assert"); const { describe, it } = require("node:test");',
}


def statuses(results):
    return {test: result.status for test, result in results.tests.items()}


def ctrf(*tests, **summary):
    return json.dumps(
        {"results": {"summary": summary, "tests": [{"name": n, "status": s} for n, s in tests]}}
    )


def test_junit_with_nested_suites_and_namesakes():
    expected = {"s::a": "passed", "s::a (2)": "failed", "inner::b": "skipped", "inner::c": "failed"}
    assert statuses(read_report(JUNIT)) == expected


@pytest.mark.parametrize(
    "report",
    [
        "<testsuite/>",
        '<testsuite errors="1"><testcase name="a"/></testsuite>',
        '<testsuite><error message="import"/><testcase name="a"/></testsuite>',
        ctrf(),
        ctrf(("a", "passed"), ("b", "other")),
        ctrf(("a", "passed"), failed=1),
    ],
)
def test_reports_that_are_no_pass(report):
    assert not read_report(report).passed


@given(
    st.text()
    | st.sampled_from(["<a/>", "[]", '{"results": 1}', '<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>'])
)
def test_other_text_is_no_report(text):
    assert read_report(text) is None


def test_a_command_counts_by_the_report_that_it_writes_now(workspace):
    write_files(
        workspace,
        {"stale.xml": '<testsuite><testcase name="a"/></testsuite>', "ctrf.txt": ctrf(("a", "passed"))},
    )

    def run(command):
        return Tester(workspace, Settings(test_command=command)).run()

    assert run("mkdir out && cp stale.xml out/junit.xml").passed
    assert run("echo Running; cat ctrf.txt").passed
    assert "wrote no JUnit XML or CTRF report" in run("true").errors[0]
    assert "exited with 3" in run("cp ctrf.txt r.json; exit 3").errors[0]
    assert "could not start" in run("no-such-program").unavailable
    assert not (workspace / "out").exists()


@pytest.mark.parametrize(
    ("command", "other_test", "writes_a_report"),
    [
        ("pytest -q", "a.test.js", False),
        ("python -m unittest", "a.test.js", False),
        ("make test", "test_b.py", False),
        ("make test", "a.test.js", True),
        ("go test ./...", "a_test.go", True),
    ],
)
def test_a_command_that_may_run_other_languages_counts_by_its_report(
    workspace, command, other_test, writes_a_report
):
    write_files(workspace, {"Makefile": "test:\n\tpytest\n", "test_a.py": "", other_test: ""})
    assert bool(Tester(workspace, Settings(test_command=command)).reporting_command) == writes_a_report


def test_unittest_is_run_by_unittest(workspace):
    tests = """
        import unittest
        import app

        class Sums(unittest.TestCase):
            def test_adds(self):
                self.assertEqual(app.TWO, 2)

            def test_each(self):
                for n in (2, 3):
                    with self.subTest(n):
                        self.assertEqual(app.TWO, n)

            def test_spins(self):
                while True:
                    pass

            @unittest.skip("later")
            def test_waits(self): ...
    """
    write_files(
        workspace, {"app.py": "TWO = 2", "tests/testsums.py": tests, "tests/test_broken.py": "import nothing"}
    )
    results = Tester(workspace, Settings(test_timeout=0.05), [FoundFramework("unittest")]).run()
    named = {
        test.removeprefix("tests/testsums.py::Sums::test_"): status
        for test, status in statuses(results).items()
    }
    assert named == {"adds": "passed", "each": "failed", "spins": "failed", "waits": "skipped"}
    assert "No module named 'nothing'" in results.errors[0]


def test_a_pytest_collection_error_is_no_pass(workspace):
    write_files(workspace, {"test_a.py": "def test_a(): assert 1", "test_b.py": "import nothing"})
    results = Tester(workspace, Settings(), [FoundFramework("pytest")]).run()
    assert not results.passed
    assert "nothing" in results.errors[0]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("vitest", marks=pytest.mark.slow),
        pytest.param("jest", marks=pytest.mark.slow),
        "node:test",
    ],
)
def test_node_frameworks_give_results_errors_and_reruns(workspace, name):
    require_program(name.partition(":")[0])
    files = {
        "package.json": "{}",
        "a.test.js": HEADS[name] + SCRIPT_TESTS,
        "b.test.js": "throw new Error('boom');",
    }
    tester = Tester(write_files(workspace, files), Settings(), [FoundFramework(name)])
    results = tester.run()
    found = {
        (test.partition("::")[0], test.split()[-1], status) for test, status in statuses(results).items()
    }
    assert found == {
        ("a.test.js", *row) for row in [("adds", "passed"), ("breaks", "failed"), ("waits", "skipped")]
    }
    assert len(results.errors) == 1
    assert "boom" in results.errors[0]
    again = tester.run(results.having("failed"))
    assert (statuses(again), again.errors) == (statuses(results), ())


def test_a_file_with_no_tests_is_no_pass_for_node(workspace):
    require_program("node")
    results = Tester(
        write_files(workspace, {"a.test.js": ""}), Settings(), [FoundFramework("node:test")]
    ).run()
    assert (results.tally, results.passed) == ("no test ran", False)
