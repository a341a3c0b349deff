"""Evaluate calls on a solution, and run the scripts that build one."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
import signal
import sys
from types import CodeType
from typing import Any

from .channel import Message
from .clock import Clock
from .counting import LineCounter, OutOfLines
from .journal import Journal
from .literals import spell
from .moments import move
from .surroundings import Origins

_MEMORY_FOR_CALLS = 256 * 2**20
_MAX_OUTPUT_BYTES = 16 * 2**20


class _OutOfTime(BaseException):
    """Not an Exception, so that `except Exception` in a solution lets it through."""


class Observer:
    """A job's calls, compiled once in the server for all its children."""

    def __init__(self, job: Message) -> None:
        self._preamble = compile(job["preamble"], "<preamble>", "exec", dont_inherit=True)
        self._calls = [_compile(call) for call in job["calls"]]
        self._moment, self._lines = job["moment"], job["lines"]
        self._late = False

    def work(self, clock: Clock, origins: Origins, journal: Journal, steps: list[int] | None) -> None:
        namespace: dict[str, Any] = {"__name__": "observed"}
        move(self._moment)
        clock.start_loading()
        try:
            exec(self._preamble, namespace)
        finally:
            journal.write("foreign", origins.foreign())
        _cap_memory()
        steps = list(range(len(self._calls))) if steps is None else steps
        journal.write("plan", steps)
        signal.signal(signal.SIGPROF, self._interrupt)
        for step in steps:
            journal.write("result", self._timed(self._calls[step], namespace, clock))

    def _interrupt(self, *_: object) -> None:
        """Unwind the call, which is cheaper than a new child. If it carries on, the next signal kills."""
        self._late = True
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        raise _OutOfTime

    def _timed(self, call: CodeType, namespace: dict[str, Any], clock: Clock) -> list[str]:
        counter = LineCounter(self._lines) if self._lines and clock.has_timed_out else None
        try:
            clock.start()
            observation = _counted(call, namespace, counter) if counter else _observe(call, namespace)
            if not self._late:
                clock.stop()
                return observation
        except _OutOfTime:
            pass
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, self._interrupt)
        self._late = False
        clock.count_timeout()
        return ["timeout", ""]


@functools.lru_cache(maxsize=10_000)
def _compile(call: str) -> CodeType:
    return compile(call, "<call>", "eval", dont_inherit=True)


def _counted(call: CodeType, namespace: dict[str, Any], counter: LineCounter) -> list[str]:
    with contextlib.suppress(OutOfLines), counter:
        observation = _observe(call, namespace)
    return ["timeout", ""] if counter.ran_out else observation


def _observe(call: CodeType, namespace: dict[str, Any]) -> list[str]:
    try:
        value = eval(call, namespace)
    except MemoryError:
        return ["crashed", ""]
    except (Exception, SystemExit) as error:
        return ["unloaded", ""] if _lacks_function(error) else ["raises", type(error).__name__]
    try:
        return ["value", spell(value)]
    except Exception:
        return ["opaque", type(value).__name__]


def _lacks_function(error: BaseException) -> bool:
    """Whether a name is missing from the call itself, and not from the code that it reached."""
    below = error.__traceback__.tb_next if error.__traceback__ else None
    return type(error) is NameError and below is not None and below.tb_next is None


def _cap_memory() -> None:
    """Stop a call that eats memory long before the sandbox would."""
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm", "rb") as usage:
        used = int(usage.read().split()[5]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (used + _MEMORY_FOR_CALLS, hard))


def run_script(job: Message, clock: Clock, journal: Journal, steps: None) -> None:
    """Become `python ENTRY`. The timer survives the exec."""
    clock.start()
    os.execv(sys.executable, [sys.executable, os.path.join(os.curdir, job["entry"])])


def read_outputs(root: str, names: list[str]) -> dict[str, str]:
    outputs = {}
    for name in names:
        path = os.path.realpath(os.path.join(root, name))
        if path.startswith(root + os.sep) and os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                outputs[name] = file.read(_MAX_OUTPUT_BYTES + 1).decode("latin-1")
    return {name: content for name, content in outputs.items() if len(content) <= _MAX_OUTPUT_BYTES}
