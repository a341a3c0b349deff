from testgen.experiments.audit.auditing import audit, audit_job
from tests.support.cli import cli
from tests.support.transcripts import FOLLOWED, RED, SOLVE, atif, claude


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_standard_input_gives_the_promised_keys():
    result = cli("audit", "-", "--json", stdin=claude(FOLLOWED))
    promised = {"describe_found": True, "tests_created": True, "tests_passed": True, "iteration_count": 2}
    assert result.code == 0
    assert (promised | {"findings": []}).items() <= result.json.items()


def test_a_breach_exits_1_and_shows_its_line():
    result = cli("audit", "-", stdin=claude([*FOLLOWED, RED]))
    assert result.code == 1
    assert "line 18  tests_not_passing  The last run failed: 1 failed, 2 passed" in result.out


def test_other_text_exits_2():
    result = cli("audit", "-", "--json", stdin="a shopping list")
    assert (result.code, "not a transcript" in str(result.json["error"])) == (2, True)


def test_a_trials_raw_stream_is_preferred_and_plain_text_is_not(tmp_path):
    put(tmp_path / "logs/agent/trajectory.json", atif([SOLVE]))
    put(tmp_path / "logs/agent/gemini-cli.txt", "I did the task.")
    assert audit(tmp_path).transcript.endswith("trajectory.json")
    put(tmp_path / "logs/agent/claude-code.txt", claude(FOLLOWED))
    assert audit(tmp_path).followed


def test_a_job_is_audited_trial_by_trial(tmp_path):
    put(tmp_path / "good__1/agent/trajectory.json", atif(FOLLOWED))
    put(tmp_path / "bad__1/agent/claude-code.txt", claude([*FOLLOWED, RED]))
    put(tmp_path / "broken__1/trial.log", "no image")
    job = audit_job(tmp_path).to_json()
    assert [(f["trial"], f["kind"]) for f in job["findings"]] == [("bad__1", "tests_not_passing")]
    assert [entry["trial"] for entry in job["unread"]] == ["broken__1"]
    result = cli("audit", tmp_path)
    assert (result.code, "followed in 1 of 2 trials" in result.out) == (1, True)
