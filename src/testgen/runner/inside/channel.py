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
    def __init__(self, scratch: str) -> None:
        self._requests = os.fdopen(open_pipe(os.path.join(scratch, "requests"), os.O_RDONLY), "rb")
        self._replies = os.fdopen(open_pipe(os.path.join(scratch, "replies"), os.O_WRONLY), "wb")

    def receive(self) -> Message | None:
        """The next request, or None once TestGen has hung up."""
        line = self._requests.readline()
        return json.loads(line) if line else None

    def send(self, reply: Message) -> None:
        self._replies.write(json.dumps(reply).encode() + b"\n")
        self._replies.flush()

    def close(self) -> None:
        self._requests.close()
        self._replies.close()
