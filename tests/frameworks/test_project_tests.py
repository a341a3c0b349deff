"""The project's own tests on a change, in the real sandbox."""

import venv

import pytest

from testgen.frameworks.causes import cause_of_skip, likely_cause
from testgen.frameworks.choose import open_framework
from testgen.frameworks.project_tests import run_project_tests
from testgen.frameworks.records import Outcome
from testgen.support.config import Settings
from testgen.workspace import Change, Project
from tests.support import write_files
from tests.support.running import source

BASE = Change("base")


def judge(root, files, *changes, timeout=5.0, **options):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(source(text))
    changes = [Change("change", {"calc.py": source(text)}) for text in changes] or [BASE]
    with open_framework(root, Settings(test_timeout=timeout)) as framework:
        return run_project_tests(framework, BASE, changes, **options)


def names(tests):
    return sorted(test.rpartition("::")[2].partition("[")[0] for test in tests)


def test_only_what_passed_on_the_base_is_broken(tmp_path):
    tests = """
        import uuid, pytest, calc
        def test_kept(): pass
        def test_fails(): assert calc.N == 1
        def test_always_fails(): assert False
        def test_suite(): assert False
        @pytest.mark.skipif(calc.N == 2, reason="no")
        def test_now_skipped(): pass
        @pytest.mark.skip(reason="later")
        def test_always_skipped(): pass
        def test_gone(): pass
        if calc.N == 2: del test_gone
        @pytest.mark.parametrize("n,text", [(1, uuid.uuid4().hex), (3, uuid.uuid4().hex)])
        def test_random_case(n, text): assert calc.N <= n
    """
    files = {"calc.py": "N = 1", "tests/test_a.py": tests, "tests/test_b.py": "from calc import M"}
    files |= {
        "tests/conftest.py": "collect_ignore = ['test_c.py']",
        "tests/test_c.py": "def test_ignored(): pass",
    }

    same, worse, unloadable = judge(
        tmp_path, files, "N = 1  # same", "N = 2", "N = ", without=["tests/test_a.py::test_suite"]
    )

    assert not same.broken
    assert names(worse.broken) == ["test_fails", "test_gone", "test_now_skipped", "test_random_case"]
    assert names(worse.unguarded) == ["test_always_fails", "tests/test_b.py"]
    assert "fails on the base too" in worse.unguarded["tests/test_a.py::test_always_fails"]
    assert "SyntaxError" in unloadable.broken["tests/test_a.py::test_kept"]


def test_the_base_alone_says_what_cannot_be_guarded(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "test")
    tests = """
        import os, pytest
        def test_fine(): pass
        def test_needs(): os.environ["SHOP_MODE"]
        @pytest.mark.skipif(not os.getenv("SHOP_MODE"), reason="integration")
        def test_skips(): pass
    """
    [run] = judge(tmp_path, {"tests/test_a.py": tests})

    assert names(run.unguarded) == ["test_needs", "test_skips"]
    assert all("--env SHOP_MODE" in why for why in run.unguarded.values())
    assert not run.broken


@pytest.mark.slow
def test_a_slow_test_gets_its_time_and_an_endless_one_is_broken(tmp_path):
    tests = """
        import time, calc
        def test_slow():
            start = time.process_time()
            while time.process_time() - start < 0.7: pass
        def test_ends():
            while calc.N == 2: pass
    """
    [run] = judge(tmp_path, {"calc.py": "N = 1", "tests/test_a.py": tests}, "N = 2", timeout=0.1)

    assert (names(run.broken), run.unguarded, list(run.flaky)) == (["test_ends"], {}, [])


@pytest.mark.slow
def test_order_neither_hides_a_regression_nor_invents_one(tmp_path):
    tests = """
        import calc
        SEEN = []
        def test_first():
            SEEN.append(1)
            calc.use()
        def test_needs_first(): assert SEEN and calc.N == 1, len(SEEN)
        def test_leak(): assert not calc.STATE
    """
    files = {"calc.py": "N, STATE = 1, []\ndef use(): pass", "tests/test_a.py": tests}

    [run] = judge(tmp_path, files, "N, STATE = 2, []\ndef use(): STATE.append(1)")

    assert names(run.broken) == ["test_leak", "test_needs_first"]


