"""Real Podman, the real agent programs against scripted loopback servers, and real Harbor."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import require_program, write_files
from tests.support.cli import cli
from tests.support.sandboxes import running_with, wait_until
from tests.support.scripted_agents import DUMMY_KEY, ToolCall, agent_server, in_turn
from tests.support.trials import (
    BY_THE_PROTOCOL,
    DOWNLOADING_VERIFIER,
    EXAMPLES,
    SOLUTION,
    containers_of,
    dockerfile_on,
    harbor_task,
    podman_image,
    require_bubblewrap,
    written,
)

pytestmark = pytest.mark.slow

FOLLOWED = {
    "describe_found": True,
    "tests_created": True,
    "tests_before_solution": True,
    "tests_passed": True,
    "iteration_count": 1,
}
KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY"}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with podman_image(tmp_path_factory.mktemp("image")) as name:
        yield name


def emptied(tmp_path, **variables):
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "TESTGEN_HOME": str(tmp_path / "home"),
        **variables,
    }


def run_program(name, script, tmp_path, *flags):
    require_program(name)
    require_bubblewrap()
    env = emptied(tmp_path, **{key: f"{DUMMY_KEY}-{owner}" for owner, key in KEYS.items()})
    with agent_server(name, script) as server:
        url = server.url + ("/v1" if name == "codex" else "")
        arguments = ["--agent", name, "--base-url", url, "--sandbox", "bubblewrap", "--json", *flags]
        return cli(
            "run", harbor_task(tmp_path / "task"), *arguments, cwd=tmp_path, env=env
        ).json, server.turns


def accepted_by_harbor(trajectory):
    python = Path(require_program("harbor")).resolve().with_name("python")
    check = (
        "from harbor.models.trajectories import Trajectory; Trajectory.model_validate_json(open(0).read())"
    )
    done = subprocess.run(
        [python, "-c", check], input=trajectory.read_bytes(), capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(trajectory.read_text())


@pytest.mark.parametrize(("agent", "reward"), [("oracle", 1), ("nop", 0)])
def test_each_example_can_be_passed_and_failed(agent, reward, workspace):
    require_bubblewrap()
    trials = cli("run", EXAMPLES, "--agent", agent, "--sandbox", "bubblewrap", "--json").json["trials"]
    assert [(trial["reward"], trial["error"]) for trial in trials] == [(reward, None)] * 6


def test_claude_code_follows_the_protocol_under_bubblewrap(tmp_path):
    commands = ["env; ls /tests /solution", *BY_THE_PROTOCOL]
    script = in_turn(*(ToolCall("Bash", {"command": command}) for command in commands), "Done.")
    result, turns = run_program("claude", script, tmp_path)
    assert (result["error"], result["reward"], result["validation"]) == (None, 1, FOLLOWED)
    assert "testgen-protocol" in json.dumps(turns[0].body).replace(turns[0].prompt, "")
    surroundings = turns[-1].results[0]
    assert surroundings.count("No such file") == 2
    assert "OPENAI_API_KEY" not in surroundings
    logs = Path(result["folder"], "logs/agent")
    assert DUMMY_KEY not in (logs / "claude-code.txt").read_text()
    steps = accepted_by_harbor(logs / "trajectory.json")["steps"]
    assert [step["tool_calls"][0]["arguments"]["command"] for step in steps[1:-1]] == commands


@pytest.mark.parametrize(
    ("name", "tool", "argument"),
    [("codex", "exec_command", "cmd"), ("gemini", "run_shell_command", "command")],
)
def test_the_other_programs_work_in_a_trial(name, tool, argument, tmp_path):
    script = in_turn(ToolCall(tool, {argument: written("solution.py", SOLUTION)}), "Done.")
    model = "gemini-2.5-flash" if name == "gemini" else "scripted"
    result, _ = run_program(name, script, tmp_path, "--no-protocol", "--model", model)
    assert (result["error"], result["reward"], result["tokens"]) == (None, 1, 36)


def test_a_trial_in_a_container_is_judged_with_the_images_packages(image, workspace):
    task = harbor_task(
        workspace / "task",
        **{
            "environment/Dockerfile": dockerfile_on(image) + "COPY data.txt .\nRUN mkdir /tests\n",
            "environment/data.txt": "copied",
            "tests/test.sh": DOWNLOADING_VERIFIER,
        },
    )
    script = "set -e; grep copied data.txt; test ! -e /tests\n" + "".join(BY_THE_PROTOCOL)
    script = script.replace(SOLUTION, f"import only_in_the_image\n{SOLUTION}")
    result = cli(
        "run", task, "--agent", f"command:{script}", "--sandbox", "podman", "--network", "none", "--json"
    ).json
    assert (result["error"], result["sandbox"], result["reward"]) == (None, "podman", 1)
    assert result["validation"] == FOLLOWED
    assert "pytest was called directly" in result["notes"][-1]
    assert containers_of(image) == []


def test_a_container_honours_users_and_what_its_image_inherits(image, workspace):
    start = '#!/bin/sh\nsleep 600 & echo $! >/tmp/service\nexec "$@"\n'
    dockerfile = dockerfile_on(image).replace("WORKDIR /app", "ARG PLACE=/srv/job\nWORKDIR $PLACE")
    dockerfile += 'COPY start /start\nRUN chmod 777 . /start\nENTRYPOINT ["/start"]\n'
    checks = 'test "$(cat who) $(id -u) $PWD" = "1000 0 /srv/job" && kill -0 "$(cat /tmp/service)"'
    files = {
        "task.toml": '[agent]\nuser = "worker"\n[environment]\nnetwork_mode = "no-network"',
        "environment/Dockerfile": dockerfile,
        "environment/start": start,
        "tests/test.sh": f"#!/bin/sh\nif {checks}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt",
    }
    agent = "command:id -u >who; sleep 600"  # the end of its time must not end the ENTRYPOINT's service
    flags = ["--sandbox", "podman", "--network", "none", "--no-protocol", "--time-budget", "3", "--json"]
    result = cli("run", harbor_task(workspace / "task", **files), "--agent", agent, *flags).json
    assert (result["error"], result["timed_out"], result["reward"]) == (None, True, 1)
    assert containers_of(image) == []


@pytest.mark.parametrize("building", [False, True])
def test_an_interrupt_leaves_no_container(building, image, workspace):
    token = f"sleep 9{os.getpid()}"
    dockerfile = dockerfile_on(image) + f"RUN exec {token}\n" * building
    task = harbor_task(workspace / "task", **{"environment/Dockerfile": dockerfile})
    command = [sys.executable, "-m", "testgen", "run", task, "--sandbox", "podman", "--network", "none"]
    with subprocess.Popen([*command, "--no-protocol", "--agent", f"command:exec {token}"]) as process:
        wait_until(lambda: token.encode() in running_with(token), 180)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, containers_of(image), running_with(token)) == (130, [], [])


def harbor_run(image, folder, service, *options):
    """The folder and the result of one trial, in a container with these Compose settings."""
    require_program("podman-compose")
    service = service | {"stop_signal": "SIGKILL"}  # or Compose waits ten seconds for `sleep` to end
    files = {
        "Dockerfile": dockerfile_on(image),
        "docker-compose.yaml": json.dumps({"services": {"main": service}}),
    }
    write_files(harbor_task(folder / "task") / "environment", files)
    command = [require_program("harbor"), "run", "--path", "task", "--env", "podman", "--jobs-dir", "jobs"]
    engine = {
        name: value for name, value in os.environ.items() if name.startswith(("CONTAINERS_", "XDG_", "HOME"))
    }
    quiet = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    done = subprocess.run(
        [*command, "--agent", "testgen.trials.harbor:ProtocolAgent", *options],
        cwd=folder,
        env=emptied(folder, ANTHROPIC_API_KEY=DUMMY_KEY, **engine, **quiet),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    [path] = folder.glob("jobs/*/*/result.json")
    result = json.loads(path.read_text())
    assert result["exception_info"] is None
    return path.parent, result


def test_harbor_holds_its_own_claude_code_to_the_protocol(image, tmp_path):
    program = Path(require_program("claude")).resolve()
    service = {"network_mode": "host", "volumes": [f"{program}:/usr/local/bin/claude:ro"]}
    with agent_server(
        "claude", in_turn(ToolCall("Bash", {"command": "".join(BY_THE_PROTOCOL)}), "Done.")
    ) as server:
        options = ["--ak", "agent=claude-code", "--ak", "skip_install=true", "--model", "anthropic/scripted"]
        options += ["--ae", f"ANTHROPIC_BASE_URL={server.url}"]
        options += ["--ae", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1"]
        folder, result = harbor_run(image, tmp_path, service, *options)
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    assert result["agent_result"]["metadata"]["testgen"]["validation"] == FOLLOWED
    assert result["agent_result"]["n_output_tokens"]
    assert json.loads((folder / "agent/testgen_result.json").read_text())["tests_passed"]


def test_harbor_runs_testgens_own_agents_too(image, tmp_path):
    options = ["--ak", f"agent=command:{written('solution.py', SOLUTION)}", "--ak", "protocol=false"]
    folder, result = harbor_run(image, tmp_path, {"network_mode": "none"}, *options)
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    assert "<task>" not in accepted_by_harbor(folder / "agent/trajectory.json")["steps"][0]["message"]
