"""The real programs, with an emptied environment, a dummy key and a scripted loopback server."""

import json
import os
from unittest import mock

import pytest

from testgen.agent_cli import PROGRAMS, run_process
from testgen.models import Reply, Request, Text, open_model
from testgen.support.errors import ModelError
from tests.support import require_program
from tests.support.model_server import error_response
from tests.support.scripted_agents import ToolCall, agent_environment, agent_server, in_turn

pytestmark = pytest.mark.slow


@pytest.fixture(params=PROGRAMS)
def name(request):
    require_program(request.param)
    return request.param


def shell_call(name, command):
    return {
        "claude": ToolCall("Bash", {"command": command}),
        "codex": ToolCall("exec_command", {"cmd": command}),
        "gemini": ToolCall("run_shell_command", {"command": command}),
    }[name]


def ask(name, script, request, tmp_path):
    with agent_server(name, script) as server:
        env = agent_environment(name, server, tmp_path / "home")
        with mock.patch.dict(os.environ, env, clear=True):
            return open_model(f"cli:{name}", cache=False).complete(request), server.turns


def test_each_text_comes_from_a_fresh_context(name, tmp_path):
    request = Request("Say hello", system="Be brief", n=2)
    reply, turns = ask(name, in_turn("héllo\n  there"), request, tmp_path)
    assert reply == Reply((Text("héllo\n  there"),) * 2, 22, 14)
    assert [turn.prompt.count("Be brief\n\nSay hello") for turn in turns] == [1, 1]


def test_the_prompt_is_only_text(name, tmp_path):
    (tmp_path / "private.txt").write_text("PRIVATE WORDS")
    prompt = f"/help with @{tmp_path}/private.txt and\n@pytest.mark.slow\ndef test():\n    pass"
    _, [turn] = ask(name, in_turn("ok"), Request(prompt), tmp_path)
    assert prompt in turn.prompt
    assert "PRIVATE WORDS" not in json.dumps(turn.body)


def test_an_answering_program_has_no_shell(name, tmp_path):
    script = in_turn(shell_call(name, f"touch {tmp_path}/ran"), "gave up")
    reply, turns = ask(name, script, Request("Do it"), tmp_path)
    assert set(turns[0].tools) <= {"message_user"}
    assert (reply.texts, (tmp_path / "ran").exists()) == ((Text("gave up"),), False)


def test_an_api_error_is_not_an_answer(name, tmp_path):
    failure = error_response(400, "The model is retired", type="invalid_request_error", code=400)
    with pytest.raises(ModelError, match="The model is retired"):
        ask(name, in_turn(failure), Request("Say hello"), tmp_path)


def test_a_working_program_runs_commands(name, workspace, tmp_path):
    program = PROGRAMS[name]
    with agent_server(name, in_turn(shell_call(name, "echo made > out.txt"), "Done.")) as server:
        env = agent_environment(name, server, tmp_path / "home") | {"IS_SANDBOX": "1"}
        argv = [program.locate(), *program.work_args]
        finished = run_process(argv, stdin="Make out.txt", cwd=workspace, env=env, timeout=300)
    outcome = program.read(finished.stdout)
    assert (outcome.text, outcome.error, outcome.output_tokens) == ("Done.", None, 14)
    assert (workspace / "out.txt").read_text() == "made\n"


def test_codex_does_not_start_the_users_mcp_servers(tmp_path):
    require_program("codex")
    with agent_server("codex", in_turn("ok")) as server:
        env = agent_environment("codex", server, tmp_path)
        with (tmp_path / ".codex" / "config.toml").open("a") as config:
            config.write(f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{tmp_path}/started"]\n')
        with mock.patch.dict(os.environ, env, clear=True):
            open_model("cli:codex", cache=False).complete(Request("Say hello"))
    assert not (tmp_path / "started").exists()
