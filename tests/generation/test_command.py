"""`testgen generate` and its place in a task's life, against a loopback server."""

import json
from dataclasses import replace

import pytest

import testgen
from testgen.generation.starting_files import lay_out
from testgen.models import Request
from testgen.store import Store
from testgen.support.errors import InputError, ModelError
from testgen.tasks.sets.records import TaskEntry
from tests.support.cli import cli
from tests.support.generation import BATCHES, EXAMPLES, Script, code, example_task, plan
from tests.support.model_server import ModelServer, chat_response, error_response

TASK = (EXAMPLES / "batches" / "task.md").read_text()


def serving(script):
    reply = script.replier()
    return ModelServer(lambda received: chat_response(reply(Request(prompt_of(received)))))


def prompt_of(received):
    return received.body["messages"][-1]["content"]


def hosted(server):
    return {"model": "openai:scripted", "base_url": server.url}


@pytest.mark.slow
def test_a_run_is_reported_saved_and_replayed_from_another_folder(workspace, tmp_path):
    example_task("batches", workspace)
    with serving(BATCHES) as server:
        flags = ["--model", "openai:scripted", "--base-url", server.url, "--record", "calls.jsonl"]
        report = cli("generate", "task.md", "--json", *flags).json

    assert (report["ok"], report["review_rounds"], report["total_tokens"]) == (
        True,
        1,
        18 * len(server.requests),
    )
    assert "### CONSTRAINTS" in (workspace / ".testgen/tasks/batches/assumptions.md").read_text()
    with Store() as store:
        run = store.runs.get(report["run_id"])
        assert run.score == report["score"]
        assert store.runs.trajectory(run).suite_text == (workspace / "testgen_tests.py").read_text()

    other = example_task("batches", tmp_path / "other").workspace
    again = cli("generate", "-", "--model", f"replay:{workspace}/calls.jsonl", stdin=TASK, cwd=other)
    assert again.code == 0
    assert "blocking tests" in again.out
    assert (other / "testgen_tests.py").read_text() == (workspace / "testgen_tests.py").read_text()


def test_a_task_of_a_set_is_generated_again_from_the_cache(workspace):
    tasks = [{"id": "b1", "name": "batches", "description": TASK, "verification": "SECRET"}]
    (workspace / "set.json").write_text(json.dumps({"name": "set", "version": "1", "tasks": tasks}))
    with serving(BATCHES) as server:
        first = testgen.generate(suite="set.json", task_id="b1", **hosted(server))
        (workspace / ".testgen/tasks/b1/assumptions.md").write_text("mine")
        second = testgen.generate(suite="set.json", **hosted(server))

    assert (second.total_tokens, second.spent_tokens) == (first.total_tokens, 0)
    assert (workspace / ".testgen/tasks/b1/assumptions.md").read_text() == "mine"
    assert "assumptions.md" in second.warnings[0]
    assert not any("SECRET" in prompt_of(received) for received in server.requests)


def test_an_answer_that_contradicts_the_witnesses_has_new_ones_written(workspace):
    example_task("batches", workspace)
    old, new = BATCHES.witness[0], BATCHES.witness[0].replace("]\n", "] or [[]]\n")
    usual = BATCHES.replier()

    def reply(received):
        prompt = prompt_of(received)
        if "write a solution" in prompt:
            return chat_response(new if "batches([], 3) gives [[]]" in prompt else old)
        return chat_response(usual(Request(prompt)))

    with ModelServer(reply) as server:
        run_id = testgen.generate("task.md", **hosted(server)).run_id
        report = testgen.answer({"batches([], 3)": "[[]]"})

    assert (len(report.witnesses), report.needs_witnesses) == (8, False)
    assert report.counts["answered"] == 1
    with Store() as store:
        assert "[[]]" in store.runs.trajectory(store.runs.get(run_id)).suite_text


def test_existence_alone_is_no_success(workspace):
    (workspace / "task.md").write_text("Write a function `guess(n)` that returns a lucky number.")
    wrong = code("def test_guess_lucky():\n    assert guess(1) == 7")
    script = Script([plan("guess", lucky="correctness")], [code("def guess(n):\n    return 3")], {})
    with serving(replace(script, drafts={"correctness": [wrong]})) as server:
        result = cli("generate", "task.md", "--model", "openai:scripted", "--base-url", server.url)

    assert result.code == 1
    assert "no blocking test" in result.out


def test_a_failing_model_leaves_earlier_files_alone(workspace):
    example_task("batches", workspace)
    (workspace / "testgen_tests.py").write_text("# mine")
    with ModelServer(error_response(401, "no")) as server, pytest.raises(ModelError):
        testgen.generate("task.md", force=True, **hosted(server))

    assert (workspace / "testgen_tests.py").read_text() == "# mine"
    assert not (workspace / ".testgen").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "mine.py"}, "did not write it"),
        ({"out": "task.md/suite.py"}, "not a writable folder"),
        ({"sandbox": "cardboard"}, "cardboard"),
        ({"task_type": "poetry"}, "not a task type"),
        ({"suite": "task.md"}, "either a task file"),
    ],
)
def test_what_cannot_work_is_refused_before_a_token_is_spent(workspace, options, message):
    example_task("batches", workspace)
    (workspace / "mine.py").write_text("# mine")
    with serving(BATCHES) as server, pytest.raises(InputError, match=message):
        testgen.generate("task.md", **hosted(server), **options)

    assert not server.requests


@pytest.mark.parametrize("name", ["../outside.py", "mine.py"])
def test_starting_files_go_nowhere_unless_all_of_them_can(workspace, name):
    (workspace / "mine.py").write_text("# mine")

    with pytest.raises(InputError, match="empty folder"):
        lay_out(TaskEntry("t", "t", "Fix it.", files={"new.py": "", name: "x = 1"}), workspace)

    assert [path.name for path in workspace.parent.rglob("*.py")] == ["mine.py"]
    assert (workspace / "mine.py").read_text() == "# mine"
