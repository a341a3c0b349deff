"""Each setting of a task is honoured or refused."""

import json
import socket
import sys
from pathlib import Path

import pytest

from testgen.agents import open_agent
from testgen.experiments.trials.batch import claim_folder
from testgen.experiments.trials.environments.base import EnvironmentSpec
from testgen.experiments.trials.environments.choose import open_environment
from testgen.experiments.trials.environments.containers import open_container
from testgen.experiments.trials.setup import Phase, Setup
from testgen.experiments.trials.trial import TrialPlan
from testgen.support.config import Settings
from testgen.support.errors import InputError
from tests.support import write_files
from tests.support.trials import INSTRUCTION, SOLUTION, harbor_task, task_in, trial, written

COMPOSE = "environment/docker-compose.yaml"
NO_NETWORK = '[agent]\nnetwork_mode = "no-network"'
STOCK_COMPOSE = """
    services:
      client:
        build: {dockerfile: Dockerfile}
        image: ${T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME}
        container_name: ${T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME}
        command: ["sh", "-c", "sleep infinity"]
        environment: ["TEST_DIR=${T_BENCH_TEST_DIR}"]
        volumes: ["${T_BENCH_TASK_LOGS_PATH}:${T_BENCH_CONTAINER_LOGS_PATH}"]
"""


def run(tmp_path, agent, files, **options):
    task = harbor_task(tmp_path / "task", **files)
    return trial(task, open_agent(agent), tmp_path / "out", protocol=False, **options)


def rewarding(check):
    return f"if {check}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt"


def spec_of(task, network=None, program=None):
    return EnvironmentSpec(
        task_in(task), "bubblewrap", Path(sys.executable), network, program, True, (), bool
    )


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("task.toml", '[verifier]\nenvironment_mode = "separate"', "`verifier.environment_mode`"),
        ("task.toml", '[verifier.environment]\ndocker_image = "a"', "`verifier.environment`"),
        ("task.toml", '[[verifier.collect]]\ncommand = "true"', "`verifier.collect`"),
        ("task.toml", '[[steps]]\nname = "a"', "several steps"),
        ("task.toml", "[environment]\ngpus = 1", "a GPU"),
        (
            "task.toml",
            '[environment]\nos = "windows"\nskills_dir = "/s"',
            "`environment.os`, `environment.skills",
        ),
        ("task.toml", '[environment.healthcheck]\ncommand = "true"', "`environment.healthcheck`"),
        (
            "task.toml",
            "[agent]\nof_a_later_harbor = false\n[other]\na = 1",
            "`other`, `agent.of_a_later_harbor`",
        ),
        ("task.toml", '[verifier.env]\nKEY = "${HOME}"', "`KEY` takes a variable of your machine"),
        ("task.toml", '[agent]\nnetwork_mode = "private"', "`network_mode` must be"),
        (
            "task.toml",
            '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.invalid"]',
            "only some hosts",
        ),
        ("task.toml", '[verifier]\nnetwork_mode = "public"', "only the agent has a network"),
        ("task.toml", '[agent]\nuser = "worker"', "bubblewrap has only root"),
        ("task.toml", "[verifier]\nuser = 1000", "bubblewrap has only root"),
        ("tests/data/.harborignore", "*.py", ".harborignore"),
        (COMPOSE, "services: {db: {image: redis}}", "several services (main, db)"),
        (
            COMPOSE,
            "services: {main: {volumes: ['./a:/a'], command: serve}}",
            "`main.volumes`, `main.command`",
        ),
        (COMPOSE, "services: {main: {build: {context: other}}}\ninclude: [a]", "`include`, `main.build`"),
        (COMPOSE, "services: {main: {environment: [HOME]}}", "`HOME` takes a variable of your machine"),
        (COMPOSE, "services: [", "not valid YAML"),
        ("environment/Dockerfile", "FROM my/base\nWORKDIR job", "the WORKDIR of its base image"),
        ("environment/Dockerfile", "FROM ubuntu\nWORKDIR /", "working folder is the root"),
    ],
)
def test_a_setting_that_is_not_honoured_gives_an_error_and_no_reward(file, text, cause, tmp_path):
    result = run(tmp_path, "oracle", {file: text})
    assert (result.reward, result.exit_code > 1) == (None, True)
    assert cause in result.error


