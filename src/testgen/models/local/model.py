"""The `local` provider."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from testgen.models.base import Profile, Reply, Request
from testgen.models.cache import fingerprint
from testgen.models.faults import Fault
from testgen.models.local.server import CONTEXT_TOKENS, SLOTS, WITHOUT_THINKING, EmbeddedServer
from testgen.models.local.weights import Weights, find_weights
from testgen.models.replies import chat_body, merge, messages, read_chat
from testgen.support.errors import ModelError
from testgen.support.events import Listener, Notice

MIN_REPLY_TOKENS = 16

# Two models on the same weights, such as the drafter and the reviewer, share one copy in memory.
_servers: WeakValueDictionary[Path, EmbeddedServer] = WeakValueDictionary()
_starting = threading.Lock()


def open_local(source: str, listener: Listener) -> "LocalModel":
    weights = find_weights(source, listener)
    if not source:
        listener(Notice(f"Using the embedded model {weights.name}."))
    return LocalModel(weights)


class LocalModel:
    """Loads its weights on the first call, so a run that is answered from the cache never does."""

    def __init__(self, weights: Weights) -> None:
        self.profile = Profile(f"local:{weights.name}", CONTEXT_TOKENS, small=True)
        self.origin = f"{weights.path.resolve()} {weights.path.stat().st_mtime_ns}"
        self._path = weights.path
        self._server: EmbeddedServer | None = None

    @property
    def server(self) -> EmbeddedServer:
        with _starting:
            self._server = _servers.get(self._path) or EmbeddedServer(self._path)
            _servers[self._path] = self._server
            return self._server

    def complete(self, request: Request) -> Reply:
        try:
            return self._complete(self.server, request)
        except Fault as fault:
            raise ModelError(f"{self.profile.name} {fault.kind.value} ({fault.detail}).") from None

    def close(self) -> None:
        self._server = None  # the last reference stops the server and frees its memory

    def _complete(self, server: EmbeddedServer, request: Request) -> Reply:
        prompt = server.tokenize(messages(request))
        room = CONTEXT_TOKENS - len(prompt) - 1
        if room < min(request.max_tokens, MIN_REPLY_TOKENS):
            raise ModelError(
                f"{self.profile.name} holds {CONTEXT_TOKENS:,} tokens and the prompt has {len(prompt):,}. "
                "Shorten the task, or choose a larger model with --model."
            )
        server.share_prefix(prompt)
        max_tokens = min(request.max_tokens, room)
        width = min(SLOTS, room // max_tokens)
        replies = []
        for first in range(0, request.n, width):
            batch = replace(request, n=min(width, request.n - first), max_tokens=max_tokens)
            with server.reserve(batch.n, len(prompt) + batch.n * max_tokens):
                replies.append(read_chat(server.stream("/v1/chat/completions", _body(batch, first)), batch))
        return merge(replies)


def _body(batch: Request, first: int) -> dict[str, Any]:
    """Asks for texts that share one pass over the prompt and are decoded together."""
    # llama.cpp gives text i the seed plus i, so the seeds of requests must be far apart.
    body = chat_body(batch) | WITHOUT_THINKING | {"seed": int(fingerprint([batch.seed, first])[:7], 16)}
    if batch.grammar is not None:
        body.pop("response_format", None)
        body["grammar"] = batch.grammar
    return body
