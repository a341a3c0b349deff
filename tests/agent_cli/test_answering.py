"""What surrounds the program, with a shell script in its place."""

import os
from pathlib import Path

import pytest

from testgen.agent_cli import PROGRAMS, answer
from testgen.support.errors import AgentError


@pytest.fixture
def claude(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "claude").chmod(0o755)
        return PROGRAMS["claude"]

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "own-key")
    monkeypatch.setenv("OPENAI_API_KEY", "foreign-key")
    return install


def saying(words):
    return f"""printf '{{"type": "result", "result": "%s"}}' "{words}" """


def test_it_runs_in_an_empty_folder_that_is_then_removed(claude):
    prompt, listing, folder = answer(claude(saying("$(cat)|$(ls -A)|$(pwd)")), "ping").text.split("|")
    assert (prompt, listing, Path(folder).exists()) == ("ping", "", False)


def test_it_gets_its_own_key_and_no_other_programs(claude):
    assert answer(claude(saying("$ANTHROPIC_API_KEY,$OPENAI_API_KEY")), "").text == "own-key,"


def test_a_failure_shows_the_log_without_the_key(claude):
    with pytest.raises(AgentError, match=r"claude failed \(bad \[key\]\).*logged in"):
        answer(claude('echo "bad $ANTHROPIC_API_KEY" >&2; exit 1'), "")


def test_a_hang_times_out(claude):
    with pytest.raises(AgentError, match="timed out"):
        answer(claude("sleep 600"), "", timeout=0.1)
