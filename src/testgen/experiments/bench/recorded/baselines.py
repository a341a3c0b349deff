"""Suites made of a draft's tests without vetting: all of them, or those that CodeT's rule keeps."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from testgen.experiments.bench.lab import Lab
from testgen.experiments.bench.memory import Memory, digest

_ASSERT_SECONDS = 0.1  # CodeT's own limit


@dataclass(frozen=True)
class Matrix:
    """Which of a draft's `count` tests each solution passes."""

    lab: Lab
    memory: Memory
    draft: str
    count: int

    def passed(self, sources: Sequence[str]) -> dict[str, frozenset[int]]:
        keys = {source: digest("matrix", self.draft, source, _ASSERT_SECONDS) for source in sources}
        missing = [source for source, key in keys.items() if self.memory.get(key) is None]
        # Observing gives up on a looping solution far sooner than running tests does.
        calls = [f"test_{number}()" for number in range(self.count)]
        solutions = [*map(self.lab.solution, missing)]
        rows = self.lab.runner.observe(calls, solutions, preamble=self.draft, timeout=_ASSERT_SECONDS)
        for source, row in zip(missing, rows, strict=True):
            self.memory.put(keys[source], [number for number, seen in enumerate(row) if seen.kind == "value"])
        return {source: frozenset(self.memory.get(key)) for source, key in keys.items()}


def codet_tests(passed: Iterable[frozenset[int]]) -> frozenset[int]:
    """Group solutions by the tests that they pass, and keep the tests of the group that scores best."""
    groups = Counter(passed)
    return max(groups, key=lambda tests: len(tests) * math.sqrt(groups[tests]), default=frozenset())
