"""What the runner gives besides the outcomes of tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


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
