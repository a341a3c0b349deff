"""A pytest that has been started once, and forks for each request of a job."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
from collections.abc import Callable, Generator
from typing import Any

import pytest

from .bytecode import Bytecode
from .channel import Channel, Message
from .clock import Clock
from .journal import Journal
from .patterns import Patterns
from .protocol import Driver, start_pytest
from .recorder import Recorder
from .supervisor import adopt_orphans, strays_remain, supervise
from .surroundings import enter, forget_folder_listings, modules_from
from .swapping import Swapper


class WarmPytest:
    """The server's end. One that cannot serve declines every request."""

    def __init__(self, root: str, job: Message, upstream: Channel, bytecode: Bytecode) -> None:
        requests, replies = os.pipe(), os.pipe()
        self._process = os.fork()
        if not self._process:
            try:
                upstream.close()
                os.close(requests[1])
                os.close(replies[0])
                _start(root, job, Channel(requests[0], replies[1]), bytecode)
            finally:
                os._exit(0)
        os.close(requests[0])
        os.close(replies[1])
        self._channel = Channel(replies[0], requests[1])
        self.serving = bool(self._channel.receive())
        if not self.serving:
            self.close()

    def ask(self, request: Message) -> Message:
        if not self.serving:
            return {"declined": True}
        with contextlib.suppress(OSError):
            self._channel.send(request)
        return self._channel.receive() or os._exit(1)  # TestGen starts a new worker

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(OSError):
                os.killpg(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)
            with contextlib.suppress(OSError):
                self._channel.close()
        self._process, self.serving = 0, False


def _start(root: str, job: Message, channel: Channel, bytecode: Bytecode) -> None:
    os.setsid()
    adopt_orphans()
    enter(root)
    bytecode.install()
    unread, clock = Journal(), Clock(job)
    unread.claim()
    signal.alarm(int(clock.patience(0)) + 1)
    kind = _AfterCollection if job["kind"] == "swap" else _BeforeCollection
    start_pytest(root, job, kind(Recorder(root, job, clock, unread, None), root, job, channel, bytecode))


class _Forking(Driver):
    def __init__(
        self, recorder: Recorder, root: str, job: Message, channel: Channel, bytecode: Bytecode
    ) -> None:
        super().__init__(recorder, root, job)
        self._channel, self._bytecode, self._patterns = channel, bytecode, Patterns()

    def _serve(self, work: Callable[[Message], None]) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        self._channel.send({"ready": True})
        while (request := self._channel.receive()) is not None:
            self._channel.send({**self._answer(work, {**self._job, **request}), "strays": strays_remain()})
        os._exit(0)

    def _answer(self, work: Callable[[Message], None], request: Message) -> Message:
        def in_child(journal: Journal, steps: Any) -> None:
            os.chdir(self._root)
            self._bytecode.report_to(journal)
            self.recorder = Recorder(self._root, request, clock, journal, steps)
            work(request)
            self._patterns.report(journal)

        clock = Clock(request)
        forget_folder_listings()
        self._bytecode.learn(self._root, request["overlay"])
        gc.freeze()
        return self._patterns.learn(
            self._bytecode.take_note(supervise(in_child, request, clock, self._channel))
        )


class _BeforeCollection(_Forking):
    """Serves any solution, provided that configuring pytest ran nothing from the workspace."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, Any, None]:
        def collect_and_run(request: Message) -> None:
            session.config.hook.pytest_collection(session=session)
            session.config.hook.pytest_runtestloop(session=session)

        if (yield).excinfo or modules_from(self._root):
            os._exit(0)
        self._serve(collect_and_run)


class _AfterCollection(_Forking):
    """Serves variants of one file, by swapping the part that differs into the loaded module."""

    def run(self, items: dict[str, pytest.Item]) -> None:
        swappers = {path: Swapper(self._root, path) for path in self._job["mutated"]}
        shortcuts = self.shortcuts(items)

        def swap_and_run(request: Message) -> None:
            if request["swap"] is None or swappers[request["swap"]["path"]].apply(request["swap"]):
                self.run_in_order(items, shortcuts)
            else:
                self.recorder.decline()

        self._serve(swap_and_run)
