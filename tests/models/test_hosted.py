"""Every hosted provider against a loopback server that produces each known fault."""

import json
import socket
import threading
import time
from contextlib import ExitStack, closing
from email.utils import formatdate

import httpx2
import pytest

from testgen.models import Reply, Request, Text, open_model
from testgen.models.faults import Fault, Kind
from testgen.models.hosted import wire
from testgen.models.hosted.queue import CallQueue, QueuedError
from testgen.support.errors import ModelError
from tests.support.model_server import (
    ModelServer,
    Response,
    chat_events,
    chat_response,
    error_response,
    event_stream,
    json_response,
)
from tests.support.scripted_agents import anthropic_events

KEY = "sk-test-0123456789abcdef"
HELLO = Request("Say hello")
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
PROVIDERS = ["openai", "openrouter", "anthropic", "ollama"]
every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def events_of(provider, text, ending=None):
    if provider == "anthropic":
        return anthropic_events([text], ending)
    if provider == "ollama":
        counts = {"prompt_eval_count": 11, "eval_count": 7}
        return [{"message": {"content": text}}, {"done": True, "done_reason": ending or "stop", **counts}]
    return chat_events(text, ending=ending or "stop")


def stream_of(provider, events):
    if provider == "ollama":
        return Response("".join(f"{json.dumps(event)}\n" for event in events).encode())
    return event_stream(events)


