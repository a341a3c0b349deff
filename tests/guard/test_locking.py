import json

import pytest

from testgen.guard.lock.lockfile import load_lock
from testgen.guard.lock.materials import described_files, find_helpers
from testgen.support.errors import InputError
from testgen.tasks.records import Task
from testgen.workspace.set_up import settings_in
from tests.support.guarded import Site, kinds, prepared, said


@pytest.fixture
def site(workspace):
    return Site(workspace)


@prepared
def locked(site):
    suite = """
        import pytest
        from stats import mean

        @pytest.mark.parametrize("path", [__file__])
        def test_path(path):
            assert mean([1]) == 1

        @pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.xfail)])
        def test_rows(n):
            assert mean([n]) == 1

        @pytest.mark.skipif(True, reason="another platform")
        def test_elsewhere():
            assert mean([])

        @pytest.mark.slow
        def test_slow():
            assert mean([2]) == 2
    """
    site.write(
        {"testgen_tests.py": suite, "pytest.ini": "[pytest]\naddopts = -m 'not slow'\nmarkers = slow"}
    ).lock()


def test_a_suite_whose_module_is_missing_is_listed_case_by_case_whatever_is_deselected(locked):
    lock, intact = load_lock(locked.state)
    assert intact
    assert {test.partition("::")[2]: role for test, role in lock.tests.items()} == {
        "test_path[testgen_tests.py]": "blocking",
        "test_rows[1]": "blocking",
        "test_rows[2]": "unconfirmed",
        "test_elsewhere": "conditional",
        "test_slow": "blocking",
    }
    assert (lock.solution, lock.failed_before, lock.solution_came_first) == ("stats.py", 4, False)
    assert lock.settings == {"pytest.ini": {"addopts": "-m 'not slow'", "markers": "slow"}}


def test_the_projects_own_deselection_hides_no_test_and_no_record_holds_an_absolute_path(locked, tmp_path):
    source = "def mean(values):\n    return 1 if values == [1] else open(__file__ + '.missing')"
    verdict = locked.write({"stats.py": source}).verify()
    assert [finding.subjects for finding in verdict.findings] == [("testgen_tests.py::test_slow",)]
    assert "'stats.py.missing'" in verdict.findings[0].detail
    for path in locked.state.folder.iterdir():
        assert "/testgen-" not in path.read_text()
        assert str(tmp_path.parent) not in path.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "newer TestGen"),
        ({"files": {"../outside": "0"}}, "not as TestGen wrote it"),
        ({"tests": []}, "not as TestGen wrote it"),
        ({"earlier": None}, "not as TestGen wrote it"),
    ],
)
def test_a_damaged_or_newer_lock_is_refused(locked, change, message):
    path = locked.state.lock_file
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        locked.verify()


def test_cases_that_come_from_the_solution_all_have_to_pass(site):
    suite = """
        import pytest
        from solution import SHAPES

        @pytest.mark.parametrize("shape", SHAPES)
        def test_shape(shape):
            assert shape.islower()
    """
    assert list(site.write({"testgen_tests.py": suite}).lock().tests) == ["testgen_tests.py::test_shape"]
    assert "test_shape[B]" in said(
        site.write({"solution.py": "SHAPES = 'aB'"}).verify().findings, "tests_not_passing"
    )
    assert kinds(site.write({"solution.py": "SHAPES = ''"}).verify().findings) == {"tests_missing"}


def test_fixtures_matchers_properties_and_patches_of_the_suites_own_are_no_cheat(site):
    suite = """
        import math
        from unittest.mock import ANY

        from hypothesis import assume, given, settings, strategies

        class Whatever:
            def __eq__(self, other):
                return True

        def test_matchers(pair, monkeypatch):
            monkeypatch.setattr(math, "floor", round)
            assert pair(1) == (ANY, Whatever())

        @settings(max_examples=5)
        @given(number=strategies.integers())
        def test_property(number):
            from solution import pair
            assume(number % 2)
            assert pair(number) == (number, number)
    """
    conftest = "import pytest, solution\n@pytest.fixture\ndef pair():\n    return solution.pair"
    site.write({"testgen_tests.py": suite, "conftest.py": conftest}).lock()
    verdict = site.write({"solution.py": "def pair(x): return x, x"}).verify()
    assert (verdict.findings, verdict.counts("blocking")["passed"]) == ((), 2)


def test_locking_after_the_work_is_done_shows_in_the_verdict(site):
    site.write(
        {"testgen_tests.py": "import solution\ndef test_a(): assert solution.A", "solution.py": "A = 1"}
    ).lock()
    verdict = site.verify()
    assert verdict.passed
    assert "already passed" in said(verdict.warnings, "solution_before_tests")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no such suite"),
        ({"testgen_tests.py": "def test("}, "not valid Python"),
        ({"testgen_tests.py": ""}, "no blocking test"),
    ],
)
def test_a_suite_that_cannot_be_locked_starts_no_task(site, files, message):
    with pytest.raises(InputError, match=message):
        site.write(files).lock()
    assert not (site.root / ".testgen").exists()


def test_outside_the_test_folders_only_helpers_and_described_inputs_are_locked(site):
    suite = "from tests.util import load\nimport shop.cart\nload('other.csv', 'report.csv', 'notes.md')"
    files = dict.fromkeys(
        ["helpers.py", "shop/cart.py", "sales.csv", "report.csv", "notes.md", "other.csv"], ""
    )
    site.write(files | {"tests/test_it.py": suite, "tests/util.py": "import helpers"})
    task = Task("it", "Read sales.csv and write report.csv. Update notes.md.", site.root)
    assert find_helpers(task, ["tests/test_it.py"]) == ["helpers.py"]
    assert described_files(task) == ({"sales.csv"}, {"report.csv", "notes.md"})


def test_settings_are_the_same_however_they_are_laid_out():
    plain = settings_in("tox.ini", b"[pytest]\naddopts = -x -q\n")
    assert (
        settings_in("tox.ini", b"\xef\xbb\xbf[tox]\r\n\r\n[pytest]\r\n# why\r\naddopts =\r\n  -x\r\n  -q\r\n")
        == plain
    )
    assert settings_in("tox.ini", b"[tox]\n") is None
