"""A process that has collected the tests once, and forks for each variant of one file."""

from __future__ import annotations
import __future__

import contextlib
import gc
import os
import signal
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import pytest

from .bytecode import Bytecode
from .channel import Channel, Message
from .clock import Clock
from .journal import Journal
from .protocol import Driver, start_pytest
from .recorder import Recorder
from .supervisor import adopt_orphans, strays_remain, supervise
from .surroundings import enter


class Session:
    """The server's end. The copy must hold the original file when this is made."""

    def __init__(self, root: str, request: Message, upstream: Channel, bytecode: Bytecode) -> None:
        requests, replies = os.pipe(), os.pipe()
        self._process = os.fork()
        if not self._process:
            try:
                upstream.close()
                os.close(requests[1])
                os.close(replies[0])
                bytecode.install(lambda missed: None)
                _collect_and_serve(root, request, Channel(requests[0], replies[1]))
            finally:
                os._exit(0)
        os.close(requests[0])
        os.close(replies[1])
        self._channel = Channel(replies[0], requests[1])
        self._channel.receive()

    def ask(self, request: Message) -> Message:
        with contextlib.suppress(OSError):
            self._channel.send(request)
        return self._channel.receive() or {"declined": True, "strays": True}

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        with contextlib.suppress(OSError):
            self._channel.close()


def _collect_and_serve(root: str, request: Message, channel: Channel) -> None:
    os.setsid()
    adopt_orphans()
    enter(root)
    unread = Journal()
    unread.claim()
    recorder = Recorder(root, request, Clock(request), unread, None)
    start_pytest(root, request, _Forker(recorder, root, request, channel))


class _Forker(Driver):
    def __init__(self, recorder: Recorder, root: str, job: Message, channel: Channel) -> None:
        super().__init__(recorder)
        self._root, self._job, self._channel = root, job, channel
        self._file = os.path.join(root, job["path"])
        self._functions: dict[tuple[int, str], list[FunctionType]] = {}

    def run(self, items: dict[str, pytest.Item]) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        for value in gc.get_objects():
            if type(value) is FunctionType and value.__code__.co_filename == self._file:
                self._functions.setdefault(_identity(value.__code__), []).append(value)
        gc.freeze()
        self._channel.send({"ready": True})
        while request := self._channel.receive():
            self._channel.send({**self._try(items, {**self._job, **request}), "strays": strays_remain()})

    def _try(self, items: dict[str, pytest.Item], request: Message) -> Message:
        clock = Clock(request)

        def work(journal: Journal, steps: Any) -> None:
            os.chdir(self._root)
            self.recorder = Recorder(self._root, request, clock, journal, steps)
            try:
                self._swap(request["function"])
            except (SyntaxError, ValueError, StopIteration):
                return self.recorder.decline()
            return Driver.run(self, items)

        return supervise(work, request, clock, self._channel)

    def _swap(self, function: Message | None) -> None:
        """Compile only the changed function, and give its code to everything made from the old one."""
        if function is None:
            return
        identity = (function["line"], function["name"])
        for live in self._functions.get(identity, []):
            flags = live.__code__.co_flags & __future__.annotations.compiler_flag
            module = compile(function["source"], self._file, "exec", flags, dont_inherit=True)
            live.__code__ = next(code for code in _nested(module) if _identity(code) == identity)


def _identity(code: CodeType) -> tuple[int, str]:
    return code.co_firstlineno, code.co_name


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
