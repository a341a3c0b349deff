"""The real llama.cpp server, with the smallest chat model."""

import http.client
import json
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from testgen.models import Budget, Metered, Reply, Request, complete_all, open_model
from testgen.models.local.server import SLOTS, EmbeddedServer
from testgen.models.local.weights import find_weights
from testgen.support.errors import BudgetError, ModelError
from tests.support.model_server import ModelServer, Response

pytestmark = pytest.mark.slow

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITAL = Request("What is the capital of France?", temperature=0, max_tokens=12)
STORY = Request("Invent a story.", temperature=1.5, max_tokens=6)
ENDLESS = Request("Go on.", grammar='root ::= "a " root', max_tokens=8000)
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def model():
    with closing(open_model(f"local:{REPO}", cache=False)) as opened:
        yield opened


def text_of(reply):
    return reply.texts[0].content


def test_converted_weights_make_sense_and_no_proxy_is_used(model, monkeypatch):
    with ModelServer(Response(status=502)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert "Paris" in text_of(model.complete(CAPITAL))


def test_more_texts_than_slots_are_all_there_and_counted(model):
    reply = model.complete(replace(STORY, n=SLOTS + 2, grammar="root ::= [a-z ] root"))
    assert len(reply.texts) == SLOTS + 2
    assert len(set(reply.texts)) > SLOTS // 2
    assert all(text.truncated for text in reply.texts)
    assert reply.completion_tokens == (SLOTS + 2) * STORY.max_tokens


def test_the_seed_decides_the_text(model):
    model.complete(STORY)  # so that the calls below all find the prompt already read
    texts = [text_of(model.complete(replace(STORY, seed=seed))) for seed in (1, 1, 2, -3, 2**70)]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 2


def test_grammar_schema_and_stop_hold(model):
    assert text_of(model.complete(replace(CAPITAL, grammar='root ::= "yes" | "no"'))) in ("yes", "no")
    answer = model.complete(Request("Pick a colour.", schema=SCHEMA, max_tokens=40))
    assert json.loads(text_of(answer))["colour"] in ("red", "blue")
    stopped = model.complete(replace(CAPITAL, stop=("Paris",))).texts[0]
    assert "Paris" not in stopped.content
    assert not stopped.truncated


def test_bad_requests_fail_alone(model):
    long, bad_grammar, odd, good = complete_all(
        model,
        [
            Request("word " * 9000),
            Request("x", grammar="root ::= ("),
            replace(STORY, prompt="\ud800\0"),
            CAPITAL,
        ],
    )
    assert "Shorten the task" in str(long)
    assert "grammar" in str(bad_grammar)
    assert isinstance(odd, Reply)
    assert "Paris" in text_of(good)


def test_calls_that_could_overflow_the_context_take_turns(model):
    request = Request("Yes or no?", grammar='root ::= "yes" | "no"', max_tokens=100_000, n=2)
    assert [len(reply.texts) for reply in complete_all(model, [request] * 3)] == [2, 2, 2]


def test_concurrent_calls_read_their_shared_start_once(model, monkeypatch):
    read, stream = [], EmbeddedServer.stream

    def noting(server, path, body):
        events = list(stream(server, path, body))
        read.append(events[-1]["timings"]["prompt_n"])
        return events

    monkeypatch.setattr(EmbeddedServer, "stream", noting)
    monkeypatch.setattr("testgen.models.local.server.GATHER_SECONDS", 3)
    shared = "Here is some background that does not matter. " * 15
    asks = [f"{shared}\nWhat is the capital of {land}?" for land in ("France", "Italy", "Japan")]
    replies = complete_all(model, [replace(CAPITAL, prompt=ask) for ask in asks])
    assert sum(read) < 1.5 * replies[0].prompt_tokens
    assert all(
        city in text_of(reply) for city, reply in zip(("Paris", "Rome", "Tokyo"), replies, strict=True)
    )


def test_a_call_dropped_by_the_time_budget_frees_the_server(model):
    with pytest.raises(BudgetError):
        Metered(model, Budget(seconds=1)).complete(ENDLESS)
    assert model.complete(replace(CAPITAL, max_tokens=8000, stop=(" ",))).texts


def test_the_server_is_on_loopback_and_needs_its_key(model):
    address = urlsplit(model.server.url)
    assert address.hostname == "127.0.0.1"
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request("POST", "/v1/chat/completions", "{}")
        assert connection.getresponse().status == 401


def test_two_models_share_one_copy_of_the_weights(model):
    assert open_model(f"local:{REPO}", cache=False).server is model.server


def test_a_cached_run_never_loads_the_weights(model, monkeypatch):
    open_model(f"local:{REPO}").complete(CAPITAL)
    monkeypatch.delattr(type(model), "server")
    assert open_model(f"local:{REPO}").complete(CAPITAL).cached


def test_the_openai_provider_works_against_it(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", model.server.key)
    with closing(open_model("openai:any", base_url=f"{model.server.url}/v1", cache=False)) as remote:
        reply = remote.complete(replace(CAPITAL, n=2))
        assert ["Paris" in text.content for text in reply.texts] == [True, True]
        assert "colour" in json.loads(text_of(remote.complete(Request("Pick a colour.", schema=SCHEMA))))
        assert len(remote.complete(replace(STORY, n=SLOTS + 1)).texts) == SLOTS + 1


def test_a_file_cut_short_is_explained(tmp_path, capfd):
    with find_weights(REPO, print).path.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    with pytest.raises(ModelError, match=r"cut\.gguf: llama\.cpp cannot load"):
        open_model(f"local:{tmp_path / 'cut.gguf'}").complete(CAPITAL)
    assert capfd.readouterr().err == ""


@pytest.mark.usefixtures("model")
def test_it_is_silent_and_ctrl_c_ends_it_cleanly():
    code = f"""
import signal
from testgen.models import *
signal.signal(signal.SIGINT, signal.default_int_handler)
model = open_model("local:{REPO}")
try:
    model.complete({CAPITAL!r})
    print("ready", flush=True)
    complete_all(model, [{ENDLESS!r}] * 3)
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert (process.wait(120), process.stdout.read()) == (130, "")
        finally:
            process.kill()