def test_settings_that_ask_for_nothing_are_not_refused(tmp_path):
    usual = """
        schema_version = "1.4"
        artifacts = []
        [metadata]
        anything = 1
        [verifier]
        environment_mode = "shared"
        restart_environment = false
        collect = []
        [environment]
        network_mode = "public"
        os = "linux"
        gpus = 0
        storage_mb = 10240
        mcp_servers = []
        [solution.env]
    """
    assert task_in(harbor_task(tmp_path / "a", **{"task.toml": usual})).setup == Setup()
    files = {"task.yaml": "instruction: Do it.\nparser_name: pytest", "docker-compose.yaml": STOCK_COMPOSE}
    assert task_in(write_files(tmp_path / "b", files)).setup == Setup()
    write_files(tmp_path / "b", {"task.yaml": "instruction: Do it.\nparser_name: swebench"})
    with pytest.raises(InputError, match=r"`parser_name`.*`tb run`"):
        assert task_in(tmp_path / "b").setup


def test_variables_reach_only_their_phase_and_compose_sets_the_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "host only")
    files = {
        "task.toml": '[solution.env]\nA = "${SECRET:-a}"\n[verifier.env]\nB = "b"\n[agent]\nuser = "root"',
        COMPOSE: "services: {main: {environment: {C: c$$}, working_dir: /srv/job}}",
        "solution/solve.sh": 'echo "$A,$B,$C" >seen; exit 4',
        "tests/test.sh": rewarding("[ \"$(cat /srv/job/seen) $A,$B,$C\" = 'a,,c$ ,b,c$' ]"),
    }
    result = run(tmp_path, "oracle", files)
    assert result.reward == 1
    assert "The reference solution ended with exit code 4" in result.notes[-1]


def test_the_tasks_own_workdir_wins_over_the_dockerfiles(tmp_path):
    files = {
        "task.toml": '[environment]\nworkdir = "/app"',
        "environment/Dockerfile": "FROM my/base\nWORKDIR /srv",
        "tests/test.sh": rewarding("[ -f /app/solution.py ]"),
    }
    assert run(tmp_path, "oracle", files).reward == 1


@pytest.mark.parametrize(
    ("network", "reward", "note"), [(None, 0, "the agent had none"), ("host", 1, "replaces")]
)
def test_an_agent_is_offline_where_the_task_says_so_unless_the_user_overrules(
    network, reward, note, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as server:
        agent = f"command:bash -c 'echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}' && touch online"
        files = {"task.toml": NO_NETWORK, "tests/test.sh": rewarding("[ -f online ]")}
        result = run(tmp_path, agent, files, network=network)
    assert (result.reward, note in result.notes[-1]) == (reward, True)


def test_a_network_rule_that_cannot_hold_is_refused_before_anything_is_built(tmp_path):
    task = harbor_task(tmp_path, **{"task.toml": NO_NETWORK})
    assert task_in(task).setup == Setup(agent=Phase(network="no-network"))
    program = open_agent("claude").program
    with pytest.raises(InputError, match="reach its model"), open_environment(spec_of(task, program=program)):
        pass
    with pytest.raises(InputError, match="share one container"), open_container(spec_of(task), None):
        pass


def test_a_reward_from_before_a_setting_was_read_is_not_resumed(tmp_path):
    task = task_in(harbor_task(tmp_path / "task", **{"task.toml": '[solution.env]\nA = "a"'}))
    plan = TrialPlan(open_agent("oracle"), Settings())
    with claim_folder(tmp_path / "out", task, plan) as first:
        record = json.loads((first / "recipe.json").read_text())
    del record["recipe"]["setup"]
    (first / "recipe.json").write_text(json.dumps(record))
    with claim_folder(tmp_path / "out", task, plan) as second:
        assert second != first


@pytest.mark.slow
@pytest.mark.parametrize("was_given", [False, True])
def test_a_task_of_a_set_gets_the_leak_check(was_given, tmp_path):
    cases = "assert double(-210173) == -420346\nassert double(918273645) == 1836547290\n"
    row = {"id": "a", "description": INSTRUCTION, "reference": SOLUTION, "hidden_tests": cases}
    (tasks := tmp_path / "tasks.json").write_text(
        json.dumps(row | {"files": {"notes.txt": cases * was_given}})
    )
    suite = "from solution import double\n\ndef test_it():\n" + cases.replace("assert", "    assert")
    agent = open_agent(f"command:{written('testgen_tests.py', suite)}{written('solution.py', SOLUTION)}")
    result = trial(tasks, agent, tmp_path / "out")
    kinds = {finding["kind"] for finding in result.findings}
    assert (result.reward, "hidden_tests_leaked" in kinds) == (1, not was_given)
