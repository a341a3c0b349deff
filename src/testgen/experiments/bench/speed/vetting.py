"""`vet` beside one pytest process per witness, and at ten times the size, on a seeded task of two small functions."""

import itertools
import json
import random
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testgen.experiments.bench.speed.timing import TimedRun, run_timed
from testgen.support.errors import BackendError
from testgen.support.files import write_atomic
from testgen.support.scratch import Scratch

TESTGEN = (sys.executable, "-m", "testgen")

TASK = """\
Write two functions in `solution.py`.

`median(values)` returns the middle of a list of numbers, or the mean of the two middle ones.
`runs(text)` returns each run of equal characters with its length.

>>> median([3, 1, 2])
2
>>> runs("aab")
[('a', 2), ('b', 1)]
"""
_SOLUTION = """\
def median(values):
    {name} = sorted(values)
    middle = len({name}) // 2
    if len({name}) % 2 == 1:
        return {name}[middle]
    return ({name}[middle - 1] + {name}[middle]) / 2


def runs(text):
    found = []
    start = 0
    for index in range(1, len(text) + 1):
        if index == len(text) or text[index] != text[start]:
            found.append((text[start], index - start))
            start = index
    return found
"""
_BUGS = ((") / 2", ") // 2"), ("sorted(values)", "sorted(set(values))"), ("!= text[start]", "> text[start]"))
_BUGGY_ONE_IN = 5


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
    with Scratch() as scratch:
        write_vetting_task(scratch, witnesses, tests)
        folders = sorted(Path(scratch, "witnesses").iterdir())
        for folder in folders:
            shutil.copy(Path(scratch, "draft.py"), folder)
        argv = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "draft.py"]
        started = time.perf_counter()
        with ThreadPoolExecutor(at_once) as threads:
            list(threads.map(lambda folder: run_timed(argv, folder, {}, codes=(0, 1)), folders))
        return time.perf_counter() - started


def _vet(witnesses: int, tests: int, sandbox: str, *, memory: bool = False) -> TimedRun:
    with Scratch() as scratch:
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


def write_vetting_task(folder: Path, witnesses: int, tests: int) -> None:
    """No two witnesses are the same program, so that none is spared its run."""
    write_atomic(folder / "task.md", TASK)
    write_atomic(folder / "draft.py", _tests(tests))
    for number in range(witnesses):
        source = _SOLUTION.format(name=f"ordered_{number}")
        if number % _BUGGY_ONE_IN == _BUGGY_ONE_IN - 1:
            source = source.replace(*_BUGS[number % len(_BUGS)])
        write_atomic(folder / "witnesses" / f"witness_{number}" / "solution.py", source)


def write_module(folder: Path, tests: int) -> None:
    write_atomic(folder / "solution.py", _SOLUTION.format(name="ordered"))
    write_atomic(folder / "tests" / "test_solution.py", _tests(tests))
    write_atomic(folder / "pytest.ini", "[pytest]\npythonpath = .\n")


def _tests(count: int) -> str:
    checks = itertools.islice(_checks(), count)
    tests = (f"def test_{number}():\n    assert {check}\n" for number, check in enumerate(checks))
    return "\n\n".join(["from solution import median, runs\n", *tests])


def _checks() -> Iterator[str]:
    chance, seen = random.Random(0), set[str]()
    while True:
        values = [chance.randint(-9, 30) for _ in range(chance.randint(1, 6))]
        text = "".join(chance.choices("abc", k=chance.randint(1, 10)))
        lengths = [(character, len([*run])) for character, run in itertools.groupby(text)]
        for check in (f"median({values}) == {statistics.median(values)}", f"runs({text!r}) == {lengths}"):
            if check not in seen:
                seen.add(check)
                yield check
