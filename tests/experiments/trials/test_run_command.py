import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from testgen.cli.app import run
from testgen.experiments.audit.auditing import audit
from testgen.experiments.trials.curves.sources import read_trials
from testgen.experiments.trials.wrap import wrap
from testgen.store import Store
from tests.support import write_files
from tests.support.cli import cli
from tests.support.sandboxes import running_with, wait_until
from tests.support.trials import EXAMPLES, INSTRUCTION, SOLUTION, harbor_task, require_bubblewrap, written


def test_wrap_leaves_the_task_unchanged(workspace):
    task = "  Keep {{ this }}, $HOME and `---`.\n\n---\n\tAnd this: é\n"
    printed = cli("wrap", "-", stdin=task).out
    assert (f"<task>\n{task}</task>" in printed, printed) == (True, wrap(task))
    assert printed.index("testgen lock") < printed.index("testgen finish")


@pytest.mark.slow
def test_an_interrupted_run_leaves_nothing_behind_and_resumes(workspace, tmp_path):
    require_bubblewrap()
    harbor_task(workspace / "tasks/a")
    harbor_task(workspace / "tasks/b", **{"instruction.md": f"Slowly.\n{INSTRUCTION}"})
    token = f"sleep 8{os.getpid()}"
    agent = f'command:if grep -q Slowly && [ "$SLOW" ]; then {token}; fi\n' + written("solution.py", SOLUTION)
    words = ["run", "tasks", "--agent", agent, "--no-protocol", "--sandbox", "bubblewrap", "--jobs", "2"]
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "testgen", *words, "--env", "SLOW=1"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        wait_until(
            lambda: token.encode() in running_with(token) and any(workspace.glob("trials/*/result.json"))
        )
        process.send_signal(signal.SIGINT)
    assert (process.returncode, running_with(token), list(scratch.iterdir())) == (130, [], [])

    result = cli(*words, "--json")
    assert (result.code, result.json["reward"], result.json["validation"]["tests_passed"]) == (0, 1, 0)
    assert [trial["resumed"] for trial in result.json["trials"]] == [True, False]
    with Store() as store:
        assert [(row.task_id, row.reward, row.difficulty) for row in store.trials.all()] == [
            ("a", 1, "easy"),
            ("b", 1, "easy"),
        ]


@pytest.fixture
def invoke(workspace, capsys):
    """In this process, which saves starting Python for each case."""
    require_bubblewrap()
    handler = signal.getsignal(signal.SIGTERM)

    def invoke(*words):
        code = run(["run", "--sandbox", "bubblewrap", *map(str, words)])
        return code, "".join(capsys.readouterr())

    yield invoke
    signal.signal(signal.SIGTERM, handler)


def test_other_peoples_folders_and_earlier_results_are_kept(invoke, workspace):
    task = harbor_task(workspace / "t")
    write_files(workspace / "trials", {"t__nop__no-protocol/app/mine.txt": "mine"})
    assert invoke(task, "--agent", "nop")[0] == 0
    (task / "tests/test.sh").write_text("true")
    code, printed = invoke(task, "--agent", "nop")
    assert (code, "t__nop__no-protocol__3" in printed, "verifier is broken" in printed) == (3, True, True)
    assert (workspace / "trials/t__nop__no-protocol/app/mine.txt").exists()
    assert (workspace / "trials/t__nop__no-protocol__2/result.json").exists()


@pytest.mark.slow
def test_auto_falls_back_to_bubblewrap_when_the_engine_has_no_image(workspace, tmp_path):
    require_bubblewrap()
    write_files(
        tmp_path / "bin", {"docker": '#!/bin/sh\n[ "$1" = info ] || { echo no registry >&2; exit 1; }\n'}
    )
    (tmp_path / "bin/docker").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    result = cli("run", harbor_task(workspace / "t"), "--agent", "oracle", "--json", env=env).json
    assert (result["sandbox"], result["reward"]) == ("bubblewrap", 1)
    assert "no registry" in result["notes"][0]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["absent", "--agent", "nop"], 2, "no such task"),
        ([".", "--agent", "nop"], 2, "holds no tasks"),
        ([EXAMPLES, "--agent", "nop", "--sandbox", "landlock"], 2, "its own /app"),
        ([EXAMPLES, "--agent", "nop", "--task", "absent"], 2, "No task has the id"),
        ([EXAMPLES, "--agent", "command:true", "--env", "NOT_SET_HERE"], 2, "no such variable"),
        ([EXAMPLES, "--agent", "claude"], 3, "has no key"),
    ],
)
def test_what_would_fail_every_trial_is_refused_before_the_first(
    words, code, message, invoke, workspace, monkeypatch
):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    exit_code, printed = invoke(*words)
    assert (exit_code, message in printed, (workspace / "trials").exists()) == (code, True, False)


def test_a_trial_of_the_first_release_is_resumed_and_read(invoke, workspace):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/v1/trial", workspace, dirs_exist_ok=True)

    code, printed = invoke("double", "--agent", f"command:{(workspace / 'agent.sh').read_text().strip()}")

    assert (code, "reward 1" in printed, "finished already" in printed) == (0, True, True)
    [row] = read_trials([workspace / "trials"])
    assert (row.task_id, row.reward, row.tests_passed, row.iterations) == ("double", 1, True, 1)
    assert audit(row.folder).transcript.endswith("trajectory.json")
