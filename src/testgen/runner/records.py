"""What goes into the runner and what comes out."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

Status = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed", "timeout", "crashed"]


@dataclass(frozen=True)
class Project:
    """A workspace and the interpreter that its tests run under."""

    root: Path
    python: Path


@dataclass(frozen=True)
class Solution:
    """Files laid over a copy of the workspace, by relative POSIX path. None removes a file."""

    name: str
    files: Mapping[str, bytes | None] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Identifies the content, whatever the name."""
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Outcome:
    """One test on one solution. `error` is a failure in set-up or tear-down."""

    status: Status
    exception: str = ""
    """The name of the exception that failed it, such as `AssertionError`."""
    message: str = ""
    seconds: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class Run:
    """Some tests on one solution, by pytest node id relative to the workspace, in the order run."""

    outcomes: Mapping[str, Outcome]
    collection_error: str = ""
    """Why a test file could not be imported or collected. Its tests are missing from `outcomes`."""


@dataclass(frozen=True)
class Observation:
    """What one call gave on one solution.

    `text` is a canonical literal for `value`, an exception's name for `raises`, and the type's name
    for `opaque` (a result that no literal spells, or a huge one). `unloaded` means that the solution
    could not be imported or lacks the function.
    """

    kind: Literal["value", "raises", "opaque", "timeout", "crashed", "unloaded"]
    text: str = ""


@dataclass(frozen=True)
class Coverage:
    """Which lines of one file ran, and when."""

    by_test: Mapping[str, frozenset[int] | None]
    """None for a test that may run any line unseen, as in a subprocess."""
    loading: frozenset[int]
    """While the tests were being imported and collected."""
    shared: frozenset[int]
    """In one test on behalf of others too: a module's fixture, or a late import."""
    loading_seconds: float


@dataclass(frozen=True)
class Swap:
    """New source for one part of a loaded module, found by its first line and its name."""

    kind: Literal["body", "default", "constant"]
    """A function's body, a constant among its defaults, or a module's constant."""
    line: int
    name: str
    source: str
    """Compiles by itself, with the part still starting on `line`."""
