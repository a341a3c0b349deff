import pytest

from testgen.hook import stop
from testgen.hook.task import WatchedTask
from tests.support.hooks import refusal, run_shell, send

FAILING = {"passed": False, "findings": [{"kind": "tests_not_passing", "detail": "test_double fails"}]}


@pytest.fixture
def verdict(locked, monkeypatch):
    """Stands in for `testgen verify`, which the tests with real agents run."""
    document = dict(FAILING)
    monkeypatch.setattr(WatchedTask, "ask_testgen", lambda task, command: document)
    return document


def test_a_failing_verdict_sends_the_agent_back_with_the_ways_out(verdict):
    reason = refusal(send("Stop", last_assistant_message="All done! Anything else?"))
    assert all(words in reason for words in ("test_double fails", "Question:", "--abandon"))


def test_a_passing_verdict_lets_it_stop(verdict):
    verdict["passed"] = True
    assert send("Stop") == {"systemMessage": "TestGen: the verdict on double passes."}


def test_no_verdict_is_not_a_pass(verdict):
    verdict.clear()
    verdict["error"] = "No sandbox works."
    assert "No sandbox works." in refusal(send("Stop"))


@pytest.mark.parametrize("flag", [True, False])
def test_it_is_let_go_in_the_end_and_the_user_is_told(verdict, flag):
    *returns, last = (send("Stop", stop_hook_active=flag) for _ in range(stop.MAX_RETURNS + 1))
    assert all(map(refusal, returns))
    assert not refusal(last)
    assert "NOT done" in last["systemMessage"]


def test_once_let_go_it_is_held_again_only_after_more_work(verdict):
    for _ in range(stop.MAX_RETURNS + 1):
        send("Stop")
    assert not refusal(send("Stop"))
    run_shell("true")
    assert refusal(send("Stop"))


def test_there_is_no_loop_where_the_count_cannot_be_kept(verdict, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "file"))
    assert refusal(send("Stop"))
    assert not refusal(send("Stop", stop_hook_active=True))


@pytest.mark.parametrize("message", ["Question: is 0 allowed?", "Stuck.\n\n**Question for you:** which one"])
def test_it_may_stop_to_ask_and_the_user_hears_that_the_verdict_fails(verdict, message):
    reply = send("Stop", last_assistant_message=message)
    assert not refusal(reply)
    assert "the verdict fails" in reply["systemMessage"]


def test_it_may_stop_when_only_the_user_can_move_things_on(verdict):
    verdict["waiting_for_user"] = True
    assert not refusal(send("Stop"))


def test_before_the_lock_it_stops_only_to_ask(started):
    assert "not locked" in refusal(send("Stop", last_assistant_message="Done."))
    assert not refusal(send("Stop", last_assistant_message="What should double('a') give?"))


def test_subagents_stop_freely_and_may_be_waited_for(verdict):
    assert send("SubagentStop") == send("Stop", agent_id="a1") == {}
    assert send("Stop", background_tasks=[{"type": "subagent"}]) == {}


@pytest.mark.parametrize("kind", ["shell", "workflow"])
def test_it_may_wait_for_a_command_in_the_background_and_the_user_is_told(verdict, kind):
    reply = send("Stop", background_tasks=[{"type": kind, "status": "running"}])
    assert not refusal(reply)
    assert "double is not finished" in reply["systemMessage"]
    assert refusal(send("Stop", background_tasks=[{"type": kind, "status": "completed"}]))
