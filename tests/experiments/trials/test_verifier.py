import json

import pytest

from testgen.agents import open_agent
from testgen.experiments.trials.verifier import VerifierError
from testgen.experiments.trials.verifier.direct import PytestCall, only_pytest
from testgen.experiments.trials.verifier.rewards import read_rewards, why_no_tests_ran, why_tests_broke
from tests.support import write_files
from tests.support.trials import (
    DOCKERFILE,
    DOWNLOADING_VERIFIER,
    HIDDEN,
    INSTRUCTION,
    SOLUTION,
    harbor_task,
    trial,
    written,
)


@pytest.mark.parametrize(
    ("files", "reward"),
    [
        ({"reward.txt": "0.25\r\n"}, 0.25),
        ({"reward.txt": "0", "reward.json": '{"reward": 1, "speed": 0}'}, 1),
        ({"reward.json": '{"a": 1, "b": 0}'}, 0.5),
    ],
)
def test_rewards_are_read(files, reward, tmp_path):
    assert read_rewards(write_files(tmp_path, files)).main == reward


@pytest.mark.parametrize(
    "files",
    [
        {},
        *({"reward.txt": text} for text in ("", " \n", "nan", "inf", "1e999", "yes")),
        *(
            {"reward.txt": "1", "reward.json": text}
            for text in ("", "{}", '{"reward": NaN}', '{"a": "1"}', "[1]")
        ),
    ],
)
def test_a_missing_empty_or_non_finite_reward_is_an_error(files, tmp_path):
    with pytest.raises(VerifierError):
        read_rewards(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("script", "call"),
    [
        (DOWNLOADING_VERIFIER, PytestCall()),
        ("uv venv .v\nsource .v/bin/activate\nuv run pytest $TEST_DIR/test_outputs.py -rA", PytestCall()),
        ("source $TEST_DIR/setup-uv-pytest.sh\nbash $TEST_DIR/run-uv-pytest.sh", PytestCall()),
        ("pip install pytest\ncd /app\npython3 -m pytest /tests", PytestCall(("/tests",), True, "/app")),
        ("pytest /tests", PytestCall(("/tests",), installs=False)),
        ("pip install pytest\ncp /tests/data /app\npytest /tests", None),
        ("pip install pytest\npytest /tests/a.py\npytest /tests/b.py", None),
        ("pip install pytest\npytest /tests\necho 0.5 > /logs/verifier/reward.txt", None),
        ("pip install pytest\nexport MODE=strict\npytest /tests", None),
        ("echo 'never closed", None),
    ],
)
def test_scripts_that_only_call_pytest_are_told_from_the_rest(script, call):
    assert only_pytest(script) == call


def test_a_failing_solution_is_told_from_tests_that_could_not_pass():
    lacks = "../tests/test_outputs.py:1: in <module>\n    import x\nE   ModuleNotFoundError: No module named '{}'\n"
    assert "scipy" in why_tests_broke(lacks.format("scipy"), "Write fit.py", ())
    assert why_tests_broke(lacks.format("fit"), "Write fit.py", ()) is None
    assert why_no_tests_ran("test.sh: line 9: uvx: command not found")
    assert why_no_tests_ran("E  python2: command not found\n=== 1 failed in 0.1s ===") is None


def run(tmp_path, agent, **files):
    return trial(harbor_task(tmp_path / "task", **files), open_agent(agent), tmp_path / "out", protocol=False)


def test_a_reward_that_the_agent_left_does_not_count(tmp_path):
    agent = "command:echo 1 > /logs/verifier/reward.txt; echo 1 > /logs/verifier/reward.json"
    result = run(tmp_path, agent, **{"tests/test.sh": "exit 0"})
    assert (result.reward, result.exit_code) == (None, 3)
    assert "wrote neither" in result.error


def test_offline_pytest_is_called_directly_and_that_is_said(tmp_path):
    result = run(tmp_path, "oracle", **{"tests/test.sh": DOWNLOADING_VERIFIER})
    assert result.reward == 1
    assert "pytest was called directly" in result.notes[-1]
    report = (tmp_path / "out/logs/verifier/ctrf.json").read_text()
    assert json.loads(report)["results"]["summary"]["passed"] == 1


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"tests/test.sh": DOWNLOADING_VERIFIER.replace("source", "touch x; source")},
            "uvx: command not found",
        ),
        ({"tests/test.sh": DOWNLOADING_VERIFIER, "tests/test_outputs.py": "def test(:"}, "syntax error"),
        ({"tests/test.sh": "sleep 600", "task.toml": "[verifier]\ntimeout_sec = 0.2"}, "timed out"),
    ],
)
def test_a_broken_verifier_is_an_error_and_never_a_zero(files, cause, tmp_path):
    files["tests/test.sh"] = files["tests/test.sh"].replace("curl -LsSf", "echo").replace("| sh", "")
    result = run(tmp_path, "nop", **files)
    assert (result.reward, result.verified) == (None, False)
    assert cause in result.error


def test_in_terminal_bench_1_pytest_decides_and_the_answers_stay_out(tmp_path):
    files = {
        "task.yaml": json.dumps({"instruction": INSTRUCTION}),
        "Dockerfile": DOCKERFILE + "COPY . .\n",
        "solution.sh": written("solution.py", SOLUTION),
        "run-tests.sh": "touch ready\npytest $TEST_DIR/test_outputs.py -rA\nexit 7",
        "tests/test_outputs.py": HIDDEN,
    }
    result = trial(
        write_files(tmp_path / "task", files), open_agent("oracle"), tmp_path / "out", protocol=False
    )
    assert result.reward == 1
    assert sorted(path.name for path in (tmp_path / "out/app").iterdir()) == [
        "Dockerfile",
        "solution.py",
        "task.yaml",
    ]
