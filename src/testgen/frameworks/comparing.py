"""The optional ability to compare what two versions of the source do, in terms of no one language."""

from collections.abc import Collection, Sequence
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
    unreached: list[ChangedFunction] = field(default_factory=list)
    unrun_lines: dict[ChangedFunction, list[int]] = field(default_factory=dict)
    """Changed lines that no probe ran."""
    not_compared: list[str] = field(default_factory=list)
    """Sentences for the reader, about changes that no probe could judge."""
    boundaries: Sequence[object] = ()
    """The constants of the changed code, in both versions."""
    may_probe: bool = True
    out_of_time: bool = False

    def note_reached(
        self, functions: Collection[ChangedFunction], lines: Collection[tuple[str, int]]
    ) -> None:
        self.unreached = [each for each in self.unreached if each not in functions]
        for each, unrun in self.unrun_lines.items():
            unrun[:] = [line for line in unrun if (each.path, line) not in lines]


class Comparer(Protocol):
    def compare(self, versions: Versions, seconds: float) -> Comparison:
        """Call the changed functions, in both versions, on many inputs."""
        ...
