"""Replies as they are stored, and their cache: one file each, so that processes need no lock to share it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from testgen.models.base import Model, Reply, Request, Text, Wrapper
from testgen.support.config import home
from testgen.support.errors import InputError
from testgen.support.files import write_atomic

FORMAT_VERSION = 1
"""Part of the folder's name, so that no release reads or changes the entries of another."""


class Cached(Wrapper):
    """A model that answers a request it has seen from disk."""

    def __init__(self, model: Model, origin: str) -> None:
        """`origin` tells apart models of one name: the endpoint, or the file of weights."""
        super().__init__(model)
        self._origin = origin
        self._folder = home() / "cache" / f"replies-v{FORMAT_VERSION}"

    def complete(self, request: Request) -> Reply:
        path = self._path(request)
        with suppress(OSError, KeyError, TypeError, ValueError):  # a damaged entry is a miss
            if _is_worth_keeping(kept := reply_from_json(json.loads(path.read_bytes())), request):
                return replace(kept, cached=True)
        reply = self.model.complete(request)
        if _is_worth_keeping(reply, request):
            with suppress(InputError):  # a full disk must not lose a reply that is paid for
                write_atomic(path, json.dumps(reply_to_json(reply)))
        return reply

    def _path(self, request: Request) -> Path:
        key = fingerprint([self.profile.name, self._origin, request_to_json(request)])
        return self._folder / key[:2] / f"{key[2:]}.json"


def _is_worth_keeping(reply: Reply, request: Request) -> bool:
    """A half-written reply deserves another try. Under a grammar the limit is meant to end one that rambles."""
    is_whole = request.grammar is not None or not any(text.truncated for text in reply.texts)
    return is_whole and any(text.content.strip() for text in reply.texts)


def request_to_json(request: Request) -> dict[str, Any]:
    schema = None if request.schema is None else dict(request.schema)
    return vars(request) | {"schema": schema, "temperature": float(request.temperature)}


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def reply_to_json(reply: Reply) -> dict[str, Any]:
    return {name: value for name, value in asdict(reply).items() if name not in ("cached", "thought")}


def reply_from_json(data: Any) -> Reply:
    """Raises `KeyError`, `TypeError` or `ValueError` for anything that `reply_to_json` did not write."""
    texts = tuple(Text(text["content"], bool(text["truncated"])) for text in data["texts"])
    counts = data["prompt_tokens"], data["completion_tokens"]
    if not texts or not all(isinstance(text.content, str) for text in texts):
        raise ValueError("the reply has no text")
    if not all(isinstance(count, int) for count in counts):
        raise ValueError("a token count is not a whole number")
    return Reply(texts, *counts)
