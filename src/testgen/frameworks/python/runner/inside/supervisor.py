"""Run a solution's steps (tests or calls) in a forked child, and start another where one dies."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable
from typing import Any, NoReturn

from .channel import Channel, Message
from .clock import Clock
from .journal import Journal

_TICK = 0.02
_HOPELESS = 8
"""After this many steps in a row have stalled, the rest are taken to stall too."""

Work = Callable[[Journal, Any], None]
"""Writes a `plan` of steps (those given, or all for None), a `result` for each, and any notes."""


class Attempt:
    """One child, from fork to exit."""

    def __init__(self) -> None:
        self.notes: Message = {}
        self.results: list[Any] = []
        self.failure = ["crashed", ""]
        self.stalled = False
        self._longest_wait = 0.0

    def run(self, work: Work, steps: Any, clock: Clock, channel: Channel, journal: Journal) -> None:
        exited, held = os.pipe()
        child = os.fork()
        if not child:
            _be_child(work, steps, journal, channel)
        os.close(held)
        status = self._watch(child, exited, journal, clock)
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        self._take(journal)
        os.close(exited)
        journal.close()
        self.failure = _failure(status, self.stalled, self.notes.pop("crash", ""))

    def _watch(self, child: int, exited: int, journal: Journal, clock: Clock) -> int:
        waited, before, pause = 0.0, time.monotonic(), 0.00005
        while True:
            if select.select([exited], [], [], _TICK)[0]:
                time.sleep(pause)  # the pipe closes just before the exit, or because a test closed it
                pause = min(2 * pause, _TICK)
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return status
            # A late tick means that the machine is busy or was suspended, which is not the child's fault.
            now = time.monotonic()
            waited, before = waited + min(now - before, 2 * _TICK), now
            if self._take(journal):
                self._longest_wait = max(self._longest_wait, waited if self.results else 0.0)
                waited = 0.0
            elif waited > _TICK * 5 and waited > clock.patience(min(self._longest_wait, 1.0)):
                self.stalled = True
                os.kill(child, signal.SIGKILL)
                return os.waitpid(child, 0)[1]

    def _take(self, journal: Journal) -> bool:
        entries = journal.read()
        for kind, value in entries:
            if kind == "result":
                self.results.append(value)
            elif kind in ("compiled", "plan", "places", "unloaded_files", "skipped_files"):
                self.notes.setdefault(kind, []).extend(value)
            else:
                self.notes[kind] = value
        return bool(entries)


def _be_child(work: Work, steps: Any, journal: Journal, channel: Channel) -> NoReturn:
    try:
        os.setsid()
        channel.close()
        journal.claim()
        work(journal, steps)
    except BaseException as error:
        journal.write("crash", f"stopped by {type(error).__name__}")
    finally:
        os._exit(0)


def _failure(status: int, stalled: bool, crash: str) -> list[str]:
    code = os.waitstatus_to_exitcode(status)
    if stalled or code == -signal.SIGPROF:
        return ["timeout", "did not finish in time"]
    if code < 0:
        return ["crashed", f"the process was killed by signal {-code}"]
    return ["crashed", crash or f"the process exited with status {code}"]


def supervise(
    work: Work,
    request: Message,
    clock: Clock,
    channel: Channel,
    open_journal: Callable[[], Journal] = Journal,
) -> Message:
    """The children's notes, with `steps` and their `results`, or `unloaded` if no plan was made."""
    reply: Message = {"steps": [], "results": []}
    steps: Any = request.get("select")
    left: list[Any] = []
    stalls = 0
    while True:
        attempt = Attempt()
        attempt.run(work, steps, clock, channel, open_journal())
        plan, places = attempt.notes.pop("plan", None), attempt.notes.pop("places", None)
        reply = {**attempt.notes, **reply}
        if plan is None:
            return _give_up(reply, left, attempt) if left else {**reply, "unloaded": attempt.failure}
        finished = attempt.results[: len(plan)]
        if len(finished) < len(plan) and not attempt.notes.get("stopped"):
            finished.append(attempt.failure)
        reply["steps"] += plan[: len(finished)]
        reply["results"] += finished
        left, steps = plan[len(finished) :], (places or plan)[len(finished) :]
        if not left or request.get("stop_early"):
            return reply
        if attempt.failure[0] == "timeout":
            clock.count_timeout()
            # The next child knows nothing of this one, whose hang would otherwise cost the budget nothing.
            request["hung"] = [*request.get("hung", ()), plan[len(finished) - 1]]
        if request.get("plain"):  # its limits do not shrink, so every timeout is costly
            stalls += attempt.failure[0] == "timeout"
        else:
            stalls = (0 if attempt.results else stalls) + attempt.stalled
        if stalls >= _HOPELESS:
            return _give_up(reply, left, attempt)


def _give_up(reply: Message, steps: list[Any], last: Attempt) -> Message:
    reply["steps"] += steps
    reply["results"] += [[last.failure[0], f"not run: what came before it {last.failure[1]}"]] * len(steps)
    return reply


def adopt_orphans() -> None:
    """On Linux, become the parent of processes that leave their group, so that none goes unseen."""
    set_child_subreaper = 36
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)


def strays_remain() -> bool:
    """Whether a process that a solution started has outlived the killing of its group."""
    for _ in range(100):
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return False
        time.sleep(0.002)
    return True
