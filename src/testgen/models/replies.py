"""Make a reply keep the request's promises when a provider does not."""

import json
from collections.abc import Sequence
from dataclasses import replace

from testgen.models.base import Reply, Request, Text

TRUNCATED = ("length", "max_tokens", "model_context_window_exceeded")
"""What the providers call a reply that ran out of room."""


def estimate_tokens(text: str) -> int:
    return (len(text) + 3) // 4


def counted(request: Request, texts: Sequence[Text], prompt: int | None, completion: int | None) -> Reply:
    """A reply whose missing counts are estimated, so that a token budget still ends."""
    return Reply(
        tuple(texts),
        int(prompt or estimate_tokens(request.system + request.prompt)),
        int(completion or sum(estimate_tokens(text.content) for text in texts)),
    )


def merge(replies: Sequence[Reply]) -> Reply:
    """One reply from the several calls that a provider needed for it."""
    return Reply(
        texts=tuple(text for reply in replies for text in reply.texts),
        prompt_tokens=sum(reply.prompt_tokens for reply in replies),
        completion_tokens=sum(reply.completion_tokens for reply in replies),
    )


def cut_at_stop(text: Text, stops: Sequence[str]) -> Text:
    found = [text.content.index(stop) for stop in stops if stop and stop in text.content]
    return Text(text.content[: min(found)]) if found else text


def with_schema_in_prompt(request: Request) -> Request:
    """For a provider that cannot enforce a schema, the next best thing is to ask."""
    if request.schema is None:
        return request
    wish = f"Reply with JSON alone, matching this JSON Schema:\n{json.dumps(dict(request.schema))}"
    return replace(request, prompt=f"{request.prompt}\n\n{wish}", schema=None)
