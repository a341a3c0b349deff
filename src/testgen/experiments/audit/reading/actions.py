"""The few things an agent can do that bear on the protocol."""

from dataclasses import dataclass
from typing import Literal

from testgen.agent_cli.transcripts.events import Position


class Action:
    __slots__ = ()


class Described(Action):
    """It wrote assumptions of its own."""


class Expanded(Action):
    """The expander ran."""


@dataclass(frozen=True, slots=True)
class Wrote(Action):
    """A file was written. A path is absolute, or relative to the workspace."""

    path: str
    captured: bool = False
    """It holds a program's output, not text that the agent gave."""


@dataclass(frozen=True, slots=True)
class Removed(Action):
    path: str


@dataclass(frozen=True, slots=True)
class Named(Action):
    """A TestGen command said what a path is for."""

    path: str
    role: Literal["suite", "draft", "solution", "aside"]


@dataclass(frozen=True, slots=True)
class Looked(Action):
    """It went for a file that may be hidden from it."""

    path: str
    opened: bool


@dataclass(frozen=True, slots=True)
class Reviewed(Action):
    approved: bool | None
    """None when the transcript does not show the verdict."""
    fresh: bool
    submitted: bool | None = None
    """What `testgen review` was handed, when this is what it recorded and that can be seen."""
    recorded: bool = False


@dataclass(frozen=True, slots=True)
class Tested(Action):
    __test__ = False

    passed: bool | None
    """None when the output does not show the result."""
    summary: str
    targets: tuple[str, ...] = ()
    partial: bool = False
    verdict: bool = False
    """TestGen's own run."""
    findings: tuple[tuple[str, str], ...] = ()
    by_finish: bool = False


@dataclass(frozen=True, slots=True)
class Appealed(Action):
    upheld: bool


class TaskEnded(Action):
    """The task ended, so what follows may belong to another."""


@dataclass(frozen=True, slots=True)
class TaskStarted(Action):
    """`testgen start` ran."""

    depth: str = ""
    is_refactor: bool = False


@dataclass(frozen=True, slots=True)
class Deed:
    """An action, where it shows, and its rank in time."""

    order: tuple[int, ...]
    place: Position
    action: Action
