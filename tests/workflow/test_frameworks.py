import os

import pytest

from testgen.support.config import Settings
from testgen.workflow.testing import Tester
from tests.support import require_program, write_files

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


def test_a_command_that_names_no_framework_counts_by_its_report(workspace):
    write_files(workspace, {"r.txt": '<testsuite><testcase name="a"/></testsuite>'})

    def run(command, seconds=None):
        return Tester(workspace, Settings(test_command=command), seconds=seconds).run()

    assert run("cp r.txt junit.xml").passed
    assert not any(run(command).passed for command in ("true", "cat r.txt; exit 3", "echo '<testsuite/>'"))
    assert "could not start" in run("no-such-program").unavailable
    assert "(--run-timeout)" in run("cat r.txt; sleep 600", 0.1).errors[0]


@pytest.mark.parametrize(
    ("command", "other_test", "name"),
    [
        ("pytest -q", "a.test.js", "pytest"),
        ("python -m unittest", "a.test.js", "unittest"),
        ("make test", "test_b.py", "pytest"),
        ("make test", "a.test.js", "the test command"),
        ("go test -race ./...", "a_test.go", "go"),
        ("pytest --junitxml=a.xml && jest --json", "a.test.js", "the test command"),
        ("jest && mocha", "a.test.js", "the test command"),
        ("npx jest --silent", "a.test.js", "jest"),
    ],
)
def test_a_command_that_may_run_other_languages_counts_by_its_report(workspace, command, other_test, name):
    write_files(workspace, {"Makefile": "test:\n\tpytest\n", "test_a.py": "", other_test: ""})
    assert Tester(workspace, Settings(test_command=command)).name == name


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
    results = Tester(workspace, Settings(test_timeout=0.05, framework="unittest")).run()
    named = {
        test.removeprefix("tests/testsums.py::Sums::test_"): status
        for test, status in statuses(results).items()
    }
    assert named == {"adds": "passed", "each": "failed", "spins": "failed", "waits": "skipped"}
    assert "No module named 'nothing'" in results.errors[0]


def test_a_pytest_collection_error_is_no_pass(workspace):
    write_files(workspace, {"test_a.py": "def test_a(): assert 1", "test_b.py": "import nothing"})
    results = Tester(workspace, Settings()).run()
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
    tester = Tester(write_files(workspace, files), Settings(framework=name.partition(":")[0]))
    results = tester.run()
    found = {
        (test.partition("::")[0], test.split("::")[-1], status) for test, status in statuses(results).items()
    }
    assert found == {
        ("a.test.js", *row) for row in [("adds", "passed"), ("breaks", "failed"), ("waits", "skipped")]
    }
    assert len(results.errors) == 1
    assert "boom" in results.errors[0]
    again = tester.run(results.having("failed"))
    assert (statuses(again), again.errors) == ({"a.test.js::sums::breaks": "failed"}, ())


def test_a_part_whose_runner_is_missing_is_nothing_for_an_agent_to_fix(workspace, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    files = {
        "package.json": '{"scripts": {"test": "vitest"}}',
        "a.test.js": "",
        "test_a.py": "def test_a(): ...",
    }
    results = Tester(write_files(workspace, files), Settings()).run()
    assert (results.having("passed"), "not installed" in results.unavailable) == (["test_a.py::test_a"], True)


def test_a_file_with_no_tests_is_no_pass_for_node(workspace):
    require_program("node")
    results = Tester(write_files(workspace, {"a.test.js": ""}), Settings(framework="node")).run()
    assert (results.tally, results.passed) == ("no test ran", False)
