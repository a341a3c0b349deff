"""What one start of a test program is asked for, and what it reports."""

import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testgen.frameworks.programs.copy import MAX_OUTPUT_BYTES
from testgen.frameworks.records import Outcome, function_of
from testgen.workspace import Change

_MAX_MESSAGE_CHARS, _LAST_CHARS = 4000, 1200


@dataclass(frozen=True)
class Launch:
    """Paths and ids are the workspace's. A program may run more than it is asked for."""

    change: Change
    files: Sequence[str]
    """With none, whatever the project's own command runs."""
    tests: Sequence[str] | None
    """Ids without their cases."""
    seconds: float
    unfiltered: bool = False
    moment: int = 0
    is_mutant: bool = False
    """The first failure is enough, and no linter need pass."""
    is_retry: bool = False
    """Nothing but these tests may run, or every fault of the build is wanted."""
    quiet_seconds: float = 0.0
    """Other than 0, how long the program may be silent while no test runs."""
    deadline: float = math.inf
    """By `time.monotonic`."""


@dataclass(frozen=True)
class Fault:
    """A place that does not compile."""

    path: str
    offset: int
    message: str


@dataclass
class Report:
    results: list[tuple[str, Outcome]] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """Why a file did not build or load."""
    faults: list[Fault] = field(default_factory=list)
    cut_short: dict[str, Outcome] = field(default_factory=dict)
    """The files whose process hung or died before all their tests had run, and how."""

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """Tests may share a name, and a pass must not hide its namesake's failure."""
        seen, named = Counter[str](), {}
        for test, outcome in self.results:
            seen[test] += 1
            again = f"{test}[{seen[test]}]" if test == function_of(test) else f"{test[:-1]} {seen[test]}]"
            named[again if seen[test] > 1 else test] = outcome
        return named


@dataclass(frozen=True)
class Signs:
    """How a program's output shows that tests are under way."""

    file: str
    begins: bytes
    ends: bytes
    steps: bytes
    """Any other sign of progress."""
    quiet_seconds: float = 600.0
    """While no test runs, as when a large crate compiles."""


class Watchdog:
    """Says when a test has had its time. The clock restarts with each test, so a long run is no hang."""

    def __init__(self, scratch: Path, signs: Signs, launch: Launch) -> None:
        self._file, self._signs, self._launch = scratch / signs.file, signs, launch
        self._read = self._running = 0
        self._since = time.monotonic()

    def __call__(self) -> bool:
        if time.monotonic() > self._launch.deadline:
            return True
        if self._file.is_file() and not self._file.is_symlink():
            with self._file.open("rb") as file:
                file.seek(self._read)
                new = file.read(MAX_OUTPUT_BYTES)
            if self._read + len(new) >= MAX_OUTPUT_BYTES:
                return True
            self._take(new[: new.rfind(b"\n") + 1])
        quiet = self._launch.quiet_seconds or self._signs.quiet_seconds
        return time.monotonic() - self._since > (self._launch.seconds if self._running > 0 else quiet)

    def _take(self, lines: bytes) -> None:
        signs = self._signs
        begun, ended, steps = (
            len(re.findall(sign, lines, re.M)) for sign in (signs.begins, signs.ends, signs.steps)
        )
        self._read, self._running = self._read + len(lines), max(0, self._running + begun - ended)
        if begun or ended or steps:
            self._since = time.monotonic()


def ending(*, timed_out: bool, said: str = "") -> Outcome:
    """For a test that did not come to its end."""
    if timed_out:
        return Outcome("timeout", message="it ran out of time")
    return Outcome(
        "crashed", message=f"the process ended before the test did{f': {last_words(said)}' * bool(said)}"
    )


def message(text: str) -> str:
    return text.strip()[:_MAX_MESSAGE_CHARS]


def last_words(output: str) -> str:
    return " ".join(output.split())[-_LAST_CHARS:] or "nothing"
