"""A task, and the examples that its description gives."""

from dataclasses import dataclass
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
