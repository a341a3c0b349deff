import shutil
import socket
from dataclasses import replace

import pytest

from testgen.dashboard import answering
from testgen.experiments.evolution.daemon import daemon_status, stop_daemon
from testgen.store import Store, store_path
from testgen.tasks.state import require_task
from tests.support.dashboard import run_with_question


def why_unanswerable(run):
    return answering.why_unanswerable(run, answering.work_of(run))


def in_force(task_type):
    with Store() as store:
        config = store.configs.in_force("local", task_type)
    return config.temperature, config.witnesses


def test_override_roll_back_and_reset(act):
    assert act("override", temperature="0.5").text == "Set: temperature 0.3 -> 0.5."
    act("override", task_type="debugging", witnesses=6)
    act("override", task_type="debugging", witnesses=7)
    assert (in_force("conversion"), in_force("debugging")) == ((0.5, 4), (0.5, 7))
    act("rollback", task_type="debugging")
    assert in_force("debugging") == (0.5, 6)
    act("reset", task_type="debugging")
    assert in_force("debugging") == (0.5, 4)
    act("reset")
    assert in_force("debugging") == (0.3, 4)


def test_a_refused_or_empty_change_says_why_and_creates_nothing(act, testgen_home):
    for name, form, cause in [
        ("override", {"temperature": "9"}, "less than or equal to 2"),
        ("override", {"temprature": "1"}, "Did you mean temperature?"),
        ("override", {"witnesses": "5", "task_type": "poetry"}, "no such type"),
        ("override", {"witnesses": [5]}, "not a JSON object of text"),
        ("override", {"reflection_prompt": "x" * 300_000}, "over 200,000 bytes"),
        ("rollback", {}, "left to undo"),
        ("start", {"max_runs": "-3"}, "above zero"),
        ("start", {"model": "nonsense"}, "nonsense"),
        ("start", {"task_type": "refactoring"}, "No built-in task"),
        ("rollback", {"change": "latest"}, "not a number"),
        ("answer", {"run_id": "tg-0"}, "no such run"),
        ("answer", {"task": "0123"}, "no such task"),
    ]:
        response = act(name, **form)
        assert (response.status_code, cause in response.text) == (400, True), response.text
    assert act("reset").text == "Nothing changed."
    assert act("explode").status_code == 404
    assert not store_path().exists()


@pytest.fixture
def silent_model(monkeypatch):
    """A server that never replies, so a daemon waits until it is stopped."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("TESTGEN_MODEL", "openai:silent")
        monkeypatch.setenv("TESTGEN_BASE_URL", f"http://127.0.0.1:{server.getsockname()[1]}/v1")
        yield


def test_evolution_is_started_and_stopped(act, client, silent_model):
    try:
        assert act("start", max_runs="7", task_type="debugging").status_code == 200
        plan = daemon_status().plan
        assert (plan["max_runs"], plan["task_type"]) == (7, "debugging")
        assert "Stop evolution" in client.get("/evolution").text
        assert act("stop").text == "Evolution stopped."
        assert "Start evolution" in client.get("/evolution").text
    finally:
        stop_daemon()


def test_an_answer_rewrites_the_suite_unless_the_workspace_has_moved_on(act, client, workspace):
    run = run_with_question(workspace)
    page, answer = f"/runs/{run.run_id}", {"run_id": run.run_id, "question": "median([])"}
    assert "What should median([]) give?" in client.get(page).text
    assert "a_line_of_a_witness" not in client.get(page).text
    assert act("answer", **answer, value=" ").status_code == 400
    assert act("answer", **answer, value="raises ValueError").status_code == 200
    assert "ValueError" in (workspace / "testgen_tests.py").read_text()
    assert "What should median([]) give?" not in client.get(page).text

    assert "later run" in why_unanswerable(replace(run, run_id="tg-earlier"))
    state = require_task(workspace)
    state.lock_file.write_text("{}")
    assert "locked" in act("answer", **answer, value="None").text
    state.lock_file.unlink()
    (state.private / "origin.json").unlink()
    assert "records are gone" in why_unanswerable(run)
    state.close("finished")
    assert "no longer in progress" in act("answer", **answer, value="None").text
    shutil.rmtree(workspace)
    assert "is gone" in why_unanswerable(run)
