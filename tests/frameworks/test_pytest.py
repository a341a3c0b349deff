"""An exact run gives what the project's own pytest command gives."""

import subprocess

import pytest

from testgen.frameworks.records import Selection
from testgen.workspace import UNCHANGED
from tests.support import write_files
from tests.support.running import PYTHON, needs, open_project, statuses

TEST = "tests/test_it.py"


def run(workspace, files):
    with open_project(write_files(workspace, files)) as framework:
        assert framework.name == "pytest"
        return framework.run([UNCHANGED], Selection(exact=True))[0]


def test_strict_settings_and_subtests(workspace):
    files = {
        "pyproject.toml": "[tool.pytest]\nstrict = true\naddopts = ['-n2', '-x', '--strict-config', '--cov']",
        TEST: """
            import pytest
            @pytest.mark.xfail
            def test_mended(): pass
            def test_one_fails(subtests):
                for n in range(3):
                    with subtests.test(n=n): assert n != 1
            def test_one_skips(subtests):
                with subtests.test(): pytest.skip()
        """,
        "tests/test_mark.py": "import pytest\n@pytest.mark.unknown\ndef test_it(): pass",
        "tests/test_ids.py": "import pytest\n@pytest.mark.parametrize('n', [1, 1])\ndef test_it(n): pass",
        "tests/test_skip.py": "import pytest\npytest.importorskip('absent')",
    }
    result = run(workspace, files)
    assert statuses(result) == {
        "": "skipped",
        "test_mended": "failed",
        "test_one_fails": "failed",
        "test_one_skips": "passed",
    }
    assert "absent" in result.outcomes["tests/test_skip.py"].message
    assert [line.partition(":")[0] for line in result.collection_error.splitlines()] == [
        "tests/test_ids.py",
        "tests/test_mark.py",
    ]


def test_the_commands_flags_and_variables_hold(workspace):
    files = {
        "ci.ini": "[pytest]\nmarkers = slow\nxfail_strict = true",
        "lib/helper.py": "",
        "tests/test_other.py": "def test_other(): pass",
        TEST: """
            import os, helper, pytest
            def test_variable(): assert os.environ["MODE"] == "a b"
            @pytest.mark.xfail
            def test_mended(): pass
            @pytest.mark.slow
            def test_slow(): pass
        """,
    }
    command = "MODE='a b' PYTHONPATH=lib uv run --frozen pytest -c ci.ini -xq -m 'not slow' tests"
    with open_project(write_files(workspace, files), command) as framework:
        usual, unfiltered = (framework.run([UNCHANGED], Selection([TEST], unfiltered=u))[0] for u in (0, 1))
    assert statuses(usual) == {"test_variable": "passed", "test_mended": "failed"}
    assert statuses(unfiltered) == statuses(usual) | {"test_slow": "passed"}


def test_ids_that_differ_from_run_to_run_are_selected_and_outlive_a_crash(workspace):
    tests = """
        import os, uuid, pytest
        @pytest.mark.parametrize("n, name", [(n, str(uuid.uuid4())) for n in range(3)])
        def test_it(n, name): n == 1 and os._exit(0)
        def test_other(): pass
    """
    with open_project(write_files(workspace, {TEST: tests})) as framework:
        for chosen in (f"{TEST}::test_it", f"{TEST}::test_it[0-gone]"):
            (result,) = framework.run([UNCHANGED], Selection(tests=[chosen], exact=True))
            assert list(statuses(result).values()) == ["passed", "crashed", "passed"]


@pytest.mark.slow
def test_a_test_that_passes_at_a_rerun_has_passed(workspace):
    needs("pytest_rerunfailures")
    tests = """
        import pytest
        tries = []
        def test_flaky(): tries.append(1); assert len(tries) == 2
        @pytest.mark.flaky(reruns=3)
        def test_marked(): tries.append(2); assert tries.count(2) == 4
        def test_broken(): assert False
    """
    result = run(workspace, {"pytest.ini": "[pytest]\naddopts = --reruns 1", TEST: tests})
    assert statuses(result) == {"test_flaky": "passed", "test_marked": "passed", "test_broken": "failed"}


def test_reruns_beside_xdist_need_no_socket(workspace):
    needs("pytest_rerunfailures")
    test = "def test_it(pytestconfig): assert not hasattr(pytestconfig.failures_db, 'sock')"
    result = run(workspace, {"pytest.ini": "[pytest]\naddopts = --reruns 1 -n 2", TEST: test})
    assert statuses(result) == {"test_it": "passed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ("", None),
        ("testpaths = a/d* gone", None),
        ("python_files = check_*.py a/deep/*.py\nnorecursedirs = b", None),
        ("addopts = --ignore a/deep --ignore-glob=*_test.py", None),
        ("testpaths = a", "pytest -k it build b/check_y.py"),
    ],
)
def test_the_test_files_are_those_that_pytest_collects(workspace, settings, command):
    names = ["test_top", "a/test_a", "a/a_test", "a/check_x", "a/deep/test_d", "b/check_y", "build/test_b"]
    files = {f"{name}.py": "def test_it(): pass" for name in names}
    write_files(workspace, files | {"pytest.ini": f"[pytest]\n{settings}"})
    argv = [PYTHON, "-B", "-m", *(command or "pytest").split(), "--co", "-q", "-pno:cacheprovider"]
    said = subprocess.run(argv, cwd=workspace, capture_output=True, text=True, check=True).stdout
    with open_project(workspace, command) as framework:
        assert framework.test_files() == sorted(line.split("::")[0] for line in said.split() if "::" in line)
