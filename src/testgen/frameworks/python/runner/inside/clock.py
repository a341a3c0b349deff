"""How long the next step of one solution may take. The state is shared with its children."""

from __future__ import annotations

import os
from signal import ITIMER_PROF, setitimer

from .channel import Message
from .journal import shared_memory

_SHARES = (1.0, 0.1, 0.1, 0.01)
"""The share of the full limit that is left after each timeout."""
_MANY = 8
"""After this many timeouts, even the floor gives way."""
_MARGIN = 5
"""A shortened limit still allows this many times the slowest step that finished."""
_LIMIT, _TIMEOUTS, _SLOWEST = range(3)


class Clock:
    def __init__(self, request: Message, file: str = "") -> None:
        self._full, self._floor, self._loading = request["timeout"], request["floor"], request["loading"]
        self._state = memoryview(shared_memory(24, file)).cast("d")
        self._state[_LIMIT] = self._loading
        self._shrinks = not request.get("plain")

    def start_loading(self) -> None:
        self._state[_LIMIT] = self._loading
        setitimer(ITIMER_PROF, self._loading)

    def start(self, limit: float | None = None) -> None:
        """Begin a step. SIGPROF arrives when it has used up its processor time."""
        limit = limit or self._full
        if self._state[_TIMEOUTS]:
            share = _SHARES[min(int(self._state[_TIMEOUTS]), len(_SHARES) - 1)]
            floor = self._floor / (4 if self._state[_TIMEOUTS] >= _MANY else 1)
            limit = min(limit, max(limit * share, floor, _MARGIN * self._state[_SLOWEST]))
        self._state[_LIMIT] = limit
        setitimer(ITIMER_PROF, limit)

    def stop(self) -> None:
        """End a step that finished in time."""
        used = self._state[_LIMIT] - setitimer(ITIMER_PROF, 0)[0]
        if used > self._state[_SLOWEST]:
            self._state[_SLOWEST] = used

    @property
    def has_timed_out(self) -> bool:
        return bool(self._state[_TIMEOUTS])

    def count_timeout(self) -> None:
        self._state[_TIMEOUTS] += self._shrinks

    def patience(self, longest_wait: float) -> float:
        """Wall-clock seconds for a step that sleeps, blocks or waits for a subprocess."""
        crowding = max(1.0, _load() / (os.cpu_count() or 1))
        slack = 0.25 if self._state[_TIMEOUTS] else 1.0
        return max((2 * self._state[_LIMIT] + slack) * crowding, _MARGIN * longest_wait)


def _load() -> float:
    try:
        return os.getloadavg()[0]
    except OSError:
        return 0.0
