"""llama.cpp's server inside this process, shared between concurrent calls."""

import atexit
import http.client
import json
import os
import secrets
import socket
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from testgen.models.concurrency import POLL_SECONDS, stop_if_abandoned
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.support.errors import ModelError
from testgen.support.processes import usable_cores
from testgen.support.scratch import Scratch

CONTEXT_TOKENS = 8192
"""Shared by all slots. It takes 1.6 GB for SmolLM2-1.7B when full."""
SLOTS = 8
MAX_THREADS = 8
GATHER_SECONDS = 0.05
MIN_SHARED_TOKENS = 48
WITHOUT_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
"""On a processor, thinking would take minutes a call, and the grammars leave no room for it."""

Tokens = list[int]


class LlamaServer:
    """Listens on loopback only, behind a random key."""

    def __init__(self, weights: Path) -> None:
        self.key = secrets.token_urlsafe(24)
        self._scratch = Scratch()
        self.scratch = self._scratch.path
        self._owner = os.getpid()
        self._lock = threading.RLock()
        self._native: Any = None
        self._sockets: set[socket.socket] = set()
        with self._lock:
            # If Python exits while llama.cpp is loading or generating, the process crashes.
            atexit.register(self.stop)
            self._native = _start(weights, self.key, self.scratch)
            self.url: str = self._native.listening_address

    @contextmanager
    def connect(self) -> Iterator[http.client.HTTPConnection]:
        # http.client knows nothing of proxy variables, so a prompt cannot leave the machine.
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
            with self._lock:
                if self._native is None:
                    raise ModelError("The embedded model has been stopped.")
                connection.connect()
                self._sockets.add(opened := connection.sock)
            try:
                yield connection
            finally:
                self._sockets.discard(opened)

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return  # a forked child has none of the server's threads to wait for
        with self._lock:
            for opened in self._sockets.copy():  # the server would wait for ever on a call in flight
                with suppress(OSError):
                    opened.shutdown(socket.SHUT_RDWR)
            self._native = None  # the only reference, so this joins its threads and frees the weights
            self._scratch.close()


def thread_count() -> int:
    """The cores that this process may use. More threads than that make llama.cpp many times slower."""
    cores = usable_cores()
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, int(quota) // int(period))
    except (OSError, ValueError):
        pass  # not in a container, or one without a limit
    return max(1, min(cores, MAX_THREADS))


def _start(weights: Path, key: str, scratch: Path) -> Any:
    # OpenMP reads this as it loads. By default a waiting thread spins for milliseconds, which takes
    # the core from the very thread it waits for whenever anything else is running.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.verbosity = -1
    params.slot_save_path = f"{scratch}/"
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
        text = self._ask("/apply-template", {"messages": messages, **WITHOUT_THINKING})["prompt"]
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


@dataclass
class _Arrivals:
    prompts: list[Tokens] = field(default_factory=list)
    ready: threading.Event = field(default_factory=threading.Event)


class PrefixSharing:
    """Reads once what concurrent prompts have in common. On a CPU, reading is most of a call's cost.

    llama.cpp reuses what a slot has already read, but calls that arrive together go to different slots.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrivals: _Arrivals | None = None

    def prepare(self, prompt: Tokens, preload: Callable[[Tokens, int], None]) -> None:
        """The first call to arrive waits a moment for others, and preloads for them all."""
        with self._lock:
            first = self._arrivals is None
            arrivals = self._arrivals = self._arrivals or _Arrivals()
            arrivals.prompts.append(prompt)
        if not first:
            while not arrivals.ready.wait(POLL_SECONDS):
                stop_if_abandoned()
            return
        try:
            self._close_arrivals()
            if shared := best_shared_prefix(arrivals.prompts):
                preload(*shared)
        finally:
            arrivals.ready.set()

    def _close_arrivals(self) -> None:
        try:
            time.sleep(GATHER_SECONDS)
        finally:
            with self._lock:
                self._arrivals = None


def best_shared_prefix(prompts: Sequence[Tokens]) -> tuple[Tokens, int] | None:
    """The start that saves the most reading, and how many prompts have it."""
    starts = [_common(*pair) for pair in pairwise(sorted(prompts, key=tuple))]
    counted = [
        (start, sum(prompt[: len(start)] == start for prompt in prompts))
        for start in starts
        if len(start) >= MIN_SHARED_TOKENS
    ]
    return max(counted, key=lambda shared: len(shared[0]) * (shared[1] - 1), default=None)


def _common(one: Tokens, other: Tokens) -> Tokens:
    return [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
