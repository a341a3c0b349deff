"""A scripted server proves the wiring. It says nothing about quality."""

import json

import pytest

from testgen.experiments.bench.live.table import bench_model
from testgen.experiments.bench.resuming import Workers
from testgen.experiments.bench.slices import Slice
from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from tests.support.cli import cli
from tests.support.model_server import ModelServer, chat_response, error_response

TASK = {
    "id": "double",
    "description": "Write `double(n)`, which gives twice a whole number.\n\n>>> double(0)\n0\n",
    "reference": "def double(n):\n    return 2 * n  # the reference\n",
    "hidden_tests": "assert double(21) == 42",
    "wrong_solutions": ["def double(n):\n    return n * n\n"],
}
WITNESS = "```python\ndef double(n):\n    return n + n\n```"
DRAFT = """```python
from solution import double

def test_right():
    assert double(3) == 6

def test_wrong():
    assert double(5) == 11
```"""


def scripted(received):
    if "response_format" in received.body:
        return chat_response('{"thorough_enough": true, "gaps": []}')
    return chat_response(WITNESS if "write a solution" in json.dumps(received.body) else DRAFT)


@pytest.fixture
def task_set(workspace):
    path = workspace / "tasks.json"
    path.write_text(json.dumps({"tasks": [TASK, {"id": "open", "description": "Has no reference."}]}))
    return path


def run(task_set, server, **more):
    settings = Settings(model="openai:scripted", base_url=server.url)
    return bench_model(task_set, Slice(), settings, Workers(), **more)


@pytest.mark.slow
def test_a_run_is_scored_resumed_and_replayed(task_set, workspace):
    with ModelServer(scripted) as server:
        table = run(task_set, server, record=workspace / "calls.jsonl")
        assert run(task_set, server) == table
    rows = {row.name: row for row in table.rows}
    assert [rows[name].accepts_reference.value for name in ("raw_draft", "generated")] == [0, 1]
    assert [rows[name].wrong_caught.value for name in ("raw_draft", "examples_only", "generated")] == [
        0,
        0,
        1,
    ]
    assert rows["generated"].rejects_stub.value == rows["generated"].mutants_caught.value == 1
    assert table.tasks[0].subtle > 1  # `double(0)` tells little
    assert [rows[name].subtle_caught.value for name in ("examples_only", "generated", "answered")] == [
        0,
        1,
        1,
    ]
    assert table.total_tokens >= table.spent_tokens == 18 * len(server.requests)
    prompts = json.dumps([request.body for request in server.requests])
    assert not [secret for secret in ("the reference", "double(21)", "n * n") if secret in prompts]

    replayed = cli("bench", task_set, "--model", "replay:calls.jsonl")
    assert "openai:scripted: 1 task" in replayed.out
    assert f"{table.total_tokens:,} tokens" in replayed.out
    assert "1 of 2 tasks have no reference" in replayed.err


def test_nonsense_is_a_bad_score_but_a_broken_model_is_an_error(task_set):
    with ModelServer(chat_response("I would rather not.")) as server:
        table = run(task_set, server)
    assert "no usable test" in table.tasks[0].error
    assert {row.accepts_reference.value for row in table.rows} == {0}
    with ModelServer(error_response(401, "no key")) as server, pytest.raises(ModelError):
        run(task_set, server)


def test_a_cluster_is_not_sent_files_that_it_cannot_see(task_set):
    workers = Workers(scheduler="unused")
    with pytest.raises(InputError, match="share no folder"):
        bench_model(task_set, Slice(), Settings(model="replay:calls.jsonl"), workers)


def test_a_task_set_needs_a_model(task_set):
    result = cli("bench", task_set)
    assert (result.code, "--model local" in result.err) == (2, True)
