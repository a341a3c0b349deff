"""A seeded task of two small functions, with any number of distinct witnesses and tests."""

import itertools
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

from testgen.support.files import write_atomic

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
