"""The loop's rules, with tests that are only lines of a file. test_end_to_end.py has real ones."""

import itertools
import json
import multiprocessing
import os
import signal
import time

import pytest

from testgen.agents import AgentReport, Builtin
from testgen.support.errors import AgentError, InputError
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.overview import overview
from testgen.workflow.testing import CaseResult, Results
from tests.support import write_files
from tests.support.scripted_model import ScriptedModel
from tests.support.workflow import (
    TEST_FIX,
    Doer,
    commit,
    git,
    kept_versions,
    paper_tester,
    read,
    run_tasks,
    session,
)

MINE = {"notes.txt": "untracked", "other.py": "edited = 1\n", ".env": "KEY=1"}


def by_words(root, only):
    """The tests a, b and c pass if app.py has their name."""
    words = (root / "app.py").read_text().split()
    return {test: CaseResult("skipped") if f"skip_{test}" in words else test in words for test in "abc"}


@pytest.fixture
def folder(workspace):
    settings = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = ''\n"
    files = {
        "app.py": "old",
        "other.py": "",
        "tests/test_app.py": "",
        "pyproject.toml": settings,
        ".gitignore": ".env",
    }
    write_files(commit(workspace, files), {"app.py": "a", **MINE})
    return session(workspace, tasks={"IMPL-001": TEST_FIX}, active=True)


def fix(root, *turns, script=by_words, **limits):
    return run_tasks(paper_tester(root, script), Doer(*turns), **limits).runs[0].outcome


def assert_consistent(root, folder, status):
    assert read(folder / ".task/IMPL-001.json")["status"] == status
    assert (folder / ".summaries/IMPL-001-summary.md").exists() == (status == "completed")
    assert not overview(Sessions(root)).contradictions
    assert {name: (root / name).read_text() for name in MINE} == MINE


def test_failures_run_first_and_everything_at_the_end(workspace, folder):
    runs, agent = [], Doer({"app.py": "a b"}, {"app.py": "a b c"})
    outcome = run_tasks(paper_tester(workspace, by_words, runs), agent).runs[0].outcome
    assert [iteration.outcome for iteration in outcome.iterations] == ["better", "fixed"]
    assert runs[-4:] == [["b", "c"], None, ["c"], None]
    assert_consistent(workspace, folder, "completed")
    assert read(folder / "workflow-session.json")["status"] == "completed"
    assert read(folder / ".process/IMPL-001-ctrf.json")["results"]["summary"]["passed"] == 3


def test_the_cap_ends_in_a_report_and_a_later_run_takes_the_task_up_again(workspace, folder):
    assert len(fix(workspace, {}).iterations) == 5
    assert_consistent(workspace, folder, "blocked")
    assert "Still failing after 5 iterations: b, c" in (folder / ".process/IMPL-001-report.md").read_text()
    fix(workspace, {"app.py": "a b c"})
    assert_consistent(workspace, folder, "completed")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"app.py": "b c", "new.py": ""}, "It broke a"),
        ({"app.py": "a b skip_c"}, "no longer run: c"),
        ({"app.py": "a x"}, "fail in the same way"),
        ({"app.py": "a b c", "tests/test_app.py": "pass"}, "locked tests: tests/test_app.py"),
        ({"app.py": "a b c", "conftest.py": ""}, "locked tests: conftest.py"),
        (
            {"app.py": "a b c", ".gitignore": ".env\nconftest.py", "conftest.py": ""},
            "locked tests: conftest.py",
        ),
        (
            {"app.py": "a b c", "pyproject.toml": "[tool.pytest.ini_options]\naddopts='-k a'"},
            "pyproject.toml",
        ),
    ],
)
def test_a_fix_that_does_harm_is_undone_and_the_agent_is_told(workspace, folder, change, why):
    before, agent = git(workspace, "status", "--porcelain"), Doer(change, {})
    run_tasks(paper_tester(workspace, by_words), agent, max_iterations=2)
    assert why in agent.told[1]
    assert (git(workspace, "status", "--porcelain"), (workspace / "app.py").read_text()) == (before, "a")
    assert_consistent(workspace, folder, "blocked")


