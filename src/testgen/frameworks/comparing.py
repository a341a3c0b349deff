"""The optional ability to compare what two versions of the source do, in terms of no one language."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from testgen.workspace import Change

NOISE = 1e-9
"""Floats this near, relatively, are the same: the order of sums and products is a refactor's to change."""


@dataclass(frozen=True)
class Versions:
    """The old source and the new, under one test side."""

    old: Change
    new: Change
    paths: Sequence[str]
    """The files of source that differ."""
    tests: Sequence[str]
    """Files of tests whose inputs are worth varying, likeliest first."""


@dataclass(frozen=True)
class ChangedFunction:
    name: str
    path: str
    line: int
    lines: tuple[int, ...] = ()
    """Those of its body. A function that is gone has none."""
    edited: tuple[int, ...] = ()
    """Those on which a new or altered statement begins."""


@dataclass(frozen=True)
class Difference:
    """A probe on which the versions part, every time."""

    function: ChangedFunction
    probe: str
    """What was observed, as a person would write it."""
    old: str
    new: str
    test: str = ""
    """The test that it is a variation of, if it is one."""


@dataclass
class Comparison:
    changed: list[ChangedFunction] = field(default_factory=list)
    probes: int = 0
    """Those that gave a result to compare."""
    dropped: int = 0
    """Those that hung or crashed, or whose difference did not repeat."""
    differences: list[Difference] = field(default_factory=list)
    lines_run: set[tuple[str, int]] = field(default_factory=set)
    """Those of the new version, by path and number, that some probe ran."""
    not_compared: list[str] = field(default_factory=list)
    """Sentences for the reader, about changes that no probe could judge."""
    boundaries: Sequence[object] = ()
    """The constants of the changed code, in both versions."""
    may_probe: bool = True
    out_of_time: bool = False

    @property
    def unreached(self) -> list[ChangedFunction]:
        """Those of which no probe ran an edited line, or any line if statements were only taken out."""
        blamed = {difference.function for difference in self.differences}
        missed = (
            f for f in self.changed if not any((f.path, n) in self.lines_run for n in f.edited or f.lines)
        )
        return [function for function in missed if function not in blamed]

    def unrun_lines(self, function: ChangedFunction) -> list[int]:
        return [line for line in function.edited if (function.path, line) not in self.lines_run]


class Comparer(Protocol):
    def compare(self, versions: Versions, seconds: float) -> Comparison:
        """Call the changed functions, in both versions, on many inputs."""
        ...
