"""A task as the hook finds it on disk, and the events that an agent sends about it."""

import hashlib
import json
import subprocess
from dataclasses import replace

from testgen.hook import answer
from testgen.tasks.records import Task
from testgen.tasks.state import new_task
from testgen.tasks.stored import write_record

SUITE = "tests/test_double.py"


def begin(workspace, solution="solution.py", depth=""):
    state = new_task(Task("double", "Write double(n), which gives twice n.", workspace, solution), SUITE)
    state = replace(state, depth=depth)
    state.activate()
    return state


def lock(state):
    """Write the part of a lock that the hook reads."""
    suite = state.task.workspace / SUITE
    suite.parent.mkdir(exist_ok=True)
    suite.write_text("def test_double():\n    assert double(2) == 4\n")
    write_record(state.lock_file, files={SUITE: hashlib.sha256(suite.read_bytes()).hexdigest()})
    return state


def send(name, **fields):
    return answer(json.dumps({"hook_event_name": name, **fields}).encode())


def before(tool, **given):
    return send("PreToolUse", tool_name=tool, tool_input=given)


def refusal(reply):
    """Why the reply blocks, or "" if it does not."""
    specific = reply.get("hookSpecificOutput", {})
    if specific.get("permissionDecision") == "deny":
        return specific["permissionDecisionReason"]
    return reply["reason"] if reply.get("decision") == "block" else ""


def run_shell(command, after="PostToolUse"):
    """Run a command between its two hook events, and give the reply to the second."""
    assert not refusal(before("Bash", command=command))
    subprocess.run(command, shell=True, check=False)
    return send(after, tool_name="Bash", tool_input={"command": command})
