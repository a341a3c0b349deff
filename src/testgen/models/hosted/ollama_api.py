"""Ollama's own API. Its OpenAI-compatible one cannot set the context, and drops what does not fit."""

import json

import httpx2

from testgen.models.base import Reply, Request, Text
from testgen.models.concurrency import stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.hosted.endpoint import Endpoint
from testgen.models.hosted.wire import Body, fault_from_response
from testgen.models.replies import TRUNCATED, counted, messages

MIN_CONTEXT_TOKENS = 16_384
CAUTIOUS_BYTES_PER_TOKEN = 2


class OllamaApi:
    def __init__(self, endpoint: Endpoint, http: httpx2.Client) -> None:
        self._endpoint = endpoint
        self._http = http
        self._context = MIN_CONTEXT_TOKENS

    def body(self, request: Request) -> Body:
        size = len((request.system + request.prompt).encode())
        # It grows in few steps and never shrinks, because each change makes Ollama reload the model.
        while self._context < size // CAUTIOUS_BYTES_PER_TOKEN + request.max_tokens:
            self._context *= 2
        # No `stop`: Ollama would apply it to the thinking too. The reply is cut afterwards.
        options = {
            "num_ctx": self._context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        }
        body: Body = {
            "model": self._endpoint.model,
            "messages": messages(request),
            "options": options,
            "truncate": False,
            "shift": False,
        }
        return body if request.schema is None else body | {"format": dict(request.schema)}

    def send(self, body: Body, request: Request) -> Reply:
        headers = {"Authorization": f"Bearer {self._endpoint.key}"} if self._endpoint.key else {}
        parts: list[str] = []
        thought = False
        with self._http.stream("POST", f"{self._endpoint.url}/api/chat", json=body, headers=headers) as got:
            if not got.is_success:
                raise fault_from_response(got)
            for event in (json.loads(line) for line in got.iter_lines() if line):
                stop_if_abandoned()
                if event.get("error"):
                    raise fault_from_body(event)
                parts.append(event.get("message", {}).get("content", ""))
                thought |= bool(event.get("message", {}).get("thinking"))
                if event.get("done"):
                    text = Text("".join(parts), event.get("done_reason") in TRUNCATED)
                    counts = event.get("prompt_eval_count"), event.get("eval_count")
                    reply = counted(request, [text], *counts, thought=thought)
                    return _whole(reply, body["options"]["num_ctx"])
        raise Fault(Kind.TRANSIENT, "the reply ended early")


def _whole(reply: Reply, context: int) -> Reply:
    """Releases that ignore `truncate` give themselves away by a prompt that fills the context."""
    if reply.prompt_tokens >= context - 1:
        raise Fault(Kind.TOO_LONG, f"Ollama cut it to {context:,} tokens")
    return reply
