"""Share the embedded server between concurrent calls."""

import http.client
import json
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from testgen.models.concurrency import POLL_SECONDS, stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.local.engine import CONTEXT_TOKENS, SLOTS, LlamaServer
from testgen.models.local.prefixes import PrefixSharing, Tokens


class EmbeddedServer:
    """Runs until the last reference to it is dropped."""

    def __init__(self, weights: Path) -> None:
        self._engine = LlamaServer(weights)
        weakref.finalize(self, self._engine.stop)
        self.url, self.key = self._engine.url, self._engine.key
        self._sharing = PrefixSharing()
        self._room = threading.Condition()
        self._free_slots, self._free_tokens = SLOTS, CONTEXT_TOKENS

    @contextmanager
    def reserve(self, slots: int, tokens: int) -> Iterator[None]:
        """Wait for room. When the shared context overflows, llama.cpp fails every call in flight."""
        with self._room:
            while slots > self._free_slots or tokens > self._free_tokens:
                self._room.wait(POLL_SECONDS)
                stop_if_abandoned()
            self._free_slots -= slots
            self._free_tokens -= tokens
        try:
            yield
        finally:
            with self._room:
                self._free_slots += slots
                self._free_tokens += tokens
                self._room.notify_all()

    def tokenize(self, messages: list[dict[str, str]]) -> Tokens:
        text = self._ask("/apply-template", {"messages": messages})["prompt"]
        tokens: Tokens = self._ask("/tokenize", {"content": text, "add_special": True})["tokens"]
        return tokens

    def share_prefix(self, prompt: Tokens) -> None:
        self._sharing.prepare(prompt, self._preload)

    def _preload(self, prefix: Tokens, count: int) -> None:
        """Read a prefix in one slot and copy it to others. Without it the calls are only slower."""
        if self._free_slots < SLOTS:
            return  # a copy into a busy slot would wait for its call to end
        with self.reserve(SLOTS, CONTEXT_TOKENS), suppress(Fault):
            source = None
            for event in self.stream("/completion", {"prompt": prefix, "n_predict": 1}):
                stop_if_abandoned()
                source = event.get("id_slot")
            try:
                self._ask(f"/slots/{source}?action=save", {"filename": "prefix"})
                for slot in range(SLOTS)[-count:]:  # the extra texts of a call take the first slots
                    self._ask(f"/slots/{slot}?action=restore", {"filename": "prefix"})
            finally:
                (self._engine.scratch / "prefix").unlink(missing_ok=True)

    def _ask(self, path: str, body: dict[str, Any]) -> Any:
        with self._post(path, body) as response:
            return json.load(response)

    def stream(self, path: str, body: dict[str, Any]) -> Iterator[Any]:
        """The events of a streamed reply. Closing the iterator stops the generation."""
        # Progress events break the silence of a long prompt, so that the call can be abandoned.
        with self._post(path, body | {"stream": True, "return_progress": True}) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    yield json.loads(line.removeprefix(b"data: "))

    @contextmanager
    def _post(self, path: str, body: dict[str, Any]) -> Iterator[http.client.HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            with self._engine.connect() as connection:
                connection.request("POST", path, data, headers)
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise fault_from_body(json.load(response), response.status)
                    yield response
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Fault(Kind.TRANSIENT, repr(error)) from None
