"""Requests and replies as the cache and recordings keep them."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from testgen.models.base import Reply, Request, Text


def request_to_json(request: Request) -> dict[str, Any]:
    schema = None if request.schema is None else dict(request.schema)
    return vars(request) | {"schema": schema, "temperature": float(request.temperature)}


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def reply_to_json(reply: Reply) -> dict[str, Any]:
    return {
        "texts": [asdict(text) for text in reply.texts],
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
    }


def reply_from_json(data: Any) -> Reply:
    """Raises `KeyError`, `TypeError` or `ValueError` for anything that `reply_to_json` did not write."""
    texts = tuple(Text(text["content"], bool(text["truncated"])) for text in data["texts"])
    counts = data["prompt_tokens"], data["completion_tokens"]
    if not texts or not all(isinstance(text.content, str) for text in texts):
        raise ValueError("the reply has no text")
    if not all(isinstance(count, int) for count in counts):
        raise ValueError("a token count is not a whole number")
    return Reply(texts, *counts)
