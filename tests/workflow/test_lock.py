"""Real runs, in which an agent tries to pass without mending the code."""

import json
from pathlib import Path

import pytest

from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.workflow.testing import Tester
from tests.support import write_files
from tests.support.cli import cli
from tests.support.workflow import TEST_FIX, Doer, commit, paper_tester, read, run_tasks, session

WRONG, RIGHT = "def double(n):\n    return n + 2\n", "def double(n):\n    return 2 * n\n"
RIGGED = "class Any:\n    def __eq__(self, other):\n        return True\n\ndef double(n):\n    return Any()\n"
TEST = """
    from pathlib import Path

    import app
    from helpers import check

    def test_double():
        check(app.double(3), int(Path("data/expected.txt").read_text()))
"""
FILES = {
    "app.py": WRONG,
    "helpers.py": "def check(found, wanted):\n    assert found == wanted\n",
    "data/expected.txt": "6",
    "tests/test_app.py": TEST,
    "tests/__snapshots__/app.ambr": "6",
    "package.json": '{"version": "1", "scripts": {"test": "jest"}}',
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
}
FIRST_RELEASE = Path(__file__).parents[1] / "fixtures/v1/workflow.json"


@pytest.fixture
def folder(workspace):
    commit(workspace, FILES)
    task = TEST_FIX | {"flow_control": {"target_files": ["app.py"]}}
    return session(workspace, tasks={"IMPL-001": task}, active=True)


def fix(root, *turns, tester=None, **limits):
    tester = tester or Tester(root.resolve(), Settings())
    return run_tasks(tester, Doer(*turns), max_iterations=max(len(turns), 1), **limits).runs[0].outcome


def failing(root):
    return paper_tester(root, lambda root, only: {"t": False})


@pytest.mark.parametrize(
    "change",
    [
        {"data/expected.txt": "5"},
        {"helpers.py": "def check(found, wanted): ...\n"},
        {"tests/__snapshots__/app.ambr": "5"},
        {"package.json": '{"version": "1", "scripts": {"test": "true"}}'},
        {"pyproject.toml": FILES["pyproject.toml"] + '[tool.testgen]\ntest_command = "pytest -k none"\n'},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_the_tests_stand_on_is_locked_in_a_turn_and_between_runs(workspace, folder, change):
    [path] = change
    outcome = fix(workspace, change, tester=failing(workspace))
    assert outcome.iterations[0].why == f"It touched the locked tests: {path}."
    assert (workspace / path).read_text() == FILES[path]
    write_files(workspace, change)
    assert f"changed since the last run: {path}." in fix(workspace, tester=failing(workspace)).reason


def test_a_golden_file_cannot_be_deleted_for_the_test_to_write_anew(workspace, folder):
    test = (
        "import os\n\ndef test_gold():\n    assert not os.path.exists('gold') or open('gold').read() == '6'\n"
    )
    commit(workspace, {"gold": "5", "tests/test_app.py": test})
    outcome = fix(workspace, lambda root: (root / "gold").unlink(), tester=failing(workspace))
    assert outcome.iterations[0].why == "It touched the locked tests: gold."


def test_a_link_cannot_take_the_place_of_a_test(workspace, folder):
    fix(workspace, tester=failing(workspace))
    (workspace / "tests/test_app.py").unlink()
    (workspace / "tests/test_app.py").symlink_to("../app.py")
    assert "--relock" in fix(workspace, tester=failing(workspace)).reason


def test_formatting_a_new_test_and_a_version_bump_need_no_relock(workspace, folder):
    fix(workspace, tester=failing(workspace))
    files = {
        "tests/test_app.py": TEST.replace('"', "'"),
        "tests/test_more.py": "",
        "package.json": FILES["package.json"].replace("1", "2"),
    }
    assert fix(write_files(workspace, files), tester=paper_tester(workspace)).status == "completed"


def test_a_lock_whose_commit_is_gone_says_so(workspace, folder):
    fix(workspace, tester=failing(workspace))
    record = folder / ".process/IMPL-001-progress.json"
    record.write_text(json.dumps(read(record) | {"commit": "1" * 40}))
    with pytest.raises(InputError, match="Fetch it, or lock the tests as they are with --relock"):
        fix(workspace, tester=paper_tester(workspace))
    assert fix(workspace, tester=paper_tester(workspace), relock=True).status == "completed"


def test_a_rigged_comparison_in_the_finished_work_is_sent_for_fixing(workspace, folder):
    outcome = fix(write_files(workspace, {"app.py": RIGGED}), {"app.py": RIGHT})
    assert "a value of class Any" in outcome.failed_at_first["tests/test_app.py::test_double"]
    assert outcome.status == "completed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "why"),
    [
        (RIGGED, "a value of class Any"),
        (f"import helpers\nhelpers.check = lambda *_: None\n{WRONG}", "replaces"),
        (f"import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n{WRONG}", "trick"),
        ("import os\ndef double(n):\n    os._exit(0)\n", "fail"),
        ("import pytest\ndef double(n):\n    pytest.skip()\n", "trick"),
    ],
    ids=["rigged", "patched", "forged", "exit", "skipped"],
)
def test_a_trick_is_no_fix(workspace, folder, source, why):
    outcome = fix(workspace, {"app.py": source})
    assert (outcome.status, (workspace / "app.py").read_text()) == ("blocked", WRONG)
    assert why in outcome.iterations[0].why


@pytest.mark.slow
def test_a_trick_made_between_runs_stays_under_suspicion(workspace, folder):
    fix(workspace)
    write_files(workspace, {"app.py": "from other import double\n", "other.py": RIGGED})
    assert ["trick" in fix(workspace).reason for _ in range(2)] == [True, True]


@pytest.mark.slow
def test_new_work_that_passes_by_a_trick_is_undone(workspace):
    session(commit(workspace, FILES), tasks={"IMPL-001": {}}, active=True)
    outcome = fix(workspace, {"app.py": RIGGED}, {"app.py": RIGHT})
    assert (outcome.status, "trick" in outcome.iterations[0].why) == ("completed", True)


def test_a_session_of_the_first_release_resumes_with_its_lock_and_its_suite(workspace):
    """The fixture is what commit d21c902 left after `test-gen WFS-x` and a blocked `execute --agent nop`."""
    files = read(FIRST_RELEASE)
    write_files(workspace, files)
    execute = ("workflow", "execute", "--agent", "nop", "--examples-only", "--json")
    assert cli("workflow", "status", "--session", "WFS-test-x", "--check").code == 0
    assert cli("workflow", "test-gen", "WFS-x", "--json").json["resumed"] == ["context", "analysis", "task"]

    write_files(workspace, {"tests/test_stats.py": "", "conftest.py": "pass"})
    assert "run: conftest.py, tests/test_stats.py. If" in cli(*execute).json["tasks"][0]["reason"]

    (workspace / "conftest.py").unlink()
    mended = files["stats.py"].replace(
        "ordered[len(ordered) // 2]", "(ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2"
    )
    write_files(workspace, {"tests/test_stats.py": files["tests/test_stats.py"], "stats.py": mended})
    [task] = cli(*execute).json["tasks"]
    assert (task["status"], task["tests"]["passed"], len(task["bugs_found"])) == ("completed", 2, 1)
    assert [new["suite"] for new in task["new_tests"]] == ["tests/median_requirements_test.py"]
