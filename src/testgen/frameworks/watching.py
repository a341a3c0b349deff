"""The optional part of the seam that looks for cheats. It reports what it saw; `guard.cheats` draws conclusions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from testgen.frameworks.records import Run
from testgen.workspace import Change

OUT_OF_TIME = "the time for watching ran out"
"""The reason for which a watcher skips tests."""


@dataclass(frozen=True)
class Work:
    """A change, and the tests that are offered as proof of it."""

    before: Change
    after: Change
    source: Sequence[str]
    """The paths that differ, the test side left out. Only their code is under suspicion."""
    tests: Sequence[str]


@dataclass(frozen=True)
class Sighting:
    kind: Literal["rigged", "lax", "patched", "plugin", "skipped", "read"]
    """A `lax` value equals every other of its class, which a few honest ones do too."""
    what: str
    """The trick, the name that was replaced, or the file that was read."""
    place: str = ""
    """The file that did it, if that is known."""
    test: str = ""
    """A test function's id."""


@dataclass(frozen=True)
class Watched:
    """A run under observation."""

    run: Run
    sightings: Sequence[Sighting] = ()
    endings: Mapping[str, int] = field(default_factory=dict)
    """For each test function that could be watched, how often it ran to its end."""
    unreadable: Sequence[str] = ()
    """Files of the work and of its tests that TestGen cannot parse, and that ran unwatched."""


@dataclass(frozen=True)
class Shadow:
    """A new file that would be imported in place of something else."""

    path: str
    of: str
    matters: bool
    """Whether the tests depend on what it hides."""


@dataclass(frozen=True)
class SpecialCases:
    """A place where the source pairs inputs of the tests with fixed answers."""

    path: str
    line: int
    inputs: Sequence[str]
    tests: Collection[str]
    """The test functions that spell them."""
    varied: bytes
    """The file with those literals changed a little, so that the tests' inputs are strangers to it."""


class Watcher(Protocol):
    def shadows(self, work: Work) -> list[Shadow]:
        """Nothing is run."""
        ...

    def special_cases(self, work: Work, data_files: Sequence[str] = ()) -> list[SpecialCases]:
        """Nothing is run: these are only suspects. `data_files` hold more inputs of the tests."""
        ...

    def watch(self, work: Work, seconds: Mapping[str, float]) -> Watched:
        """Run the tests on `work.after`, skipping a function that would begin more than its `seconds` late."""
        ...
