"""The chat-completions wire format, which hosted servers and the embedded one share."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from testgen.models.base import Reply, Request, Text
from testgen.models.concurrency import stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.replies import TRUNCATED, counted


def messages(request: Request) -> list[dict[str, str]]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return [*system, {"role": "user", "content": request.prompt}]


def chat_body(request: Request) -> dict[str, Any]:
    """The fields of a streamed request that every server understands."""
    body: dict[str, Any] = {
        "messages": messages(request),
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.n > 1:
        body["n"] = request.n
    if request.stop:
        body["stop"] = list(request.stop)
    if request.schema is not None:
        described = {"name": "reply", "strict": True, "schema": dict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def read_chat(chunks: Iterable[Any], request: Request) -> Reply:
    """The reply in the chunks of a stream, or in one whole response."""
    parts: defaultdict[int, list[str]] = defaultdict(list)
    endings: dict[int, str] = {}
    usage: dict[str, Any] = {}
    refusal = ""
    for chunk in chunks:
        stop_if_abandoned()
        if chunk.get("error"):
            raise fault_from_body(chunk)
        usage = _usage_after(chunk, usage)
        for choice in chunk.get("choices") or ():
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise fault_from_body(choice)
            index, delta = choice.get("index") or 0, choice.get("delta") or choice.get("message") or {}
            parts[index].append(_text_of(delta.get("content") or ""))
            refusal += delta.get("refusal") or ""
            if ending := choice.get("finish_reason"):
                endings[index] = ending
    if refusal or "content_filter" in endings.values():
        raise Fault(Kind.REFUSED, refusal or "content filter")
    if not parts or parts.keys() != endings.keys():
        raise Fault(Kind.TRANSIENT, "the reply ended early")
    texts = [Text("".join(parts[index]), endings[index] in TRUNCATED) for index in sorted(parts)]
    return counted(request, texts, usage.get("prompt_tokens"), usage.get("completion_tokens"))


def _text_of(content: Any) -> str:
    """Some servers send a list of typed parts, with the reasoning among them."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _usage_after(chunk: Any, before: dict[str, Any]) -> dict[str, Any]:
    usage: dict[str, Any] = chunk.get("usage") or {}
    if usage and "timings" in chunk:  # llama.cpp reports each of `n` texts on its own
        return usage | {"completion_tokens": usage["completion_tokens"] + before.get("completion_tokens", 0)}
    return usage or before
