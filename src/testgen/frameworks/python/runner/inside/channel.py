"""Requests from TestGen and replies to it: one JSON document a line, over named pipes."""

from __future__ import annotations

import json
import os
from typing import Any

Message = dict[str, Any]


def open_pipe(path: str, flags: int) -> int:
    """Open a named pipe and remove its name, so that no test can open it."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    os.unlink(path)
    return descriptor


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")

    def receive(self) -> Message | None:
        """The next message, or None once the other side has hung up."""
        line = self._incoming.readline()
        return json.loads(line) if line else None

    def send(self, message: Message) -> None:
        self._outgoing.write(json.dumps(message).encode() + b"\n")
        self._outgoing.flush()

    def close(self) -> None:
        self._incoming.close()
        self._outgoing.close()