@pytest.mark.slow
def test_a_doctest_is_guarded_but_may_go_with_its_code(tmp_path):
    one = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return {}\n'
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules",
        "calc.py": one.format(1),
        "tests/test_a.py": "def test_a(): pass",
    }

    wrong, removed = judge(tmp_path, files, one.format(2), "N = 1")

    assert (names(wrong.broken), removed.broken) == (["calc.one"], {})


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("KeyError: 'SECRET_KEY'", "--env SECRET_KEY"),
        ("ImproperlyConfigured: Set the DATABASE_URL environment variable", "--env DATABASE_URL"),
        ('connection to server at "127.0.0.1", port 5433 failed: Connection refused', "--service 5433"),
        ("Error 111 connecting to localhost:6379. Connection refused.", "--service 6379"),
        ("gaierror: [Errno -3] Temporary failure in name resolution", "--network"),
        ("ModuleNotFoundError: No module named 'numpy'", "--python"),
        ("Requested setting DEBUG, but settings are not configured.", "--test-command"),
        (Outcome("timeout"), "test_timeout"),
        ("assert 1 == 2", "fails on the base too"),
    ],
    ids=["key", "variable", "postgres", "redis", "network", "module", "runner", "time", "other"],
)
def test_a_cause_names_the_flag_that_mends_it(tmp_path, failure, remedy):
    assert remedy in likely_cause(Project(tmp_path, tmp_path / "python"), failure)


def test_a_skip_is_named_only_if_the_sandbox_may_have_caused_it(tmp_path):
    project = Project(tmp_path, tmp_path / "python")

    assert "--service" in cause_of_skip(project, "Redis is not running", b"")
    assert not cause_of_skip(project, "Database doesn't support feature(s): has_select_for_update", b"")
    assert not cause_of_skip(project, "windows only", b"")


def test_a_slow_file_of_a_large_project_is_cut_short_and_its_last_tests_are_named(tmp_path):
    tests = """
        import time, calc
        def test_slow():
            start = time.process_time()
            while time.process_time() - start < 0.3: pass
        def test_late(): assert calc.N == 1
    """
    files = {"calc.py": "N = 1", "tests/test_calc.py": tests, "tests/test_bulk.py": "#" * 700_000}
    late = "tests/test_calc.py::test_late"

    [chosen] = judge(tmp_path, files, "N = 2", timeout=0.25, first=["tests/test_calc.py"])
    [asked_for] = judge(tmp_path, files, "N = 2", timeout=0.25, also=["tests/test_calc.py"])

    assert (chosen.over_budget, names(chosen.outcomes)) == ([late], ["test_slow"])
    assert (chosen.broken, chosen.unguarded) == ({}, {})
    assert (asked_for.over_budget, list(asked_for.broken)) == ([], [late])


def test_a_few_files_of_a_large_project_show_that_nothing_loads(tmp_path):
    files = {f"tests/test_calc_{n}.py": "import calc\ndef test_it(): pass" for n in range(5)}
    files |= {"calc.py": "N = 1", "tests/test_bulk.py": "#" * 700_000}

    [run] = judge(tmp_path, files, "N = ")

    assert (len(run.broken), len(run.over_budget)) == (3, 2)
    assert all("SyntaxError" in why for why in run.broken.values())


def test_several_changes_share_the_files_that_one_would_get(tmp_path):
    files = {
        f"tests/test_{name}_{n}.py": f"import {name}\n" + "#" * 100_000 for name in "ab" for n in range(4)
    }
    write_files(tmp_path, files | {"a.py": "", "b.py": ""})
    changes = [Change(name, {f"{name}.py": b"N = 1"}) for name in "ab"]

    with open_framework(tmp_path, Settings()) as framework:
        alone = [framework.bearing_on(BASE, change) for change in changes]
        first, second = run_project_tests(framework, BASE, changes)

    assert [len(files) for files in alone] == [2, 2]
    assert first.files == second.files == [alone[0][0], alone[1][0]]


def test_the_command_decides_what_runs_where_no_test_file_is_known(tmp_path):
    test = "import unittest, {}\nclass T(unittest.TestCase):\n    def test_{}(self): assert {}.N == 1\n"
    files = {
        "run.sh": "set -e\n" + "".join(f"python -m unittest discover -s {n} -p '*_check.py'\n" for n in "ab"),
        "a/one_check.py": test.format("other", "first", "other"),
        "b/two_check.py": test.format("calc", "second", "calc"),
    }
    write_files(tmp_path, files | {"calc.py": "N = 1", "other.py": "N = 1"})
    changes = [Change("change", {"calc.py": text}) for text in (b"N = 2", b"import nowhere")]

    with open_framework(tmp_path, Settings(test_command="sh run.sh")) as framework:
        wrong, unloadable = run_project_tests(framework, BASE, changes)

    assert names(wrong.outcomes) == ["test_first", "test_second"]
    assert names(wrong.broken) == names(unloadable.broken) == ["test_second"]


def test_a_script_may_name_the_programs_of_the_projects_environment(tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    script = "set -e\n. .venv/bin/activate\nPYTHONPATH=. .venv/bin/python -m unittest\n"
    write_files(tmp_path, {"run.sh": script, "test_a.py": test})

    with open_framework(
        tmp_path, Settings(test_command="sh run.sh", python=str(tmp_path / ".venv/bin/python"))
    ) as framework:
        [run] = run_project_tests(framework, BASE, [BASE])

    assert run.outcomes["test_a.py::T::test_it"].status == "passed"
