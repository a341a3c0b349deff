"""A model behind any `Api`: it learns what the server rejects, and makes up for it."""

import os
import re
from dataclasses import replace
from functools import partial

import httpx2

from testgen.models.base import Profile, Reply, Request, Text
from testgen.models.concurrency import MAX_CONCURRENT_CALLS, AbandonedError, gather, stop_if_abandoned
from testgen.models.faults import Fault, Kind
from testgen.models.hosted.endpoint import Endpoint
from testgen.models.hosted.ollama_api import MIN_CONTEXT_TOKENS, OllamaApi
from testgen.models.hosted.queue import CallQueue, QueuedError
from testgen.models.hosted.wire import Api, Body, as_faults, http_client, with_retries
from testgen.models.replies import answer_of, cut_at_stop, merge, with_schema_in_prompt
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Listener

SMALL_BILLIONS = 4
THINKING_TOKENS = (8192, 24_576)
"""Added to every request's limit, in these steps, once thinking has left an answer too little room."""
FEWEST_CHARS_PER_TOKEN, MOST_CHARS_PER_TOKEN = 2, 6

# Fields that a request can do without, and how an error message points at each.
_OPTIONAL = {
    "temperature": r"temperature",
    "n": r"(?<![\w\\])n\b|completion choice|multiple candidates",
    "stop": r"\bstop\b",
    "stop_sequences": r"stop.sequence",
    "stream_options": r"stream_options",
    "response_format": r"response.format|json.schema|structured.output",
    "output_config": r"output.(config|format)|structured.output",
    "max_tokens": r"use .?max_completion_tokens",
}


class HostedModel:
    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self.profile = _profile(endpoint)
        self.origin = endpoint.url
        self._endpoint = endpoint
        self._listener = listener
        try:
            self._http = http_client(endpoint)
            self._api = _api(endpoint, self._http)
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise InputError(
                f"{endpoint.name}: no connection can be set up ({type(error).__name__}). "
                "Check --base-url, and the proxy and certificate variables."
            ) from None
        self._queue = CallQueue(_width(endpoint))
        self._thinking_tokens = 0
        self._unsupported = set() if endpoint.provider == "openai" else {"n"}

    def complete(self, request: Request) -> Reply:
        replies = [] if "n" in self._unsupported else [self._call(request)]
        if (missing := request.n - sum(len(reply.texts) for reply in replies)) > 0:
            self._unsupported.add("n")  # some servers ignore it without a word
            replies += gather([partial(self._call, replace(request, n=1))] * missing)
        reply = merge(replies)
        texts = [Text(self._endpoint.redact(text.content), text.truncated) for text in reply.texts]
        return replace(reply, texts=tuple(cut_at_stop(text, request.stop) for text in texts[: request.n]))

    def close(self) -> None:
        self._http.close()

    def _call(self, request: Request) -> Reply:
        room = self._thinking_tokens
        reply = self._call_with_room(request, room)
        for more in THINKING_TOKENS:
            if more > room and _is_crowded_out(reply, request):
                try:
                    again = self._call_with_room(request, more)
                except AbandonedError:
                    raise
                except ModelError:  # The model may allow no more. The reply stays marked as cut off.
                    break
                self._thinking_tokens = max(self._thinking_tokens, more)
                reply = replace(merge([replace(reply, texts=()), again]), thought=again.thought)
        return reply

    def _call_with_room(self, request: Request, room: int) -> Reply:
        roomier = replace(request, max_tokens=request.max_tokens + room)
        reply = with_retries(partial(self._attempt, roomier), self._endpoint, self._listener)
        return replace(reply, texts=tuple(map(answer_of, reply.texts)))

    def _attempt(self, request: Request) -> Reply:
        while True:  # each turn gives up a field, or calling side by side, so it ends
            body = self._body(request)
            try:
                with self._queue.turn(), as_faults():
                    stop_if_abandoned()
                    return self._api.send(body, request)
            except QueuedError:
                continue
            except Fault as fault:
                if not (rejected := _rejected_fields(fault, body)):
                    raise
                self._unsupported.update(rejected)

    def _body(self, request: Request) -> Body:
        unsupported = self._unsupported.copy()
        if unsupported & {"response_format", "output_config"}:
            request = with_schema_in_prompt(request)
        body = self._api.body(replace(request, prompt=request.prompt.encode(errors="replace").decode()))
        if "max_tokens" in unsupported:
            body["max_completion_tokens"] = request.max_tokens
        return {name: value for name, value in body.items() if name not in unsupported}


def _is_crowded_out(reply: Reply, request: Request) -> bool:
    """Whether thinking cut an answer short. Not every server reports it, but it shows as tokens without text."""
    full = request.max_tokens * (MOST_CHARS_PER_TOKEN if reply.thought else FEWEST_CHARS_PER_TOKEN)
    return any(text.truncated and len(text.content) < full for text in reply.texts)


def _width(endpoint: Endpoint) -> int:
    """Ollama serves one call at a time, unless it was started with this variable."""
    if endpoint.provider != "ollama":
        return MAX_CONCURRENT_CALLS
    wanted = os.environ.get("OLLAMA_NUM_PARALLEL", "")
    return max(1, min(int(wanted), MAX_CONCURRENT_CALLS)) if wanted.isdecimal() else 1


def _rejected_fields(fault: Fault, body: Body) -> set[str]:
    if fault.kind is not Kind.REJECTED:
        return set()
    return {name for name in _OPTIONAL.keys() & body.keys() if re.search(_OPTIONAL[name], fault.detail, re.I)}


def _api(endpoint: Endpoint, http: httpx2.Client) -> Api:
    if endpoint.provider == "ollama":
        return OllamaApi(endpoint, http)
    if endpoint.provider == "anthropic":
        from testgen.models.hosted.anthropic_api import AnthropicApi

        return AnthropicApi(endpoint, http)
    from testgen.models.hosted.openai_api import OpenAIApi

    return OpenAIApi(endpoint, http)


def _profile(endpoint: Endpoint) -> Profile:
    """Open models carry their size in their name, as in `qwen2.5-coder:1.5b` or `SmolLM2-135M`."""
    size = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?b|\d{2,3}m)(?![a-z\d])", endpoint.model.lower())
    small = size is not None and (size[1].endswith("m") or float(size[1][:-1]) <= SMALL_BILLIONS)
    if small or endpoint.provider == "ollama":
        return Profile(endpoint.name, MIN_CONTEXT_TOKENS, small)
    return Profile(endpoint.name)
