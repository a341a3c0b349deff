"""Run a program so that nothing in its process group outlives the call, or TestGen."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from testgen.support.errors import AgentError

MAX_OUTPUT_BYTES = 64_000_000
POLL_SECONDS = 0.1

Stopped = Literal["timed out", "flooded its output", "was cancelled"]


@dataclass(frozen=True)
class Finished:
    """A program's run. What it printed is kept even when it had to be stopped."""

    exit_code: int
    stdout: str
    stderr: str
    stopped: Stopped | None = None


def never() -> bool:
    return False


def run_process(
    argv: Sequence[str],
    *,
    stdin: str,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    cancelled: Callable[[], bool] = never,
    output_bytes: int | None = None,
    wind_down: Callable[[subprocess.Popen[bytes]], None] | None = None,
) -> Finished:
    """`wind_down` may end a program that has to stop more gently, before its group is killed."""
    limit = output_bytes or MAX_OUTPUT_BYTES
    # Files rather than pipes: a program that never reads, or a child that keeps one open, cannot block us.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        try:
            with _process_group() as group:
                process = subprocess.Popen(
                    argv, stdin=source, stdout=out, stderr=err, cwd=cwd, env=env, process_group=group
                )
                stopped = _watch(process, (out, err), limit, timeout, cancelled)
                if stopped and wind_down:
                    wind_down(process)
        except OSError as error:
            raise AgentError(f"{argv[0]} cannot be started ({error.strerror}). Reinstall it.") from None
        process.kill()  # in case it left the group
        return Finished(process.wait(), _text(out, limit), _text(err, limit), stopped)


def when_we_end(script: str, *arguments: str) -> subprocess.Popen[bytes]:
    """A shell that runs `script` when our end of a pipe closes, as it does even if we are killed."""
    argv, nowhere = ["/bin/sh", "-c", f"read _; {script}", *arguments], subprocess.DEVNULL
    return subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={}, process_group=0
    )


@contextmanager
def _process_group() -> Iterator[int]:
    """A group whose leader kills it once we have ended."""
    with when_we_end("kill -s KILL 0") as leader:
        try:
            yield leader.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)


def _watch(
    process: subprocess.Popen[bytes],
    outputs: Sequence[IO[bytes]],
    limit: int,
    timeout: float,
    cancelled: Callable[[], bool],
) -> Stopped | None:
    deadline = time.monotonic() + timeout
    # `Popen.wait` with a timeout sleeps in steps, which would blur the time that a program took.
    (waiter := threading.Thread(target=process.wait, daemon=True)).start()
    while True:
        waiter.join(POLL_SECONDS)
        if any(os.fstat(file.fileno()).st_size > limit for file in outputs):
            return "flooded its output"
        if process.returncode is not None:
            return None
        if cancelled():
            return "was cancelled"
        if time.monotonic() > deadline:
            return "timed out"


def _text(file: IO[bytes], limit: int) -> str:
    file.seek(0)
    return file.read(limit).decode(errors="replace")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def interrupt_once(*_: object) -> None:
    """A handler for SIGTERM that unwinds as Ctrl-C does. A second signal must not interrupt the cleaning up."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt
