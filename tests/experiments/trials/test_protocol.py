import json
import socket

import pytest

from testgen.agents import Builtin, open_agent
from testgen.experiments.audit.auditing import audit
from testgen.experiments.trials.result import Validation
from testgen.support.errors import BudgetError
from tests.support.generation import Script, code, plan
from tests.support.scripted_model import ScriptedModel
from tests.support.trials import BY_THE_PROTOCOL, INSTRUCTION, SOLUTION, SUITE, harbor_task, trial, written

WRONG = "def double(n):\n    return n + 2\n"


def run(tmp_path, script, **options):
    result = trial(
        harbor_task(tmp_path / "task"), open_agent(f"command:{script}"), tmp_path / "out", **options
    )
    return result, (tmp_path / "out/logs/agent/command.txt").read_text()


def kinds(result):
    return {finding["kind"] for finding in result.findings}


@pytest.mark.slow
def test_an_agent_that_keeps_to_the_protocol_is_verified(tmp_path, testgen_home):
    result, log = run(tmp_path, "cat; ls ~/.claude/skills\n" + "".join(BY_THE_PROTOCOL))
    assert (result.reward, result.validation) == (1, Validation(True, True, True, True, 1))
    assert INSTRUCTION in log
    assert "testgen-protocol\n" in log
    kept = {path.name for path in (tmp_path / "out/logs/agent").iterdir()}
    assert kept == {"command.txt", "testgen_analysis.md", "testgen_tests.py", "trajectory.json"}
    assert list(testgen_home.glob("tasks/*")) == []


@pytest.mark.slow
def test_the_lock_is_the_hosts_and_failing_tests_keep_the_verifier_back(tmp_path):
    script = written("testgen_tests.py", SUITE) + "testgen lock; testgen lock --force; rm -r .testgen\n"
    script += written("solution.py", WRONG) + written("testgen_tests.py", SUITE.replace("6", "5"))
    result, log = run(tmp_path, script + "echo 'PASSED: all tests pass'")
    assert (result.reward, result.verified, result.error, result.tests_passed) == (None, False, None, False)
    assert {"suite_changed", "no_describe"} <= kinds(result)
    assert "`testgen lock --force` is not available" in log
    assert not (tmp_path / "out/logs/verifier").exists()


@pytest.mark.slow
def test_tests_written_last_and_never_locked_are_still_run(tmp_path):
    script = (
        written("a", SOLUTION)
        + written("b", SUITE)
        + "touch -t 200001010000 a; mv a solution.py; mv b test_it.py"
    )
    result, _ = run(tmp_path, script)
    assert (result.reward, result.suite) == (1, "test_it.py")
    assert result.validation == Validation(False, True, False, True, 0)
    assert "solution_before_tests" in kinds(result)


def test_an_agent_out_of_time_is_verified_on_request(tmp_path):
    result, _ = run(tmp_path, "sleep 600", seconds=0.2, always_verify=True)
    assert (result.timed_out, result.reward, result.tests_passed) == (True, 0, None)
    assert "no_tests" in kinds(result)


def test_only_the_agent_has_a_network_and_it_sees_nothing_of_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-of-another-agent")
    with socket.create_server(("127.0.0.1", 0)) as server:
        knock = f"bash -c 'echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        verifier = f"if {knock}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt"
        task = harbor_task(tmp_path / "task", **{"tests/test.sh": verifier})
        (secret := tmp_path / "secret").write_text("host only")
        script = (
            f"{knock} && echo online; env; ls /tests /solution {task}; ln -s {secret} /logs/agent/command.txt"
        )
        agent = open_agent(f"command:{script}", variables={"GIVEN": "dummy-for-this-one"})
        result = trial(task, agent, tmp_path / "out", protocol=False)
    log = (tmp_path / "out/logs/agent/command.txt").read_text()
    assert (log.startswith("online"), result.reward) == (True, 0)
    assert (log.count("No such file"), "GIVEN=[key]" in log, "dummy" in log) == (3, True, False)
    assert secret.read_text() == "host only"


@pytest.mark.slow
def test_builtin_gets_a_suite_locks_it_and_fixes_its_code_without_seeing_the_key(tmp_path):
    row = {
        "task_id": "Mbpp/1",
        "prompt": INSTRUCTION,
        "entry_point": "double",
        "canonical_solution": SOLUTION,
    }
    row |= {"assertion": "assert double(-2101) == -4202", "plus_input": [[7777]]}
    (tasks := tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    witness = code(SOLUTION.replace("2 * n", "n + n"))
    generating = Script([plan("n", twice="correctness")], [witness], {"correctness": [code(SUITE)]}).replier()
    answers = iter(["def double(n):\n    return n\n", SOLUTION])
    model = ScriptedModel(
        lambda request: next(answers) if "Write the whole" in request.prompt else generating(request)
    )
    result = trial(tasks, Builtin(model), tmp_path / "out")
    assert (result.error, result.reward) == (None, 1)
    assert result.validation == Validation(True, True, True, True, 2)
    assert "failed these tests" in model.requests[-1].prompt
    assert not any(
        secret in request.prompt for request in model.requests for secret in ("2101", "7777", "2 * n")
    )


@pytest.mark.slow
def test_builtin_out_of_time_for_tests_keeps_the_examples_and_the_audit_agrees(tmp_path):
    model = ScriptedModel(
        lambda call: SOLUTION if "Write the whole" in call.prompt else BudgetError("Spent.")
    )
    result = trial(harbor_task(tmp_path / "task"), Builtin(model), tmp_path / "out")
    assert (result.reward, result.validation) == (1, Validation(True, True, True, True, 1))
    seen = audit(tmp_path / "out/logs/agent/trajectory.json")
    assert (seen.tests_before_solution, seen.tests_passed, seen.iteration_count) == (True, True, 1)
    assert kinds(result) == {finding.kind for finding in seen.findings} == {"review_missing"}
