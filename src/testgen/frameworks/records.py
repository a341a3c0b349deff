"""What goes through the seam. A test's id is `file::name[case]`, as pytest prints it, in every framework."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Status = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed", "timeout", "crashed"]
FAILURES: tuple[Status, ...] = ("failed", "error", "timeout", "crashed")
WHOLE_RUN = "."
"""Stands for a file, where a fault is that of no one file."""
NOT_BUILT = "BuildError"
"""The exception of a test that does not compile. TestGen runs the others without it; the project cannot."""
ANY_TEST = "*"
"""In a lock, it stands for the tests of a file that could neither be run nor read."""
HELPERS = "(helpers)"
"""Stands for a test where what does not compile is no part of any."""
_SUFFIXES = (".py", ".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".go", ".rs")
"""By these a path with a space in it is told from other words."""


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """The id without its case, which may hold a date or a random value."""
    path = file_of(test)
    start = (
        len(path) if "[" in path and path.rpartition(".")[2].isalpha() else 0
    )  # a folder may be called `[id]`
    return test[:start] + test[start:].partition("[")[0]


@dataclass(frozen=True)
class Selection:
    """Which tests to run, and how."""

    files: Sequence[str] = ()
    """With none, whatever the project's own command runs."""
    tests: Sequence[str] | None = None
    """Ids within those files, in the order to run them. An id without a case stands for all of its cases."""
    seconds: float | None = None
    """The limit for each test. Default: the setting `test_timeout`."""
    exact: bool = False
    """Run as the project's own command would: no shortcut is taken, and one slow test costs no other its time."""
    unfiltered: bool = False
    """Run every test in the files, whatever the project's settings or command would deselect by name or tag."""
    seed: int = 0
    """Other than 0, it varies whatever the language leaves to chance, such as the order of a set, and the `moment`."""
    outputs: Sequence[str] = ()
    """Files to bring back from the copy, as the run leaves them."""
    optional: Sequence[str] = ()
    """Files that share a `budget` of processor seconds. One stops once it has used more than is left."""
    budget: float = 0.0
    moment: int = 0
    """Other than 0, it moves the date and the time zone. It is quicker than a `seed`, which starts new workers."""
    run_seconds: float = math.inf
    """The limit for the whole run, builds included, of any framework but Python's."""


@dataclass(frozen=True)
class Outcome:
    """One test on one change. `error` is a failure in set-up or tear-down."""

    status: Status
    exception: str = ""
    """The name of the exception that failed it, such as `AssertionError`."""
    message: str = ""
    seconds: float = field(default=0.0, compare=False)

    @property
    def is_over_budget(self) -> bool:
        """It was not begun, as its file had used its share of the selection's budget."""
        return (self.status, self.exception) == ("skipped", "OverBudget")


@dataclass(frozen=True)
class Run:
    """Some tests on one change, by id, in the order run."""

    outcomes: Mapping[str, Outcome]
    """A file that skips itself as a whole stands here under its path."""
    collection_error: str = ""
    """Why some files did not build or load, as `file: cause` lines. Their tests are missing from `outcomes`."""
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    """Those of the selection's that the run wrote, even if it did not end well."""

    @property
    def passed(self) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome.status == "passed"]

    @property
    def unloaded(self) -> dict[str, str]:
        """Why each file did not load. A cause that names no file is the whole run's."""
        causes: dict[str, str] = {}
        path = WHOLE_RUN
        for line in self.collection_error.splitlines():
            head, colon, rest = line.partition(": ")
            is_path = " " not in head and ("/" in head or "." in head or head in ("tests", "test"))
            if colon and (is_path or head.endswith(_SUFFIXES)):
                path, causes[head] = head, rest
            else:
                causes[path] = f"{causes.get(path, '')} {line.strip()}".strip()
        return causes


def joined(*runs: Run) -> Run:
    outcomes = {test: outcome for run in runs for test, outcome in run.outcomes.items()}
    return replace(
        runs[0],
        outcomes=outcomes,
        collection_error="\n".join(filter(None, (run.collection_error for run in runs))),
    )
