"""The `local` provider."""

import threading
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from testgen.errors import ModelError
from testgen.events import Listener, Notice
from testgen.models.base import Profile, Reply, Request
from testgen.models.chat import chat_body, read_chat
from testgen.models.faults import Fault
from testgen.models.local.server import CONTEXT_TOKENS, SLOTS, EmbeddedServer
from testgen.models.local.weights import Weights, find_weights
from testgen.models.replies import merge
from testgen.models.stored import fingerprint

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
            prompt_tokens = self._count_prompt(request)
            room = CONTEXT_TOKENS - prompt_tokens - 1
            if room < min(request.max_tokens, MIN_REPLY_TOKENS):
                raise ModelError(
                    f"{self.profile.name} holds {CONTEXT_TOKENS:,} tokens and the prompt has "
                    f"{prompt_tokens:,}. Shorten the task, or choose a larger model with --model."
                )
            request = replace(request, max_tokens=min(request.max_tokens, room))
            width = min(SLOTS, room // request.max_tokens)
            batches = [(first, min(width, request.n - first)) for first in range(0, request.n, width)]
            return merge([self._sample(replace(request, n=n), first, prompt_tokens) for first, n in batches])
        except Fault as fault:
            raise ModelError(f"{self.profile.name} {fault.kind.value} ({fault.detail}).") from None

    def close(self) -> None:
        self._server = None  # the last reference stops the server and frees its memory

    def _count_prompt(self, request: Request) -> int:
        prompt = self.server.ask("/apply-template", {"messages": chat_body(request)["messages"]})["prompt"]
        return len(self.server.ask("/tokenize", {"content": prompt, "add_special": True})["tokens"])

    def _sample(self, request: Request, first: int, prompt_tokens: int) -> Reply:
        """Texts that share one pass over the prompt and are decoded together."""
        # llama.cpp gives text i the seed plus i, so the seeds of requests must be far apart.
        body = chat_body(request) | {"seed": int(fingerprint([request.seed, first])[:7], 16)}
        if request.grammar is not None:
            body.pop("response_format", None)
            body["grammar"] = request.grammar
        with self.server.reserve(request.n, prompt_tokens + request.n * request.max_tokens):
            return read_chat(self.server.stream("/v1/chat/completions", body), request)
