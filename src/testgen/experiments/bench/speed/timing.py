"""Run a whole command, and measure its wall time and the memory of all its processes."""

import math
import os
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from testgen.support.errors import BackendError
from testgen.support.processes import never, run_process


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
    samples: list[float] = []

    def sample() -> bool:
        samples.append(sum(map(_megabytes, psutil.Process().children(recursive=True))))
        return False

    started, variables = time.perf_counter(), os.environ | dict(env)
    done = run_process(
        argv, stdin="", cwd=folder, env=variables, timeout=math.inf, cancelled=sample if memory else never
    )
    seconds = time.perf_counter() - started
    if done.exit_code not in codes:
        last = "\n".join((done.stdout + done.stderr).strip().splitlines()[-8:])
        raise BackendError(
            f"`{' '.join(argv)}` ended with status {done.exit_code}, so it was not timed:\n{last}"
        )
    return TimedRun(seconds, done.stdout, max(samples, default=0.0) or None)


def _megabytes(process: psutil.Process) -> float:
    """The proportional set size, in which pages that forks share count once. Only Linux tells it."""
    try:
        return getattr(process.memory_full_info(), "pss", 0) / 1e6
    except psutil.Error:
        return 0.0