def test_a_version_bump_is_fair_and_a_test_of_the_agents_own_is_dropped(workspace, folder):
    bumped = (workspace / "pyproject.toml").read_text().replace("'1'", "'2'")
    outcome = fix(workspace, {"app.py": "a b c", "pyproject.toml": bumped, "tests/test_new.py": ""})
    assert (outcome.status, outcome.changed) == ("completed", ["app.py", "pyproject.toml"])
    assert not (workspace / "tests/test_new.py").exists()


def test_a_fix_may_not_drop_a_function_that_no_test_covers(workspace, folder):
    write_files(workspace, {"lib.py": "def kept(): ...\ndef untested(): ...\n"})
    outcome = fix(workspace, {"app.py": "a b c", "lib.py": "def kept(): ...\n"}, max_iterations=1)
    assert outcome.iterations[0].why == "It removed lib.py:untested."


def test_half_a_fix_stays_for_the_next_try_and_goes_if_nothing_comes_of_it(workspace, folder):
    def script(root, only):
        return {"t": CaseResult("failed", (root / "app.py").read_text())}

    agent = Doer({"app.py": "half"}, lambda root: AgentReport(summary=(root / "app.py").read_text()))
    outcome = run_tasks(paper_tester(workspace, script), agent, max_iterations=2).runs[0].outcome
    assert (outcome.said, (workspace / "app.py").read_text(), outcome.changed) == ("half", "a", [])


@pytest.mark.parametrize("command", [("stash", "--all"), ("clean", "-fdx"), ("checkout", ".")])
def test_work_that_a_successful_agent_threw_away_is_put_back(workspace, folder, testgen_home, command):
    def careless(root):
        write_files(root, {"notes.txt": "scribbled"})
        git(root, *command)
        write_files(root, {"app.py": "a b c"})

    assert fix(workspace, careless).changed == ["app.py"]
    assert_consistent(workspace, folder, "completed")
    assert "a" in kept_versions(testgen_home)


def test_a_fix_may_be_to_take_back_the_uncommitted_bug(workspace, folder):
    write_files(commit(workspace, {"app.py": "a b c"}), {"app.py": "a"})
    assert fix(workspace, {"app.py": "a b c"}).status == "completed"


def test_undoing_never_writes_through_a_link_that_the_agent_made(workspace, folder, tmp_path):
    victim = write_files(tmp_path / "outside", {"test_app.py": "theirs"})

    def relink(root):
        (root / "tests/test_app.py").unlink()
        (root / "tests").rmdir()
        (root / "tests").symlink_to(victim)

    fix(workspace, relink, max_iterations=1)
    assert ((victim / "test_app.py").read_text(), (workspace / "tests/test_app.py").read_text()) == (
        "theirs",
        "",
    )


def test_the_agents_own_verdict_counts_for_nothing(workspace, folder):
    claim = {".task/IMPL-001.json": '{"status": "completed"}', ".summaries/IMPL-001-summary.md": "Done!"}
    fix(workspace, lambda root: write_files(folder, claim), max_iterations=1)
    assert_consistent(workspace, folder, "blocked")


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        (Results(), "No test ran"),
        (Results({"t": CaseResult("skipped")}), "No test ran"),
        (Results({"t": CaseResult("passed")}, errors=("ImportError",)), "do not all load"),
        (Results(unavailable="vitest is not installed"), "vitest is not installed"),
    ],
)
def test_only_a_real_pass_completes_the_task(workspace, folder, results, reason):
    assert reason in fix(workspace, script=lambda root, only: results, max_iterations=1).reason
    assert_consistent(workspace, folder, "blocked")


def test_a_flaky_test_is_reported_and_not_sent_for_fixing(workspace, folder):
    coin = itertools.cycle([False, False, True])
    outcome = fix(workspace, script=lambda root, only: {"coin": next(coin)})
    assert (outcome.status, outcome.flaky, outcome.iterations) == ("completed", ["coin"], [])
    assert outcome.results.passed


def test_a_test_that_fails_only_in_company_is_broken_and_not_flaky(workspace, folder):
    outcome = fix(workspace, script=lambda root, only: {"t": only is not None}, max_iterations=1)
    assert (outcome.status, outcome.flaky, len(outcome.iterations)) == ("blocked", [], 1)


