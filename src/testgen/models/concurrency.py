"""Calls that run side by side and that their caller can walk away from.

`concurrent.futures` joins its threads at exit, so Ctrl-C would wait for every reply. These threads
are daemons, and providers ask `abandoned()` as they work so that they stop spending.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from testgen.models.base import Model, Reply, Request
from testgen.support.errors import ModelError

T = TypeVar("T")

MAX_CONCURRENT_CALLS = 8
POLL_SECONDS = 0.1

_callers_gone: ContextVar[tuple[threading.Event, ...]] = ContextVar("callers_gone", default=())


class AbandonedError(ModelError):
    """Ends a call whose reply nobody waits for."""


class DeadlineError(Exception):
    """The jobs were not done in the time allowed."""


def abandoned() -> bool:
    """Whether the caller of the running job has stopped waiting for it."""
    return any(gone.is_set() for gone in _callers_gone.get())


def stop_if_abandoned() -> None:
    if abandoned():
        raise AbandonedError("The model call was cancelled.")


def pause(seconds: float) -> None:
    """Sleep, unless the call is abandoned meanwhile."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        stop_if_abandoned()
        time.sleep(min(left, POLL_SECONDS))


def complete_all(model: Model, requests: Iterable[Request]) -> list[Reply | ModelError]:
    """Send requests concurrently. Results keep their order, and one failure does not lose the rest."""

    def attempt(request: Request) -> Reply | ModelError:
        try:
            return model.complete(request)
        except ModelError as error:
            return error

    return gather([partial(attempt, request) for request in requests])


def gather(jobs: Sequence[Callable[[], T]], seconds: float | None = None) -> list[T]:
    """The results of jobs, in order. An error, Ctrl-C or the deadline abandons those still running."""
    waiting = deque(enumerate(jobs))
    finished: SimpleQueue[tuple[int, T] | BaseException] = SimpleQueue()
    gone = threading.Event()

    def work() -> None:
        _callers_gone.set((*_callers_gone.get(), gone))
        while True:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return None
            try:
                stop_if_abandoned()
                finished.put((index, job()))
            except BaseException as error:  # raised again in the caller's thread
                return finished.put(error)

    try:
        for _ in range(min(len(jobs), MAX_CONCURRENT_CALLS)):
            threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
        return _collect(finished, len(jobs), seconds)
    finally:
        gone.set()


def _collect(
    finished: SimpleQueue[tuple[int, T] | BaseException], count: int, seconds: float | None
) -> list[T]:
    deadline = None if seconds is None else time.monotonic() + seconds
    results: dict[int, T] = {}
    while len(results) < count:
        left = None if deadline is None else max(0, deadline - time.monotonic())
        try:
            item = finished.get(timeout=left and min(left, threading.TIMEOUT_MAX))
        except Empty:
            raise DeadlineError from None
        if isinstance(item, BaseException):
            raise item
        results[item[0]] = item[1]
    return [results[index] for index in range(count)]
