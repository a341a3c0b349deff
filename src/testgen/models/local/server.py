"""llama.cpp's server, running inside this process."""

import http.client
import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from testgen.errors import ModelError
from testgen.models.concurrency import POLL_SECONDS, stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body

CONTEXT_TOKENS = 8192
"""Shared by all slots. It takes 1.6 GB for SmolLM2-1.7B when full."""
SLOTS = 8
MAX_THREADS = 8


class EmbeddedServer:
    """Listens on loopback only, behind a key that nothing outside this object knows."""

    def __init__(self, weights: Path) -> None:
        self.key = secrets.token_urlsafe(24)
        self._native = _start(weights, self.key)
        self.url: str = self._native.listening_address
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

    def ask(self, path: str, body: dict[str, Any]) -> Any:
        with self._post(path, body) as response:
            return json.load(response)

    def stream(self, path: str, body: dict[str, Any]) -> Iterator[Any]:
        """The events of a streamed reply. Closing the iterator stops the generation."""
        with self._post(path, body) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    yield json.loads(line.removeprefix(b"data: "))

    @contextmanager
    def _post(self, path: str, body: dict[str, Any]) -> Iterator[http.client.HTTPResponse]:
        # http.client knows nothing of proxy variables, so a prompt cannot leave the machine.
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
            try:
                data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
                connection.request("POST", path, data, headers)
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise fault_from_body(json.load(response), response.status)
                    yield response
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise Fault(Kind.TRANSIENT, repr(error)) from None


def thread_count() -> int:
    """The cores that this process may use. More threads than that make llama.cpp many times slower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, int(quota) // int(period))
    except (OSError, ValueError):
        pass  # not in a container, or one without a limit
    return max(1, min(cores, MAX_THREADS))


def _start(weights: Path, key: str) -> Any:
    # OpenMP reads this as it loads. By default a waiting thread spins for milliseconds, which takes
    # the core from the very thread it waits for whenever anything else is running.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.verbosity = -1
    params.n_ctx, params.n_parallel, params.kv_unified = CONTEXT_TOKENS, SLOTS, True
    params.n_batch = params.n_ubatch = 128  # a batch cannot be interrupted
    params.cache_ram_mib, params.cache_idle_slots = 0, False  # idle slots keep their prompts in place
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mapped and repacked is two copies
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads, cpu.poll = thread_count(), 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise ModelError(
            f"{weights}: llama.cpp cannot load this model. It is damaged, of an unknown kind, or too large "
            "for the free memory. Delete it and fetch it again, or choose another with --model."
        ) from None
