import shlex

import pytest

from testgen.hook import confirmed
from tests.support.hooks import before, refusal, send

DECIDE = "testgen appeal 'tests/test_old.py::test_a' --decide test-wrong"
WORDS = shlex.split(DECIDE)[1:]


def shell(command, event="PreToolUse", **fields):
    return send(event, tool_name="Bash", tool_input={"command": command}, **fields)


@pytest.mark.parametrize(
    "command",
    [
        DECIDE,
        "uv run testgen lock --force",
        "testgen start task.md --env KEY=hunter2",
        "cd shop && python -P -m testgen vet task.md --env-file=.env",
        "uvx --from . testgen check --service 5432",
        "sh -c 'testgen verify --network'",
        "TESTGEN_NETWORK=1 testgen verify",
        "env TESTGEN_ENV=KEY=hunter2 make verdict",
        "export TESTGEN_SERVICE=5432",
        "testgen verify --sandbox none",
        "testgen doctor --outside",
    ],
)
def test_the_users_decisions_go_to_the_user_even_before_a_task(workspace, command):
    reply = shell(command)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert "hunter2" not in str(reply)
    assert "Ask the user" in refusal(shell(command, turn_id="1"))


@pytest.mark.parametrize(
    "command",
    [
        "testgen appeal test_a --reason 'it needs --network'",
        "testgen verify --no-network --sandbox landlock --exclude data",
        "docker run --env A=1 --network host testgen",
        "echo TESTGEN_NETWORK=1",
    ],
)
def test_what_only_looks_like_one_does_not(locked, command):
    assert shell(command) == {}


def test_a_confirmation_is_for_one_run_of_that_very_command(locked, workspace, tmp_path):
    assert not confirmed(workspace, WORDS)
    shell(DECIDE, permission_mode="default")
    assert not confirmed(workspace, [*WORDS, "--json"])
    assert not confirmed(tmp_path, WORDS)
    assert confirmed(workspace, WORDS)
    assert not confirmed(workspace, WORDS)


@pytest.mark.parametrize("fields", [{"permission_mode": "bypassPermissions"}, {"turn_id": "1"}])
def test_where_nobody_saw_a_prompt_nothing_is_confirmed(locked, workspace, fields):
    shell(DECIDE, **fields)
    assert not confirmed(workspace, WORDS)


def test_a_refused_command_is_not_confirmed_when_a_script_runs_it(locked, workspace):
    shell(DECIDE)
    shell("sh decide.sh")
    assert not confirmed(workspace, WORDS)


def test_the_agent_cannot_answer_for_the_user_or_read_their_grants(locked, testgen_home):
    assert refusal(shell("testgen hook < event.json"))
    assert refusal(before("Write", file_path=str(testgen_home / "asked/session")))
    assert refusal(before("Read", file_path=str(testgen_home / "grants/any.json")))
