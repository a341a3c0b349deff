"""TestGen's side of one running command: its supervisor, its streams and its clock.

`support.processes` runs trusted programs, and ends their process group. Untrusted code can leave its group and use up
the machine, so it gets a supervisor.
"""

import marshal
import math
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from testgen.sandbox.base import Command, Completed
from testgen.sandbox.entry import STARTED
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

_BOOT = "import sys; sys.path.append(sys.argv[1]); from supervisor.main import main; main()"
_CHUNK = 1 << 16
_MAX_PIPE_BYTES = 1 << 20
_POLL_SECONDS, _LONGEST_WAIT = 0.1, 60
_NOTES = {
    "memory": "\nsandbox: a process was ended for going over the limit of {0.memory_mb} MB of memory\n",
    "processes": "\nsandbox: the command was ended for going over the limit of {0.processes} processes\n",
}


class _Capture:
    """The beginning of a stream. The rest is read and dropped, so that the writer never blocks."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.data = bytearray()
        self.truncated = False

    def add(self, chunk: bytes) -> None:
        room = self.limit - len(self.data)
        self.data += chunk[:room]
        self.truncated |= len(chunk) > room

    def text(self) -> str:
        return self.data.decode(errors="replace")


class RunningCommand:
    """Each stream is registered with the selector, with the function to call when it is ready."""

    def __init__(self, sandbox: str, command: Command, plan: Plan) -> None:
        self._sandbox, self._command = sandbox, command
        self._selector = selector = selectors.PollSelector()
        self._stdout, self._stderr = (_Capture(command.limits.output_bytes) for _ in range(2))
        self._unsent = memoryview(command.stdin)
        self._preamble = b""
        self._started: float | None = None
        self._timed_out = False
        self._result: Completed | None = None
        self._supervisor, self._lifeline, self._report = _start_supervisor(plan)
        stdin, stdout, stderr = self._supervisor.stdin, self._supervisor.stdout, self._supervisor.stderr
        assert stdin and stdout and stderr  # noqa: PT018
        self._outputs = {stdout: self._stdout.add, stderr: self._add_stderr}
        self._pipes = (stdin, stdout, stderr)
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
        selector.register(stdin, selectors.EVENT_WRITE, partial(self._write, stdin))
        for pipe in self._outputs:
            selector.register(pipe, selectors.EVENT_READ, partial(self._read, pipe))
        selector.register(self._report, selectors.EVENT_READ, self._finish)

    def wait(self, cancelled: Callable[[], bool] | None = None) -> Completed | None:
        """Serve the streams until the command ends. None if it was cancelled. An interrupt stops it too."""
        longest = _POLL_SECONDS if cancelled else _LONGEST_WAIT
        try:
            while self._result is None and not (cancelled and cancelled()):
                for key, _ in self._selector.select(min(longest, self._check_clock())):
                    key.data()
        finally:
            self._close()
        return self._result

    def _check_clock(self) -> float:
        """Stop the command if its time is up. Returns how long the next check can wait."""
        if self._started is None or self._timed_out:
            return math.inf
        left = self._started + self._command.limits.seconds - time.monotonic()
        if left <= 0:
            self._timed_out = True
            self._stop()
        return max(left, 0)

    def _stop(self) -> None:
        """Ask the supervisor to end everything. It does the same if TestGen dies, since the lifeline closes."""
        self._lifeline.close()
        self._supervisor.terminate()  # A forked copy of TestGen can hold the lifeline open.

    def _close(self) -> None:
        """Stop, and wait until nothing is left."""
        self._stop()
        for pipe in self._pipes:
            self._release(pipe)
        self._supervisor.wait()
        self._report.close()

    def _write(self, pipe: IO[bytes]) -> None:
        if pipe.closed:
            return
        try:
            self._unsent = self._unsent[os.write(pipe.fileno(), self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._release(pipe)

    def _read(self, pipe: IO[bytes], size: int = _CHUNK) -> None:
        if pipe.closed:
            return
        with suppress(BlockingIOError):
            if chunk := os.read(pipe.fileno(), size):
                self._outputs[pipe](chunk)
            else:
                self._release(pipe)

    def _add_stderr(self, chunk: bytes) -> None:
        if self._started is None:
            self._preamble, marker, chunk = (self._preamble[-_CHUNK:] + chunk).partition(STARTED)
            if marker:
                self._started = time.monotonic()
        self._stderr.add(chunk)

    def _release(self, pipe: IO[bytes]) -> None:
        if not pipe.closed:
            with suppress(KeyError):
                self._selector.unregister(pipe)
            pipe.close()

    def _finish(self) -> None:
        report = self._report.read(_CHUNK)
        for pipe in self._outputs:
            self._read(pipe, _MAX_PIPE_BYTES)
        self._close()
        self._result = self._completed(report)

    def _completed(self, report: bytes) -> Completed:
        if self._started is None:
            cause = self._preamble.decode(errors="replace").strip()[-500:] or "it gave no reason"
            raise SandboxError(
                f"The {self._sandbox} sandbox could not start {self._command.argv[0]} ({cause}). "
                "Correct that, or choose another sandbox."
            )
        if not report:
            raise SandboxError(f"The supervisor of the {self._sandbox} sandbox was killed. Try again.")
        exit_code, exceeded = marshal.loads(report)
        return Completed(
            exit_code,
            self._command.secrets.hide(self._stdout.text()),
            self._command.secrets.hide(self._stderr.text())
            + _NOTES.get(exceeded, "").format(self._command.limits),
            seconds=time.monotonic() - self._started,
            timed_out=self._timed_out or exceeded == "seconds",
            truncated=self._stdout.truncated or self._stderr.truncated,
            exceeded=exceeded if exceeded in _NOTES else None,
        )


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb", buffering=0), os.fdopen(writer, "wb", buffering=0)


def _start_supervisor(plan: Plan) -> tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]:
    """With the pipes to it and from it. Not a socket: Codex's sandbox denies `sendto` and `shutdown`."""
    (orders, lifeline), (report, reporter) = _pipe(), _pipe()
    far_ends = (orders.fileno(), reporter.fileno())
    arguments = (Path(__file__).parent, *far_ends, os.getpid())
    with orders, reporter:
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", _BOOT, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            pass_fds=far_ends,
            start_new_session=True,  # A signal to TestGen's whole group must leave it alive to clean up.
        )
    unsent = marshal.dumps(vars(plan))
    with suppress(BrokenPipeError):  # A supervisor that died has said why on standard error.
        while unsent:
            unsent = unsent[lifeline.write(unsent) :]
    return supervisor, lifeline, report
