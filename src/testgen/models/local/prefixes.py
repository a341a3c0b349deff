"""Read once what concurrent prompts have in common.

llama.cpp reuses what a slot has already read, but calls that arrive together go to different slots
and each reads the shared start again. On a CPU, reading the prompt is most of a call's cost.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from testgen.models.concurrency import POLL_SECONDS, stop_if_abandoned

GATHER_SECONDS = 0.05
MIN_SHARED_TOKENS = 48

Tokens = list[int]


@dataclass
class _Arrivals:
    prompts: list[Tokens] = field(default_factory=list)
    ready: threading.Event = field(default_factory=threading.Event)


class PrefixSharing:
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
