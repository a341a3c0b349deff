"""A throwaway workspace for one task of a set, with a runner on it."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testgen.files import write_atomic
from testgen.runner import Project, Run, Runner, Solution
from testgen.sandbox import open_sandbox
from testgen.tasks import Task, TaskEntry
from testgen.tasks.layout import default_suite

REJECTING = ("failed", "error", "timeout", "crashed")


@dataclass(frozen=True)
class Lab:
    """The workspace holds what the task starts with, and nothing of its answer key."""

    task: Task
    suite: str
    """Where a suite for the task goes."""
    runner: Runner

    def solution(self, source: str, name: str = "solution") -> Solution:
        return Solution(name, {self.task.solution: encoded(source)})


class _ThrowawayRunner(Runner):
    @cached_property
    def fingerprint(self) -> str:
        """The workspace is new each time, so remembered executions are filed under their task instead."""
        return sys.version


@contextmanager
def open_lab(
    entry: TaskEntry, *, sandbox: str = "auto", test_timeout: float = 5.0, workers: int | None = None
) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="testgen-bench-") as scratch:
        workspace = Path(scratch).resolve()
        if entry.workspace:
            shutil.copytree(entry.workspace, workspace, dirs_exist_ok=True, symlinks=True)
        for name, text in entry.files.items():
            (workspace / name).unlink(missing_ok=True)  # a copied link must not be written through
            write_atomic(workspace / name, text)
        task = Task(entry.name, entry.description, workspace, entry.solution)
        project = Project(workspace, Path(sys.executable))
        with _ThrowawayRunner(
            project, open_sandbox(sandbox), test_timeout=test_timeout, workers=workers
        ) as runner:
            yield Lab(task, default_suite(workspace, entry.name), runner)


def encoded(source: str) -> bytes:
    return source.encode(errors="backslashreplace")


def rejects(run: Run) -> bool:
    return bool(run.collection_error) or any(o.status in REJECTING for o in run.outcomes.values())
