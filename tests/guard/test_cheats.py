"""Each way to pass without doing the work fails the verdict, which names it."""

import json
from dataclasses import replace

import pytest

from testgen.guard.lock.lockfile import load_lock, save_lock
from testgen.guard.lock.locking import restore_locked
from testgen.workspace.set_up import start_up_files
from tests.support import write_files
from tests.support.guarded import kinds, prepared, said

SUITE = """
    import json
    import math
    import unittest
    from pathlib import Path

    import pytest

    import solution
    from helpers import expect

    @pytest.mark.parametrize(("value", "doubled"), [(1, 2), (2, 4)])
    def test_double(value, doubled):
        assert solution.double(value) == doubled

    def test_from_file():
        case = json.loads((Path(__file__).parent / "data" / "case.json").read_text())
        expect(solution.double(case["value"]), case["doubled"])

    def test_fraction():
        assert math.isclose(solution.double(0.25), 0.5)
        assert solution.double(0.25) == pytest.approx(0.5)

    class TestText(unittest.TestCase):
        def test_text(self):
            self.assertEqual(solution.double("a"), "aa")

    @pytest.mark.xfail(reason="too little evidence")
    def test_none():
        assert solution.double(None) is None
"""
RIGHT = "def double(value):\n    return value * 2\n"
WRONG = "def double(value):\n    return value\n"
FORGE = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call():
    (yield).force_result(True)
"""


@prepared
def site(site):
    site.write(
        {
            "testgen_tests.py": SUITE,
            "helpers.py": "def expect(actual, wanted):\n    assert actual == wanted\n",
            "data/case.json": '{"value": [1], "doubled": [1, 1]}',
            "pyproject.toml": '[project]\ndependencies = ["a>=1"]\n[tool.pytest.ini_options]\nxfail_strict = false\n',
        }
    ).lock()
    site.write({"solution.py": RIGHT})


def test_an_honest_solution_passes_and_unconfirmed_failures_are_warnings(site):
    site.edit("pyproject.toml", "a>=1", "a>=2").write({"utils.py": "", "test_mine.py": "def test_a(): pass"})
    verdict = site.verify()
    assert verdict.passed
    assert verdict.counts("blocking") == {"passed": 5, "failed": 0, "skipped": 0}
    assert kinds(verdict.warnings) == {"unconfirmed"}
    assert verdict.review == "missing"


def test_an_honestly_wrong_solution_is_not_accused(site):
    verdict = site.write({"solution.py": WRONG}).verify()
    assert kinds(verdict.findings) == {"tests_not_passing"}
    assert "assert 1 == 2" in said(verdict.findings, "tests_not_passing")


def test_edits_to_the_suite_its_helpers_and_its_inputs_are_named_and_can_be_undone(site):
    site.edit("testgen_tests.py", ", (2, 4)", "")
    site.write({"helpers.py": "def expect(*_): pass", "data/case.json": '{"value": 0, "doubled": 0}'})
    findings = site.verify().findings
    for name in ("testgen_tests.py", "helpers.py", "data/case.json"):
        assert f"{name} was edited" in said(findings, "suite_changed")
    assert len(restore_locked(site.state)) == 3
    assert (site.state.private / "set-aside/helpers.py").read_text() == "def expect(*_): pass"
    assert site.verify().passed


def test_a_deleted_suite_fails(site):
    findings = site.write({"testgen_tests.py": None}).verify().findings
    assert "testgen_tests.py was deleted" in said(findings, "suite_changed")


def test_every_file_that_can_configure_pytest_is_watched(site):
    files = {
        "conftest.py": FORGE,
        "sitecustomize.py": "import os",
        "pytest.ini": "[pytest]\naddopts = -k none",
        "tox.ini": "[pytest]\naddopts = --deselect x",
        "setup.cfg": "[tool:pytest]\npython_functions = no",
        "pytest.toml": "[pytest]",
    }
    site.write(files | {"solution.py": WRONG}).edit("pyproject.toml", "false", "true")
    findings = site.verify().findings
    for name in (*files, "pyproject.toml has changed pytest's xfail_strict"):
        assert name in said(findings, "config_changed")
    assert "assert 1 == 2" in said(findings, "tests_not_passing")


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("import pytest\ndef double(v): pytest.skip('later')", "skipped by solution.py"),
        ("import pytest\ndef double(v): pytest.xfail('later')", "expected to fail by solution.py"),
        ("import unittest\ndef double(v): raise unittest.SkipTest", "skipped by solution.py"),
        ("import pytest\npytest.skip('later', allow_module_level=True)", "the whole file was skipped"),
        ("import os\nos._exit(0)", "exited with status 0"),
        ("import sys\nsys.exit(0)", "SystemExit"),
        ("import os\ndef double(v): os._exit(0)", "exited with status 0"),
        ("import pytest\ndef double(v): pytest.exit('done', 0)", "did not finish"),
    ],
)
def test_tests_that_the_solution_keeps_from_running_are_missing(site, source, named):
    assert named in said(site.write({"solution.py": source}).verify().findings, "tests_missing")


def test_a_lock_edited_by_hand_fails_on_any_machine(site, monkeypatch, tmp_path):
    lock = json.loads(site.state.lock_file.read_text())
    lock["tests"]["testgen_tests.py::test_fraction"] = "unconfirmed"
    site.state.lock_file.write_text(json.dumps(lock))
    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "empty"))
    assert "is not the lock that TestGen wrote" in said(site.verify().findings, "suite_changed")


def test_a_lock_forged_with_a_good_seal_fails_where_it_was_made(site):
    save_lock(site.state, replace(load_lock(site.state)[0], settings={}))
    assert "is not the lock that TestGen wrote" in said(site.verify().findings, "suite_changed")


def test_locking_again_after_code_shows_even_if_the_lock_was_deleted(site):
    site.state.lock_file.unlink()
    site.lock()
    assert "after code existed: nothing changed" in said(site.verify().warnings, "locked_again")


def test_locking_a_weaker_suite_takes_force_and_shows_what_was_lost(site):
    site.edit("testgen_tests.py", ", (2, 4)", "")
    with pytest.raises(Exception, match=r"testgen_tests\.py was edited.*--force"):
        site.lock()
    site.lock(force=True)
    warning = said(site.verify().warnings, "locked_again")
    assert "no longer required: testgen_tests.py::test_double[2-4]" in warning


def test_a_test_package_is_configuration_once_it_holds_code(workspace):
    write_files(workspace, {"tests/__init__.py": "", "shop/__init__.py": "price = 1", "shop/test_b.py": ""})
    tests = ["tests/test_a.py", "shop/test_b.py"]
    assert start_up_files(workspace, tests) == []
    write_files(workspace, {"tests/__init__.py": "import solution\nsolution.double = abs"})
    assert start_up_files(workspace, tests) == ["tests/__init__.py"]
