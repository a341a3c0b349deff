"""What TestGen needs of a test framework. `tests/frameworks/test_conformance.py` holds each one to it."""

from collections.abc import Collection, Sequence
from typing import Protocol

from testgen.frameworks.comparing import Comparer
from testgen.frameworks.mutating import Mutator
from testgen.frameworks.records import Run, Selection
from testgen.frameworks.watching import Watcher
from testgen.sandbox import Sandbox
from testgen.support.events import Listener
from testgen.workspace import Change, Project


class Framework(Protocol):
    """A project's tests, run in copies of the workspace in the sandbox.

    A failing, hanging or crashing test is data. A framework that cannot work raises, and never gives a result.
    """

    name: str
    suffixes: tuple[str, ...]
    """Of the files of code that its tests can load."""
    lacks: tuple[str, ...]
    """The optional abilities that it does not have: "mutants", "cheat checks", "probes", "held-back cases", "a watch on
    comparisons", "fast path", and "listing" of tests without a run."""
    project: Project
    listener: Listener
    test_timeout: float

    @property
    def left_out(self) -> Sequence[str]:
        """The parts of the project's test command that it does not run, such as a linter."""
        ...

    @property
    def fingerprint(self) -> str:
        """Changes with anything, other than the change under test, that results depend on."""
        ...

    @property
    def mutator(self) -> Mutator | None:
        """Optional: how to make mutants of the source."""
        ...

    @property
    def watcher(self) -> Watcher | None:
        """Optional: how to look for cheats."""
        ...

    @property
    def comparer(self) -> Comparer | None:
        """Optional, with "probes": how to compare two versions of the source."""
        ...

    def read(self, change: Change, path: str) -> bytes | None:
        """A file as tests see it under a change, or None if there is none."""
        ...

    def test_files(self, also: Sequence[str] = ()) -> list[str]:
        """The files of the workspace, and of `also`, that the project's own command would run. Nothing is started."""
        ...

    def bearing_on(self, before: Change, after: Change) -> list[str]:
        """The test files that the difference is likeliest to break: all of them, in a small project."""
        ...

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        """The test functions in a file, by id, each with a digest that formatting does not move. Nothing is run."""
        ...

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        """One run for each change."""
        ...

    def close(self) -> None: ...


class FrameworkClass(Protocol):
    """What `choose.py` lists."""

    name: str
    suffixes: tuple[str, ...]
    lacks: tuple[str, ...]

    def detect(self, project: Project) -> bool:
        """Whether the project's files, or its test command, point to this framework. Nothing is run."""
        ...

    def __call__(
        self,
        project: Project,
        sandbox: Sandbox,
        test_timeout: float,
        listener: Listener,
        leave_out: Collection[str],
    ) -> Framework: ...
