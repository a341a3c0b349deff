"""Run a whole command, and measure its wall time and the memory of all its processes."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from testgen.support.errors import BackendError

_SAMPLE_SECONDS = 0.05
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class TimedRun:
    seconds: float
    output: str
    peak_mb: float | None = None


def run_timed(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *,
    codes: Collection[int] = (0,),
    memory: bool = False,
) -> TimedRun:
    """A command that ends with none of the `codes` did not do its work, so it gets no time."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env=os.environ | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            process_group=0,
        )
        samples: list[float] = []
        if memory:
            threading.Thread(target=_sample, args=(process, samples), daemon=True).start()
        try:
            code = process.wait()
        finally:
            seconds = time.perf_counter() - started
            _stop(process)
        out.seek(0)
        err.seek(0)
        output, errors = out.read().decode(errors="replace"), err.read().decode(errors="replace")
    if code not in codes:
        last = "\n".join((output + errors).strip().splitlines()[-8:])
        raise BackendError(f"`{' '.join(argv)}` ended with status {code}, so it was not timed:\n{last}")
    return TimedRun(seconds, output, max(samples, default=0.0) or None)


def _stop(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)


def _sample(process: subprocess.Popen[bytes], samples: list[float]) -> None:
    while process.returncode is None:
        samples.append(sum(map(_megabytes, _family(Path("/proc", str(process.pid))))))
        time.sleep(_SAMPLE_SECONDS)


def _family(process: Path) -> Iterator[Path]:
    """Linux's folders for a process and its descendants. Other systems have none, and get no figure."""
    yield process
    with contextlib.suppress(OSError):
        for thread in (process / "task").iterdir():
            for child in (thread / "children").read_text().split():
                yield from _family(process.with_name(child))


def _megabytes(process: Path) -> float:
    """The proportional set size, in which pages that forks share count once."""
    try:
        lines = (process / "smaps_rollup").read_text().splitlines()
    except OSError:
        return 0.0
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
