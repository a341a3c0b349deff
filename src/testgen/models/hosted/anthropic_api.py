"""Anthropic's Messages API. Its OpenAI-compatible endpoint would ignore the schema."""

from collections.abc import Iterable
from typing import Any

import anthropic
import httpx2

from testgen.models.base import Reply, Request, Text
from testgen.models.concurrency import stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.hosted.endpoint import Endpoint
from testgen.models.hosted.wire import TIMEOUT, Body, events, fault_from_sdk
from testgen.models.replies import TRUNCATED, counted

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicApi:
    def __init__(self, endpoint: Endpoint, http: httpx2.Client) -> None:
        self._model = endpoint.model
        self._client = anthropic.Anthropic(
            api_key=endpoint.key or "none",  # without one, the SDK looks for a stored login
            base_url=endpoint.url,
            http_client=http,
            timeout=TIMEOUT,
            max_retries=0,
        )

    def body(self, request: Request) -> Body:
        body: Body = {
            "model": self._model,
            "messages": [{"role": "user", "content": request.prompt}],
            "max_tokens": request.max_tokens,
            "temperature": min(request.temperature, 1.0),
            "stream": True,
        }
        if request.system:
            body["system"] = request.system
        if request.stop:
            body["stop_sequences"] = list(request.stop)
        if request.schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": dict(request.schema)}}
        return body

    def send(self, body: Body, request: Request) -> Reply:
        try:
            with self._client.post(
                "/v1/messages", body=body, cast_to=object, stream=True, stream_cls=anthropic.Stream[object]
            ) as stream:
                return _read(events(stream.response, stream), request)
        except anthropic.APIError as error:
            raise fault_from_sdk(error) from None


def _read(stream: Iterable[Any], request: Request) -> Reply:
    parts: list[str] = []
    usage: dict[str, int] = {}
    ending, thought = None, False
    for event in stream:
        stop_if_abandoned()
        if event.get("error"):
            raise fault_from_body(event)
        message, delta = event.get("message") or event, event.get("delta") or {}
        blocks = [*(message.get("content") or ()), event.get("content_block") or {}, delta]
        parts += [block.get("text", "") for block in blocks]
        thought |= any("thinking" in block.get("type", "") for block in blocks)
        usage |= {name: count for name, count in (message.get("usage") or {}).items() if count}
        ending = delta.get("stop_reason") or message.get("stop_reason") or ending
    if ending is None:
        raise Fault(Kind.TRANSIENT, "the reply ended early")
    if ending == "refusal":
        raise Fault(Kind.REFUSED, "".join(parts) or "no reason given")
    if ending == "schema_enforcement_failed":
        raise Fault(Kind.OFF_SCHEMA, ending)
    prompt_tokens = sum(usage.get(name, 0) for name in _INPUT_COUNTS)
    text = Text("".join(parts), ending in TRUNCATED)
    return counted(request, [text], prompt_tokens, usage.get("output_tokens"), thought=thought)
