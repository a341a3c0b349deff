import json
import os
import subprocess
import sys

import pytest

from testgen.guard.tasks.lifecycle import start_task
from testgen.guard.tasks.status import task_status
from testgen.tasks.records import Description
from tests.support.cli import cli
from tests.support.guarded import SETTINGS, Site, kinds, prepared, said

SUITE = "from solution import one\ndef test_one():\n    assert one() == 1\ndef test_two():\n    assert one() == 2\n"


@prepared
def locked(site):
    site.write({"testgen_tests.py": SUITE}).lock()


def test_a_task_from_start_to_finish(workspace):
    site = Site(workspace).write({"one.md": "Write `one()`."})
    started = cli("start", "one.md").out
    assert "testgen expand .testgen/tasks/one/assumptions.md" in started
    assert str(site.state.private) not in started
    assert cli("verify").code == 2

    site.write({"testgen_tests.py": SUITE.replace("2", "1")})
    assert cli("lock", "--json").json["failed_before"] == 2
    refused = cli("finish")
    assert (refused.code, site.state.status) == (1, "open")
    assert "No module named 'solution'" in refused.out
    assert json.loads(site.read(".testgen/tasks/one/ctrf.json"))["results"]["summary"]["failed"] == 2

    site.write({"solution.py": "def one(): return 1"})
    verdict = cli("verify", "--json", "--junit", "out/junit.xml")
    assert (verdict.code, verdict.json["passed"], verdict.json["findings"]) == (0, True, [])
    assert 'failures="0"' in site.read("out/junit.xml")
    assert cli("finish").code == 0
    assert cli("status", "--json").json["stage"] == "none"


def test_status_follows_the_files_of_the_task(workspace):
    state = start_task(Description("one", "Write `one()`."), workspace, SETTINGS)
    assumptions = "### ENTITIES\n- one: the result\n### CONSTRAINTS\n- unit: is 1, applies_to: [one]\n"
    steps = [
        (state.folder / "assumptions.md", assumptions, "`testgen expand"),
        (state.folder / "draft.py", cli("expand", "-", stdin=assumptions).out, "fill in the draft"),
        (state.folder / "draft.py", "def test_one():\n    assert one() == 1\n", "have fresh subagents"),
        (
            state.private / "witnesses/a.py",
            "def one():\n    return 1\n",
            "`testgen vet .testgen/tasks/one/task.md --tests .testgen/tasks/one/draft.py`",
        ),
    ]
    for path, text, step in steps:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        assert task_status(workspace).next.startswith(step)


def test_giving_up_needs_only_a_reason_and_the_next_verdict_tells_of_it(locked):
    locked.state.lock_file.write_text("damaged")
    assert cli("finish", "--abandon", cwd=locked.root).code == 2
    assert cli("finish", "--abandon", "--reason", "one is not two", cwd=locked.root).code == 0
    assert "abandoned: one is not two" in task_status(locked.root).summary
    locked.lock()
    assert "one is not two" in said(locked.verify().warnings, "abandoned")


def test_setting_a_test_aside_takes_a_person_at_a_terminal(locked):
    locked.write({"solution.py": "def one(): return 1"})
    assert (
        cli("appeal", "test_two", "--reason", "no", "--json", cwd=locked.root).json["outcome"] == "question"
    )
    decision = ["appeal", "test_two", "--decide", "test-wrong"]
    assert "Only the user" in cli(*decision, stdin="y\n", cwd=locked.root).err

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    command = [sys.executable, "-m", "testgen", *decision]
    subprocess.run(command, cwd=locked.root, stdin=terminal, stderr=terminal, stdout=terminal, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert locked.verify().passed


@pytest.mark.parametrize("fired", [False, True])
def test_hooks_that_never_fired_are_a_warning(locked, fired):
    locked.write({".claude/settings.json": '{"hooks": {"Stop": [{"hooks": [{"command": "testgen hook"}]}]}}'})
    if fired:
        (locked.state.private / "heartbeat").touch()
    assert ("hooks_inactive" in kinds(locked.verify().warnings)) is not fired