def says(provider, text="hello", ending=None):
    return stream_of(provider, events_of(provider, text, ending))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which are noted instead of slept."""
    noted = []
    monkeypatch.setattr(wire, "pause", noted.append)
    return noted


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(provider, *steps, cache=False, **options):
            server = stack.enter_context(ModelServer(*steps))
            model = open_model(f"{provider}:m", base_url=server.url, cache=cache, **options)
            return stack.enter_context(closing(model)), server

        yield start


@every_provider
def test_a_reply_has_its_text_and_cost(serve, provider):
    model, server = serve(provider, says(provider))
    assert model.complete(Request("Say hello", system="Be brief")) == Reply((Text("hello"),), 11, 7)
    assert all(text in json.dumps(server.requests[0].body) for text in ("Say hello", "Be brief"))


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        ("openai", "length"),
        ("ollama", "length"),
        ("anthropic", "max_tokens"),
        ("anthropic", "model_context_window_exceeded"),
    ],
)
def test_truncation_is_marked(serve, provider, ending):
    model, _ = serve(provider, says(provider, "hel", ending))
    assert model.complete(HELLO).texts == (Text("hel", truncated=True),)


FAULTS = {
    "error body under 200": lambda _: json_response({"error": {"message": "upstream", "code": 502}}),
    "stream ends early": lambda p: stream_of(p, events_of(p, "wrong")[:1]),
    "error in mid-stream": lambda p: stream_of(
        p, [*events_of(p, "wrong")[:1], {"type": "error", "error": {"type": "overloaded_error"}}]
    ),
    "connection cut": lambda p: Response(says(p).content, headers=says(p).headers, cut_at=30),
    "overloaded": lambda _: error_response(529, "Overloaded"),
    "gateway page": lambda _: Response(b"<html>Bad gateway</html>", 502),
    "rate limit": lambda _: error_response(429, "Slow down"),
    "not JSON": lambda _: Response(b"<html>Welcome</html>"),
    "JSON of another shape": lambda _: json_response([1, 2]),
}


@every_provider
@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_and_leaves_no_trace(serve, provider, fault):
    model, server = serve(provider, FAULTS[fault](provider), says(provider))
    assert model.complete(HELLO).texts == (Text("hello"),)
    assert len(server.requests) == 2


@every_provider
def test_retries_are_bounded_and_back_off(serve, provider, waits):
    model, server = serve(provider, error_response(503, "Down for repairs"))
    with pytest.raises(ModelError, match=r"Down for repairs.*5 attempts"):
        model.complete(HELLO)
    assert len(server.requests) == 5
    assert len(waits) == 4
    assert waits == sorted(waits)


@every_provider
@pytest.mark.parametrize(("header", "wait"), [("7", 7), ("86400", 60)])
def test_retry_after_is_honoured_up_to_a_cap(serve, provider, waits, header, wait):
    notices = []
    busy = error_response(429, "Slow down", {"Retry-After": header})
    model, _ = serve(provider, busy, says(provider), listener=notices.append)
    model.complete(HELLO)
    assert waits == [wait]
    assert f"in {wait} seconds" in notices[0].text


@pytest.mark.parametrize(
    ("header", "low", "high"),
    [(formatdate(time.time() + 86400), 60, 60), ("soon", 0.1, 1), ("-5", 0.1, 1), ("nan", 0.1, 1)],
    ids=["date", "word", "negative", "nan"],
)
def test_retry_after_may_be_a_date_or_nonsense(serve, waits, header, low, high):
    model, _ = serve("openai", error_response(429, "Slow down", {"Retry-After": header}), says("openai"))
    model.complete(HELLO)
    assert low <= waits[0] <= high


@pytest.mark.parametrize(
    ("provider", "response", "message"),
    [
        ("openai", error_response(429, "No more", code="insufficient_quota"), "out of credit"),
        ("anthropic", error_response(400, "Your credit balance is too low"), "out of credit"),
        ("anthropic", error_response(429, "You have reached your API usage limits"), "out of credit"),
        ("openrouter", json_response({"error": {"message": "Pay up", "code": 402}}), "out of credit"),
        ("openai", error_response(401, "Bad key"), "Check OPENAI_API_KEY"),
        ("anthropic", error_response(403, "Forbidden"), "Check ANTHROPIC_API_KEY"),
        ("ollama", json_response({"error": "model not found"}, 404), "ollama pull m"),
        ("openai", error_response(400, "Too big", code="context_length_exceeded"), "Shorten the task"),
        ("openai", error_response(400, "Unheard of"), "Unheard of"),
        ("openai", event_stream([{"choices": [{"delta": {"refusal": "I can't"}}]}]), "refused.*I can't"),
        ("openai", chat_response("", ending="content_filter"), "refused"),
        ("anthropic", says("anthropic", "", "refusal"), "refused"),
        ("anthropic", Response(status=307, headers={"Location": "/elsewhere"}), "redirects"),
    ],
)
def test_a_lasting_fault_is_explained_and_not_retried(serve, provider, response, message):
    model, server = serve(provider, response)
    with pytest.raises(ModelError, match=message):
        model.complete(HELLO)
    assert len(server.requests) == 1


@every_provider
def test_an_unreachable_server_fails_with_the_remedy(provider, waits):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://user:hunter2@127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ModelError, match=r"cannot be reached.*--base-url") as raised:
            open_model(f"{provider}:m", base_url=url).complete(HELLO)
    assert sum(waits) < 1
    assert "hunter2" not in str(raised.value)


def test_a_silent_server_times_out(serve, monkeypatch):
    monkeypatch.setattr(wire, "TIMEOUT", httpx2.Timeout(0.05, connect=30))
    release = threading.Event()
    model, _ = serve("ollama", lambda _: release.wait() and Response())
    with pytest.raises(ModelError, match=r"stopped answering.*2 attempts"):
        model.complete(HELLO)
    release.set()


def rejecting(field, message, provider):
    return lambda got: error_response(400, message) if field in got.body else says(provider, "hello END x")


@pytest.mark.parametrize(
    ("provider", "field", "message"),
    [
        ("anthropic", "temperature", "`temperature` is deprecated for this model."),
        ("openai", "temperature", "Unsupported value: 'temperature' does not support 0.3"),
        ("openai", "max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("openai", "stop", "Unsupported parameter: 'stop'"),
        ("openai", "stream_options", "Extra inputs are not permitted: stream_options"),
        ("openai", "n", "'n' must be at most 1"),
    ],
)
def test_a_rejected_field_is_given_up_for_good(serve, provider, field, message):
    model, server = serve(provider, rejecting(field, message, provider))
    request = Request("Say hello", n=2, stop=(" END",), max_tokens=99)
    assert model.complete(request).texts == (Text("hello"),) * 2
    server.requests.clear()
    model.complete(request)
    assert [field in got.body for got in server.requests] == [False, False]
    assert 99 in server.requests[0].body.values()


@pytest.mark.parametrize(
    ("provider", "field"), [("openai", "response_format"), ("anthropic", "output_config")]
)
def test_a_schema_that_cannot_be_enforced_goes_into_the_prompt(serve, provider, field):
    model, server = serve(provider, rejecting(field, f"{field} is not supported", provider))
    model.complete(Request("Describe", schema=SCHEMA))
    first, second = (got.body for got in server.requests)
    assert json.dumps(SCHEMA) in json.dumps(first[field])
    assert json.dumps(SCHEMA) in second["messages"][0]["content"]


def test_n_takes_one_call_where_the_server_has_it(serve):
    model, server = serve("openai", chat_response("a", "b", "c"))
    assert [text.content for text in model.complete(Request("x", n=3)).texts] == ["a", "b", "c"]
    assert len(server.requests) == 1


@every_provider
def test_n_is_made_up_with_more_calls_where_it_does_not(serve, provider):
    model, _ = serve(provider, says(provider))
    assert model.complete(Request("x", n=3)) == Reply((Text("hello"),) * 3, 33, 21)


def test_a_server_that_neither_streams_nor_counts_still_works(serve):
    whole = {"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}]}
    model, _ = serve("openai", json_response(whole))
    assert model.complete(HELLO) == Reply((Text("hello"),), 3, 2)


HALF = "x" * 5000
THINKING = {
    "before any answer": ("openai", chat_events("", ending="length")),
    "unreported": ("openai", chat_events("def f(", ending="length")),
    "in the text": ("openai", chat_events(f"<think>{HALF}</think>{HALF}", ending="length")),
    "as a field": (
        "openrouter",
        [{"choices": [{"delta": {"reasoning": "hm"}}]}, *chat_events(HALF, ending="length")],
    ),
    "as a count": (
        "openai",
        [
            *chat_events(HALF, ending="length"),
            {"usage": {"completion_tokens_details": {"reasoning_tokens": 700}}},
        ],
    ),
    "as a block": (
        "anthropic",
        [
            {"type": "content_block_delta", "delta": {"type": "thinking_delta"}},
            *events_of("anthropic", HALF, "max_tokens"),
        ],
    ),
    "by Ollama": ("ollama", [{"message": {"thinking": "hm"}}, *events_of("ollama", HALF, "length")]),
}


def limit_of(got):
    return got.body.get("max_tokens") or got.body["options"]["num_predict"]


@pytest.mark.parametrize("how", THINKING)
def test_an_answer_that_thinking_cut_short_gets_more_room_from_then_on(serve, how):
    provider, events = THINKING[how]
    model, server = serve(provider, stream_of(provider, events), says(provider))
    reply = model.complete(HELLO)
    assert (reply.texts, reply.completion_tokens > 7) == ((Text("hello"),), True)
    model.complete(HELLO)
    first, second, later = map(limit_of, server.requests)
    assert first < second == later


def test_an_answer_that_is_simply_too_long_keeps_its_limit(serve):
    model, server = serve("openai", chat_response("word " * 2000, ending="length"))
    assert (model.complete(HELLO).texts[0].truncated, len(server.requests)) == (True, 1)


def test_room_that_the_server_refuses_is_not_remembered(serve):
    steps = chat_response("", ending="length"), error_response(400, "max_tokens is too large"), says("openai")
    model, server = serve("openai", *steps)
    assert model.complete(HELLO).texts == (Text("", truncated=True),)
    model.complete(HELLO)
    assert limit_of(server.requests[-1]) == HELLO.max_tokens


def test_a_reply_that_broke_its_schema_is_discarded(serve):
    broken = says("anthropic", '{"a": 1}', "schema_enforcement_failed")
    model, _ = serve("anthropic", broken, says("anthropic"), broken)
    assert model.complete(Request("Describe", schema=SCHEMA)).texts == (Text("hello"),)
    with pytest.raises(ModelError, match=r"did not keep to the reply's schema.*3 attempts"):
        model.complete(Request("Describe", schema=SCHEMA))


@every_provider
def test_limits_that_count_on_a_grammar_are_lifted(serve, provider):
    model, server = serve(provider, says(provider, "Here:\n```\ncode"))
    reply = model.complete(Request("x", grammar="g", stop=("\n```",), max_tokens=9))
    assert reply.texts == (Text("Here:\n```\ncode"),)
    assert ("```" in json.dumps(server.requests[0].body), limit_of(server.requests[0]) > 9) == (False, True)


def test_ollama_is_sent_one_call_at_a_time(serve):
    alone = threading.Lock()

    def one_at_a_time(_):
        if not alone.acquire(blocking=False):
            return error_response(400, "queued")
        time.sleep(0.02)
        alone.release()
        return says("ollama")

    model, _ = serve("ollama", one_at_a_time)
    assert len(model.complete(Request("x", n=6)).texts) == 6


def test_silence_in_any_servers_queue_is_no_failure_and_is_not_risked_again():
    queue = CallQueue(8)
    with queue.turn(), pytest.raises(QueuedError), queue.turn():
        raise Fault(Kind.SILENT, "timed out")
    for _ in range(2):
        with pytest.raises(Fault), queue.turn():
            raise Fault(Kind.SILENT, "timed out")
    with queue.turn(), pytest.raises(Fault), queue.turn():  # It would wait, were the server not dead.
        pass


def test_ollama_is_given_a_context_that_holds_the_prompt(serve):
    model, server = serve("ollama", says("ollama"))
    model.complete(Request("word " * 30_000))
    [got] = server.requests
    assert (got.path, got.body["truncate"]) == ("/api/chat", False)
    assert got.body["options"]["num_ctx"] > 30_000 + HELLO.max_tokens


def test_a_prompt_that_ollama_cut_is_an_error(serve):
    def cutting(got):
        return stream_of("ollama", [{"done": True, "prompt_eval_count": got.body["options"]["num_ctx"]}])

    model, _ = serve("ollama", cutting)
    with pytest.raises(ModelError, match="Ollama cut it"):
        model.complete(HELLO)


@every_provider
def test_a_server_gets_the_key_of_its_own_provider_alone(serve, provider, monkeypatch):
    for name in PROVIDERS:
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"secret-of-{name}")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: secret-of-openai\nAuthorization: secret-of-openai")
    model, server = serve(provider, says(provider))
    model.complete(HELLO)
    sent = json.dumps(server.requests[0].headers)
    assert [name for name in PROVIDERS if f"secret-of-{name}" in sent] == [provider]


@every_provider
def test_a_key_that_a_server_quotes_is_kept_nowhere(serve, provider, monkeypatch, testgen_home):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    steps = error_response(401, f"Bad key {KEY}"), says(provider, f"You sent {KEY}")
    model, _ = serve(provider, *steps, cache=True, record=testgen_home / "calls.jsonl")
    with pytest.raises(ModelError, match=r"Bad key \[key\]"):
        model.complete(HELLO)
    model.complete(HELLO)
    stored = [path.read_text() for path in testgen_home.rglob("*.json*")]
    assert len(stored) == 2
    assert KEY not in "".join(stored)


def test_a_loopback_server_is_called_past_the_proxy(serve, monkeypatch):
    with ModelServer(Response(status=502)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        model, _ = serve("openai", says("openai"))
        assert model.complete(HELLO).texts == (Text("hello"),)
