"""One task of a task set, with its answers kept apart from what a model may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, repr=False)
class AnswerKey:
    """What scores a suite. It never reaches a prompt, a witness or an agent, and has no telling repr."""

    reference: str
    """The whole source of a correct solution."""
    hidden_tests: str = ""
    """Source to run after a solution's, in the same namespace. It raises if the solution is wrong."""
    wrong_solutions: tuple[str, ...] = ()
    inputs: tuple[tuple[Any, ...], ...] = ()
    """Further arguments for the entry point, on which the reference gives the right result."""
    tolerance: float = 0.0
    """The absolute error allowed in results for `inputs`."""
    correct_solutions: tuple[str, ...] = ()
    """Others than the reference, which a suite must accept too."""


@dataclass(frozen=True)
class TaskEntry:
    """One task of a task set."""

    id: str
    name: str
    """A short lower-case identifier, as for `Task`."""
    description: str
    difficulty: str | None = None
    category: str | None = None
    entry_point: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    """Text of the files that the workspace starts with, by relative path."""
    workspace: Path | None = None
    """A folder whose content the workspace starts with. Copy it; do not work in it."""
    solution: str = "solution.py"
    title: str = ""
    tags: tuple[str, ...] = ()
    timeout_seconds: float | None = None
    verification: Any = field(default=None, repr=False)
    """A suite file's `verification`, as written. Like `key`, it is not for prompts."""
    folder: Path | None = None
    """The Harbor or Terminal-Bench task that this is, for `read_harbor_task`."""
    key: AnswerKey | None = field(default=None, repr=False)
