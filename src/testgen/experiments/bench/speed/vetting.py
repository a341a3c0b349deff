"""`vet` beside one pytest process per witness, and at ten times the size."""

import json
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testgen.experiments.bench.speed.timing import TimedRun, run_timed
from testgen.experiments.bench.speed.workload import write_vetting_task
from testgen.support.errors import BackendError

TESTGEN = (sys.executable, "-m", "testgen")


@dataclass(frozen=True)
class VetTiming:
    witnesses: int
    tests: int
    seconds: float
    peak_mb: float | None


def time_vet(witnesses: int, tests: int, sandbox: str, repeats: int) -> VetTiming:
    """Memory is sampled in a run of its own, because sampling takes time from the command."""
    seconds = statistics.median(_vet(witnesses, tests, sandbox).seconds for _ in range(repeats))
    return VetTiming(witnesses, tests, seconds, _vet(witnesses, tests, sandbox, memory=True).peak_mb)


def time_pytest(witnesses: int, tests: int, at_once: int) -> float:
    """Seconds to run the draft on every witness, each in a new pytest process."""
    with tempfile.TemporaryDirectory(prefix="testgen-bench-") as scratch:
        write_vetting_task(Path(scratch), witnesses, tests)
        folders = sorted(Path(scratch, "witnesses").iterdir())
        for folder in folders:
            shutil.copy(Path(scratch, "draft.py"), folder)
        argv = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "draft.py"]
        started = time.perf_counter()
        with ThreadPoolExecutor(at_once) as threads:
            list(threads.map(lambda folder: run_timed(argv, folder, {}, codes=(0, 1)), folders))
        return time.perf_counter() - started


def _vet(witnesses: int, tests: int, sandbox: str, *, memory: bool = False) -> TimedRun:
    with tempfile.TemporaryDirectory(prefix="testgen-bench-") as scratch:
        folder, env = Path(scratch, "task"), {"TESTGEN_HOME": str(Path(scratch, "home"))}
        write_vetting_task(folder, witnesses, tests)
        argv = [*TESTGEN, "vet", "task.md", "--tests", "draft.py", "--witnesses", "witnesses", "--json"]
        finished = run_timed(
            [*argv, "--solution", "solution.py", "--sandbox", sandbox], folder, env, memory=memory
        )
    report = json.loads(finished.output)
    if len(report["witnesses"]) != witnesses or len(report["tests"]) < tests:
        raise BackendError("`testgen vet` left out some witnesses or tests, so its time would mislead.")
    return finished
