"""Changes that no reading of the command line could foresee."""

import pytest

from tests.support.cli import cli
from tests.support.hooks import SUITE, before, begin, lock, refusal, run_shell, send


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
def test_a_changed_suite_is_found_by_its_hash(locked, event):
    assert run_shell("true", event) == {}
    reply = str(run_shell(f'f={SUITE}; echo "# more" >> $f', event))
    assert SUITE in reply
    assert "testgen lock --restore" in reply


def test_other_line_ends_are_no_change(locked, workspace):
    suite = workspace / SUITE
    suite.write_bytes(suite.read_bytes().replace(b"\n", b"\r\n"))
    assert run_shell("true") == {}


@pytest.mark.parametrize("record", ["tasks/double/lock.json", "active.json"])
def test_a_removed_record_is_reported_until_it_is_restored(locked, workspace, record):
    path = workspace / ".testgen" / record
    content = path.read_bytes()
    assert "testgen hook --restore" in refusal(run_shell(f"f={path}; rm $f"))
    assert record in refusal(run_shell("true"))
    assert record in refusal(send("Stop"))
    assert cli("hook", "--restore", "--json").json["restored"] == [f".testgen/{record}"]
    assert path.read_bytes() == content
    assert run_shell("true") == {}


def test_testgens_own_commands_and_the_user_may_change_records(locked):
    command = "testgen answer q1 5"
    before("Bash", command=command)
    (locked.folder / "answers.json").write_text("{}")
    assert send("PostToolUse", tool_name="Bash", tool_input={"command": command}) == {}
    (locked.folder / "answers.json").write_text("{ }")
    assert run_shell("true") == {}


def test_early_changes_are_reported_once_and_set_aside_on_request(workspace):
    (workspace / "cart.py").write_text("old\n")
    state = begin(workspace)
    reply = run_shell("for f in cart.py new.py notes.md; do echo new > $f; done")
    assert "cart.py, new.py changed before the lock" in refusal(reply)
    assert run_shell("true") == run_shell("touch notes.md") == {}
    assert cli("hook", "--restore").code == 0
    assert sorted(path.name for path in workspace.glob("[a-z]*")) == ["cart.py", "notes.md"]
    assert (workspace / "cart.py").read_text() == "old\n"
    assert next(state.private.rglob("set-aside/cart.py")).read_text() == "new\n"


def test_a_short_tasks_tests_may_be_mended_until_code_is_written(workspace):
    lock(begin(workspace, depth="short"))
    assert "`testgen lock` again" in refusal(run_shell(f"echo >> {SUITE}"))
    (workspace / "solution.py").write_text("def double(n): ...")
    assert "testgen appeal" in refusal(before("Edit", file_path=SUITE))
