"""A child's record of a test run. The direct path and pytest both report here."""

from __future__ import annotations

import sys
from collections.abc import Collection
from time import perf_counter, process_time
from typing import TYPE_CHECKING, NamedTuple

from .channel import Message
from .clock import Clock
from .journal import Journal
from .surroundings import Origins, describe

if TYPE_CHECKING:
    from .tracing import Tracer


class Result(NamedTuple):
    status: str
    message: str = ""
    exception: str = ""


class Recorder:
    def __init__(
        self, root: str, request: Message, clock: Clock, journal: Journal, steps: list[str] | None
    ) -> None:
        self.note = journal.write
        self.planned = False
        self._request, self._clock, self._steps = request, clock, steps
        self._origins = Origins(root, request)
        self._prefix = f"{root}/"  # differs between workers, so it is kept out of messages
        self._errors: list[str] = []
        self._started = 0.0
        self._proven = 0
        self.tracer = _start_tracer(root, request.get("trace"))
        clock.start_loading()

    def decline(self) -> None:
        self.note("declined", True)

    def collection_failed(self, path: str, error: BaseException) -> None:
        where = f"{path}: " if path else ""
        self._errors.append(f"{where}{type(error).__name__}: {describe(error)}".replace(self._prefix, ""))
        self.note("collection_error", "\n".join(self._errors[:20]))

    def plan(self, collected: Collection[str]) -> list[str]:
        """The tests to run, in order."""
        nodes = (
            list(collected) if self._steps is None else [node for node in self._steps if node in collected]
        )
        self._prove_origins()
        if self.tracer:
            self.note("loading", [self.tracer.end_loading(), process_time()])
        self.note("plan", nodes)
        self.planned = True
        return nodes

    def start(self, node: str) -> None:
        self._started = perf_counter()
        self._clock.start(self._request.get("limits", {}).get(node))

    def finish(self, result: Result) -> bool:
        """Record a result, and say whether to go on."""
        self._clock.stop()
        if len(sys.modules) != self._proven:
            self._prove_origins()
        seconds, message = perf_counter() - self._started, result.message.replace(self._prefix, "")
        self.note(
            "result",
            [result.status, message, result.exception, seconds, self.tracer and self.tracer.end_test()],
        )
        if self._request.get("stop_early") and result.status in ("failed", "error"):
            self.note("stopped", True)
            return False
        return True

    def _prove_origins(self) -> None:
        self._proven = len(sys.modules)
        foreign = self._origins.foreign()
        if foreign:
            self.note("foreign", foreign)


def _start_tracer(root: str, paths: list[str] | None) -> Tracer | None:
    if not paths:
        return None
    from .tracing import Tracer

    return Tracer(root, paths)
