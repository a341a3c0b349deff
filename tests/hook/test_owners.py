"""Whom a task holds, and where."""

import json
import shutil

import pytest

from tests.support import write_files
from tests.support.guarded import Site
from tests.support.hooks import SUITE, begin, lock, refusal, send


def shell(session, command, effect=lambda: None):
    call = {"session_id": session, "tool_name": "Bash", "tool_input": {"command": command}}
    send("PreToolUse", **call)
    result = effect()
    send("PostToolUse", **call)
    return result


def edit(session, path="solution.py", **fields):
    return refusal(
        send("PreToolUse", session_id=session, tool_name="Edit", tool_input={"path": path}, **fields)
    )


def is_held(session, **fields):
    return bool(refusal(send("Stop", session_id=session, **fields)))


@pytest.fixture
def owned(workspace):
    return shell("A", "testgen start task.md", lambda: begin(workspace))


def test_a_task_holds_the_conversation_that_began_it_with_its_subagents_and_no_other(owned):
    assert edit("A") == edit("A", agent_id="helper") != ""
    assert (is_held("A"), is_held("B"), edit("B")) == (True, False, "")


def test_looking_at_a_task_does_not_take_it_up_but_starting_it_does(owned):
    shell("B", "testgen status")
    shell("B", "testgen start refused.md")
    assert not is_held("B")
    shell("B", "testgen start --name double", owned.take_up)
    assert (is_held("A"), is_held("B"), is_held("C")) == (True, True, False)


def test_a_task_with_no_known_owner_holds_everyone(started):
    shell("A", "testgen status")
    assert (is_held("A"), is_held("B")) == (True, True)


def test_another_conversation_still_leaves_the_users_decisions_to_them(owned):
    lock(owned)
    reply = send(
        "PreToolUse", session_id="B", tool_name="Bash", tool_input={"command": "testgen vet --force"}
    )
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_a_worktree_inside_the_project_is_another_checkout_and_a_submodule_is_not(workspace, monkeypatch):
    site = Site(workspace).write({"shop.py": ""})
    site.git("init")
    site.commit()
    site.git("worktree", "add", "trees/other")
    write_files(workspace, {"lib/.git": "gitdir: ../.git/modules/lib\n"})
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(workspace))
    begin(workspace)
    assert not is_held("B", cwd=str(workspace / "trees/other"))
    assert not edit("B", "trees/other/shop.py")
    assert edit("B", "lib/code.py")
    assert is_held("B", cwd=str(workspace / "lib"))


def test_the_records_of_a_watched_task_hold_nobody_in_another_checkout(locked, workspace, tmp_path):
    assert edit("A", SUITE)
    (workspace / ".testgen/active.json").unlink()
    assert edit("A", SUITE)
    assert not edit("A", SUITE, cwd=str(shutil.copytree(workspace, tmp_path / "other")))


class TestCodexLeavesOutTheWorkdir:
    @pytest.fixture
    def call(self, started, tmp_path):
        def run(command, **arguments):
            payload = {"call_id": "c1", "arguments": json.dumps({"cmd": command, **arguments})}
            (tmp_path / "rollout").write_text(json.dumps({"payload": payload}) + "\n")
            fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "c1"}
            return refusal(
                send("PreToolUse", turn_id="t", transcript_path=str(tmp_path / "rollout"), **fields)
            )

        return run

    def test_a_witness_may_edit_its_own_copy_and_not_the_project(self, call, workspace, tmp_path):
        assert not call("echo > solution.py", workdir=str(tmp_path / "copy"))
        assert call(f"echo > {workspace}/solution.py", workdir=str(tmp_path / "copy"))
        assert call("echo > solution.py")
        assert call("echo > solution.py", workdir=".")

    def test_with_no_transcript_an_early_change_is_found_afterwards(self, started, workspace):
        fields = {"turn_id": "t", "tool_name": "Bash", "tool_input": {"command": "echo x > solution.py"}}
        assert send("PreToolUse", **fields) == {}
        (workspace / "solution.py").write_text("x")
        assert "solution.py changed before the lock" in str(send("PostToolUse", **fields))
