import json

import pytest

from testgen.experiments.trials.curves.compute import compute_curves
from testgen.experiments.trials.curves.overlap import with_overlap
from testgen.experiments.trials.curves.sources import read_trials
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.errors import InputError
from tests.support.cli import cli
from tests.support.transcripts import FOLLOWED, SOLVE, atif, claude

REFERENCE = "def f(n):\n    return n + 1 if n > 5 else 0\n"
HIDDEN = "assert f(6) == 7 and f(5) == 0"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def suite(check):
    return f"from solution import f\n\ndef test_f():\n    {check}\n"


def own_trial(folder, source, check=HIDDEN, **fields):
    result = {
        "format": 1,
        "task_id": "T/1",
        "agent": "builtin",
        "protocol": True,
        "reward": 1,
        "tests_passed": True,
    }
    result |= {
        "source": {"path": str(source), "id": "T/1"},
        "suite": "testgen_tests.py",
        "solution": "solution.py",
    }
    return put(folder, {"result.json": result | fields, "logs/agent/testgen_tests.py": suite(check)})


def harbor_result(rewards, failure=None, **fields):
    result = {"task_name": "t", "agent_info": {"name": "claude-code", "model_info": {"name": "m"}}}
    return (
        result
        | {"verifier_result": {"rewards": rewards}, "exception_info": failure and {"exception_type": failure}}
        | fields
    )


@pytest.fixture
def task_set(tmp_path):
    row = {"task_id": "T/1", "prompt": 'def f(n):\n    """Step up."""\n', "entry_point": "f"}
    row |= {"canonical_solution": REFERENCE.partition("\n")[2], "test": f"def check(f):\n    {HIDDEN}\n"}
    return put(tmp_path, {"set.jsonl": row}) / "set.jsonl"


@pytest.mark.parametrize(
    ("result", "reward", "error"),
    [
        (harbor_result({"reward": 1, "style": 0}), 1, None),
        (harbor_result({"a": 1, "b": 0.5}), 0.5, None),
        (harbor_result({"reward": 0}, "AgentTimeoutError"), 0, None),
        (harbor_result(None, "RewardFileNotFoundError"), None, "RewardFileNotFoundError"),
        (harbor_result({"reward": float("nan")}), None, "the verifier gave no reward"),
        ('{"task_name": "cut', None, "its result cannot be read"),
    ],
)
def test_a_harbor_trial_that_broke_is_an_error_and_not_a_zero(tmp_path, result, reward, error):
    put(tmp_path, {"result.json": {"n_total_trials": 1}, "t__1/result.json": result, "t__1/trial.log": ""})
    assert [(trial.reward, trial.error) for trial in read_trials([tmp_path])] == [(reward, error)]


def test_another_agents_trial_is_known_by_its_transcript_and_its_task(tmp_path):
    task = put(
        tmp_path / "task", {"instruction.md": "Do it.", "task.toml": '[metadata]\ndifficulty = "hard"'}
    )
    usage = {"n_input_tokens": 90, "n_output_tokens": 10, "cost_usd": 0.5}
    result = harbor_result({"reward": 1}, config={"task": {"path": str(task)}}, agent_result=usage)
    for name, story in (("a", FOLLOWED), ("b", [SOLVE])):
        put(tmp_path / "job" / name, {"result.json": result, "agent/trajectory.json": atif(story)})
    held, free = read_trials([tmp_path / "job", tmp_path / "job/a"])
    assert (held.protocol, held.tests_passed, held.iterations, free.protocol) == (True, True, 2, False)
    assert (held.difficulty, held.model, held.tokens, held.cost) == ("hard", "m", 100, 0.5)


@pytest.mark.parametrize(
    ("files", "reward"),
    [
        ({"reward.txt": "1\n"}, 1),
        ({"reward.txt": "1", "reward.json": {"reward": 0}}, 0),
        ({"reward.txt": ""}, None),
    ],
)
def test_bare_logs_are_read_by_their_reward_file(tmp_path, files, reward):
    put(tmp_path / "logs/verifier", files)
    (trial,) = read_trials([put(tmp_path, {"logs/agent/claude-code.txt": claude(FOLLOWED)})])
    assert (trial.reward, bool(trial.error)) == (reward, reward is None)


def test_a_newer_format_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no trials"):
        read_trials([tmp_path])
    with pytest.raises(InputError, match="newer TestGen"):
        read_trials([own_trial(tmp_path, "", format=2)])


def test_overlap_is_measured_by_running_both_and_then_kept(tmp_path, task_set):
    for name, check in (("a", HIDDEN), ("b", "assert f(0) == 0"), ("c", "assert f(0) == 9")):
        own_trial(tmp_path / "out" / name, task_set, check)
    trials = read_trials([tmp_path / "out"])
    same, weak, wrong = overlaps = [trial.overlap for trial in with_overlap(trials, Settings())]
    assert (same["jaccard"], same["shared"]) == (1, 1)
    assert 0 < weak["shared"] < 1
    assert (wrong["shared"], wrong["accepts_reference"]) == (0, False)
    task_set.unlink()
    assert [trial.overlap for trial in with_overlap(trials, Settings())] == overlaps
    put(tmp_path / "out/a", {"logs/agent/testgen_tests.py": suite("pass")})
    assert "--tasks" in with_overlap(trials, Settings())[0].overlap["unmeasured"]


def test_a_harbor_task_is_measured_when_its_reference_is_one_python_file(tmp_path):
    hidden = f"def test_f():\n    exec(open('/app/solution.py').read(), globals())\n    {HIDDEN}\n"
    files = {"instruction.md": "Step up.", "tests/test_outputs.py": hidden}
    task = put(
        tmp_path / "task", files | {"solution/solve.sh": f"cat > /app/solution.py <<'E'\n{REFERENCE}E\n"}
    )
    assert with_overlap(read_trials([own_trial(tmp_path / "a", task)]), Settings())[0].overlap["jaccard"] == 1
    put(task, {"solution/solve.sh": "make install"})
    (other,) = with_overlap(read_trials([own_trial(tmp_path / "b", task)]), Settings())
    assert "not one Python file" in other.overlap["unmeasured"]


def test_the_command_reads_the_store_and_keeps_the_overlap_there(tmp_path, task_set):
    own_trial(tmp_path / "out/a", task_set, tokens=900)
    own_trial(tmp_path / "out/b", task_set, tokens=100, protocol=False, reward=0)
    with Store("write") as store:
        for trial in read_trials([tmp_path / "out"]):
            store.trials.save(trial)
    result = cli("curves", "--json", "--out", tmp_path / "plots")
    assert (result.code, result.json["comparison"]["paired"]["better"], len(result.json["plots"])) == (
        0,
        1,
        4,
    )
    with Store() as store:
        assert [trial.overlap["shared"] for trial in store.trials.all() if trial.protocol] == [1]
    assert "1 went better and 0 worse" in cli("curves", tmp_path / "out", "--no-overlap").out


def test_trials_are_told_apart_by_their_depth(tmp_path, task_set):
    own_trial(tmp_path / "trials/old", task_set)
    own_trial(tmp_path / "trials/short", task_set, depth="short", reward=0)
    own_trial(tmp_path / "trials/free", task_set, protocol=False)
    depths = compute_curves(read_trials([tmp_path / "trials"])).depths
    assert {name: (arm.solved.hits, arm.solved.total) for name, arm in depths.items()} == {
        "full": (1, 1),
        "short": (0, 1),
    }
    shown = cli("curves", tmp_path / "trials", "--no-overlap", "--depth", "short").out
    assert shown.startswith("2 trials")
    assert "By depth" in shown
