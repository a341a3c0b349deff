"""A task, and the examples that its description gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Comparison = Literal["equal", "close", "unordered", "truth"]


@dataclass(frozen=True)
class Task:
    """A description, a workspace and the path where the solution will be."""

    name: str
    """A short lower-case Python identifier, used in file names."""
    description: str
    workspace: Path
    solution: str = "solution.py"
    """A POSIX path relative to the workspace."""


@dataclass(frozen=True)
class CallExample:
    """`call` is a canonical literal call; `result` a canonical literal or `raises ValueError`."""

    call: str
    result: str
    quote: str
    comparison: Comparison = "equal"
    tolerance: float | None = None
    """For `close`: the absolute error that the description allows. None means float noise only."""


@dataclass(frozen=True)
class CodeExample:
    """Statements with asserts, such as a doctest that drives a class. Free names are the solution's."""

    code: str
    quote: str


@dataclass(frozen=True)
class CommandExample:
    """A shell transcript that runs the solution. `args` are the words after the program."""

    args: tuple[str, ...]
    stdout: str
    quote: str
    stdin: str = ""


@dataclass(frozen=True)
class FileExample:
    """Lines that the description shows for a file which the task produces."""

    path: str
    lines: tuple[str, ...]
    quote: str


Example = CallExample | CodeExample | CommandExample | FileExample


@dataclass(frozen=True)
class Description:
    """A task's text, and a short lower-case identifier for it."""

    name: str
    text: str
    file: Path | None = field(default=None, compare=False)
    """Where it was read, unless that was a stream."""
    is_named: bool = False
    """The user gave the name itself."""


@dataclass(frozen=True)
class Function:
    """A function or class that the description asks for."""

    name: str
    parameters: tuple[str, ...]
    """Names in order. Empty as well when only examples show the function."""
    signature: str
    """Such as `median(values: list[float]) -> float`, or `median(...)` when only examples show it."""
    is_class: bool = False