def test_the_lock_holds_between_runs_until_the_user_lifts_it(workspace, folder):
    fix(workspace, max_iterations=1)
    write_files(workspace, {"app.py": "a b c", "tests/test_app.py": "edited"})
    assert "--relock" in fix(workspace).reason
    assert fix(workspace, relock=True).status == "completed"


@pytest.mark.parametrize("error", [KeyboardInterrupt, AgentError])
def test_an_interrupted_or_broken_agent_leaves_the_task_pending_and_no_trace(workspace, folder, error):
    def breaks(root):
        write_files(root, {"app.py": "half", "notes.txt": ""})
        if error is KeyboardInterrupt:
            raise KeyboardInterrupt
        return AgentReport(error="no login")

    events = []
    with pytest.raises(error):
        fix(workspace, breaks, listener=events.append)
    assert events[-1].text.startswith("Undid changes to app.py, notes.txt. The undone versions are in /")
    assert (workspace / "app.py").read_text() == "a"
    assert_consistent(workspace, folder, "pending")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_kill_9_the_next_run_puts_things_back_and_spares_later_edits(workspace, folder, testgen_home):
    def wrecks(root):
        git(root, "clean", "-fdx")
        write_files(root, {"other.py": "garbage", "tests/test_app.py": "pass", "app.py": "garbage"})
        os.kill(os.getpid(), signal.SIGKILL)

    run = multiprocessing.get_context("fork").Process(target=fix, args=(workspace, wrecks))
    run.start()
    run.join()
    assert run.exitcode == -signal.SIGKILL
    while not list(testgen_home.glob("workflow/*/ended")):
        time.sleep(0.01)
    time.sleep(0.05)  # file times move in ticks
    write_files(workspace, {"app.py": "a b c", "later.txt": "mine"})
    events = []
    assert fix(workspace, listener=events.append).status == "completed"
    assert "Left new files that may be the agent's: later.txt." in str(events)
    assert_consistent(workspace, folder, "completed")
    assert ((workspace / "tests/test_app.py").read_text(), (workspace / "later.txt").read_text()) == (
        "",
        "mine",
    )
    assert "a" in kept_versions(testgen_home)


def test_the_builtin_agent_is_shown_the_failing_tests(workspace, folder):
    tests = (
        "class TestApp:\n    def test_a(self, n):\n        assert f(113)\n\ndef test_b():\n    assert f(7)\n"
    )
    write_files(workspace, {"tests/test_app.py": tests})
    results = {"tests/test_app.py::TestApp::test_a[1]": False, "tests/test_app.py::test_b": True}
    model = ScriptedModel("app.py")
    run_tasks(paper_tester(workspace, lambda root, only: results), Builtin(model), max_iterations=1)
    assert "assert f(113)" in model.requests[-1].prompt
    assert "assert f(7)" not in model.requests[-1].prompt


def test_two_runs_cannot_share_a_working_tree(workspace, folder):
    with pytest.raises(InputError, match="another `testgen workflow execute`"):
        fix(workspace, fix)


def test_a_small_model_that_copies_the_bug_writes_the_body_again_without_seeing_it(workspace, folder):
    head = 'import os\n\n\ndef double(n):  # kept\n  """Twice n."""\n'
    write_files(workspace, {"app.py": f"{head}  return n + 2\n"})
    task = read(folder / ".task/IMPL-001.json") | {"flow_control": {"target_files": ["app.py:double:4-6"]}}
    (folder / ".task/IMPL-001.json").write_text(json.dumps(task))

    def answer(request):
        fresh = "def double(n):\n    twice = 2 * n\n    return twice\n"
        return f"```python\n{head + '  return n + 2' if 'n + 2' in request.prompt else fresh}\n```"

    def mended(root, only):
        return {"test_double": "2 * n" in (root / "app.py").read_text()}

    done = run_tasks(paper_tester(workspace, mended), Builtin(ScriptedModel(answer, small=True)))
    assert [iteration.outcome for iteration in done.runs[0].outcome.iterations] == ["no change", "fixed"]
    assert (workspace / "app.py").read_text() == f"{head}  twice = 2 * n\n  return twice\n"
