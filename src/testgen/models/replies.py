"""Read a reply in the chat-completions format, and make it keep the request's promises when a provider does not."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from testgen.models.base import Reply, Request, Text, Wrapper
from testgen.models.concurrency import stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body

TRUNCATED = ("length", "max_tokens", "model_context_window_exceeded")
"""What the providers call a reply that ran out of room."""
PROSE_TOKENS = 512
"""For the sentences, docstrings and comments that a grammar would have left out."""


class WithoutGrammar(Wrapper):
    """For a provider that enforces none. A sentence before the code would meet a stop sequence, or use up the limit."""

    def complete(self, request: Request) -> Reply:
        if request.grammar is not None:
            request = replace(request, grammar=None, stop=(), max_tokens=request.max_tokens + PROSE_TOKENS)
        return self.model.complete(request)


def estimate_tokens(text: str) -> int:
    return (len(text) + 3) // 4


def counted(
    request: Request,
    texts: Sequence[Text],
    prompt: int | None,
    completion: int | None,
    *,
    thought: bool = False,
) -> Reply:
    """A reply whose missing counts are estimated, so that a token budget still ends."""
    return Reply(
        tuple(texts),
        int(prompt or estimate_tokens(request.system + request.prompt)),
        int(completion or sum(estimate_tokens(text.content) for text in texts)),
        thought=thought or any(text.content.lstrip().startswith("<think>") for text in texts),
    )


def merge(replies: Sequence[Reply]) -> Reply:
    """One reply from the several calls that a provider needed for it."""
    return Reply(
        texts=tuple(text for reply in replies for text in reply.texts),
        prompt_tokens=sum(reply.prompt_tokens for reply in replies),
        completion_tokens=sum(reply.completion_tokens for reply in replies),
    )


def answer_of(text: Text) -> Text:
    """Without the thinking that some servers leave in the text."""
    if not text.content.lstrip().startswith("<think>"):
        return text
    return replace(text, content=text.content.partition("</think>")[2].lstrip("\n"))


def cut_at_stop(text: Text, stops: Sequence[str]) -> Text:
    found = [text.content.index(stop) for stop in stops if stop and stop in text.content]
    return Text(text.content[: min(found)]) if found else text


def with_schema_in_prompt(request: Request) -> Request:
    """For a provider that cannot enforce a schema, the next best thing is to ask."""
    if request.schema is None:
        return request
    wish = f"Reply with JSON alone, matching this JSON Schema:\n{json.dumps(dict(request.schema))}"
    return replace(request, prompt=f"{request.prompt}\n\n{wish}", schema=None)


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
    refusal, thought = "", False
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
            thought |= bool(delta.get("reasoning_content") or delta.get("reasoning"))
            refusal += delta.get("refusal") or ""
            if ending := choice.get("finish_reason"):
                endings[index] = ending
    if refusal or "content_filter" in endings.values():
        raise Fault(Kind.REFUSED, refusal or "content filter")
    if not parts or parts.keys() != endings.keys():
        raise Fault(Kind.TRANSIENT, "the reply ended early")
    texts = [Text("".join(parts[index]), endings[index] in TRUNCATED) for index in sorted(parts)]
    thought |= bool((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    return counted(
        request, texts, usage.get("prompt_tokens"), usage.get("completion_tokens"), thought=thought
    )


def _text_of(content: Any) -> str:
    """Some servers send a list of typed parts, with the reasoning among them."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _usage_after(chunk: Any, before: dict[str, Any]) -> dict[str, Any]:
    usage: dict[str, Any] = chunk.get("usage") or {}
    if usage and "timings" in chunk:  # llama.cpp reports each of `n` texts on its own
        return usage | {"completion_tokens": usage["completion_tokens"] + before.get("completion_tokens", 0)}
    return usage or before
