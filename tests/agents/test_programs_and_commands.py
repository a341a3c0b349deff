import json

import pytest

from testgen.agents import Assignment, Workspace, open_agent
from testgen.support.errors import AgentError, InputError


def work(name, workspace, seconds=60, **options):
    return open_agent(name, **options).work(Assignment("Do it.", seconds), Workspace(workspace))


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """Stands in for the program, with the given shell script."""
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")

    def install(script):
        (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "claude").chmod(0o755)

    return install


def test_a_command_gets_the_instruction_and_may_fail(workspace):
    attempt = work("command:cat > got.txt; echo a:b; exit 4", workspace)
    assert (workspace / "got.txt").read_text() == "Do it."
    assert (attempt.summary, attempt.exit_code, attempt.error) == ("a:b", 4, None)


def test_a_command_that_cannot_start_is_an_error(workspace):
    assert "could not run" in work("command:no-such-program-here", workspace).error


def test_a_command_is_stopped_when_its_time_is_up(workspace):
    attempt = work("command:sleep 600", workspace, seconds=0.1)
    assert (attempt.timed_out, attempt.error) == (True, None)


def test_outside_a_sandbox_a_program_keeps_its_permissions_and_only_its_own_key(
    claude, workspace, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-for-claude")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-for-codex")
    result = {"type": "result", "result": "Done.", "total_cost_usd": 0.5, "usage": {"output_tokens": 3}}
    claude(f"echo \"$* <$ANTHROPIC_API_KEY> <$OPENAI_API_KEY>\"; echo '{json.dumps(result)}'")
    attempt = work("Claude", workspace, model="small")
    assert "--permission-mode acceptEdits --model=small <[key]> <>" in attempt.output
    assert "dangerously" not in attempt.output
    assert (attempt.summary, attempt.cost, attempt.output_tokens, attempt.error) == ("Done.", 0.5, 3, None)


def test_a_program_that_breaks_says_why(claude, workspace):
    claude("echo 'Not logged in' >&2; exit 1")
    assert "Not logged in" in work("claude", workspace).error


def test_a_missing_program_is_named(workspace, monkeypatch):
    monkeypatch.setenv("PATH", str(workspace))
    with pytest.raises(AgentError, match="npm install -g @openai/codex"):
        work("codex", workspace)


def test_the_oracle_needs_a_trial(workspace):
    with pytest.raises(InputError, match="only in a trial"):
        work("oracle", workspace)


@pytest.mark.parametrize(
    ("name", "hint"), [("cluade", "mean claude"), ("command:", "SHELL"), ("nop:x", "nop")]
)
def test_unknown_names_are_refused(name, hint):
    with pytest.raises(InputError, match=hint):
        open_agent(name)
