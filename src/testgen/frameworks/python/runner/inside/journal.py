"""What a child writes down while it works. Shared memory costs no system call and outlives a crash."""

from __future__ import annotations

import contextlib
import mmap
import os
from json import JSONEncoder, loads
from os import _exit, getpid
from typing import Any

_CAPACITY = 64 * 2**20
_encode = JSONEncoder().encode


def shared_memory(size: int, file: str = "") -> mmap.mmap:
    """Forks see it. So does any other process that maps the same `file`."""
    if not file:
        return mmap.mmap(-1, size)
    with open(file, "a+b") as opened:
        opened.truncate(size)
        return mmap.mmap(opened.fileno(), size)


class Journal:
    def __init__(self, file: str = "") -> None:
        self._memory = shared_memory(_CAPACITY, file)
        self._read = 0
        self._writer = 0

    def claim(self) -> None:
        """Make this process the only writer."""
        self._writer = os.getpid()
        self._memory.seek(self._memory.find(b"\0", 0))

    def write(self, kind: str, value: object) -> None:
        if getpid() != self._writer:
            _exit(0)  # the code under test forked, and its copy has come back into the runner
        self._memory.write(_encode([kind, value]).encode() + b"\n")

    def offer(self, kind: str, value: object) -> None:
        """Like `write`, for code that a fork made by a test may reach and must survive."""
        if getpid() == self._writer:
            self.write(kind, value)

    def read(self) -> list[Any]:
        """The `[kind, value]` entries written since the last call."""
        end = self._memory.rfind(b"\n", self._read, self._memory.find(b"\0", self._read))
        if end < 0:
            return []
        lines, self._read = self._memory[self._read : end], end + 1
        with contextlib.suppress(ValueError):  # threads of the code under test can garble it
            return list(loads(b"[" + lines.replace(b"\n", b",") + b"]"))
        return []

    def close(self) -> None:
        self._memory.close()
