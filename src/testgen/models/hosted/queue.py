"""Wait for a server's turn here, where waiting does not count as the server's silence."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from testgen.models.concurrency import POLL_SECONDS, stop_if_abandoned
from testgen.models.faults import Fault, Kind

_SILENCES_OF_A_DEAD_SERVER = 2


class QueuedError(Exception):
    """A call heard nothing while others were being served, so it may only have stood in the server's queue."""


class CallQueue:
    """Lets `width` calls through at once, and one at a time after a server has kept one waiting."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._changed = threading.Condition()
        self._running = self._admitted = self._silences = 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            while self._running >= self._width:
                if self._silences >= _SILENCES_OF_A_DEAD_SERVER:  # or each call would sit out its own limit
                    raise Fault(Kind.SILENT, "timed out")
                self._changed.wait(POLL_SECONDS)
                stop_if_abandoned()
            self._running += 1
            self._admitted += 1
            had_company, number = self._running > 1, self._admitted
        try:
            yield
            self._silences = 0
        except Fault as fault:
            if fault.kind is not Kind.SILENT:
                raise
            with self._changed:
                if had_company or self._admitted > number:
                    self._width = 1
                    raise QueuedError from None
                self._silences += 1
            raise
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
