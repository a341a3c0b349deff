"""A throwaway workspace for one task of a set, with a runner on it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testgen.frameworks.pytest.framework import Pytest
from testgen.frameworks.python.runner import Runner
from testgen.frameworks.records import FAILURES, Run
from testgen.sandbox import open_sandbox
from testgen.support.scratch import Scratch
from testgen.support.text import encoded
from testgen.tasks.layout import default_suite
from testgen.tasks.records import Task
from testgen.tasks.sets.records import TaskEntry
from testgen.workspace import Change, Project


@dataclass(frozen=True)
class Lab:
    """The workspace holds what the task starts with, and nothing of its answer key."""

    task: Task
    suite: str
    """Where a suite for the task goes."""
    runner: Runner

    @cached_property
    def framework(self) -> Pytest:
        """The same runner, behind the seam."""
        runner = self.runner
        framework = Pytest(runner.project, runner._sandbox, runner.test_timeout, runner.listener)
        framework.runner = runner
        return framework

    def solution(self, source: str, name: str = "solution") -> Change:
        return Change(name, {self.task.solution: encoded(source)})


class _ThrowawayRunner(Runner):
    @cached_property
    def fingerprint(self) -> str:
        """The workspace is new each time, so remembered executions are filed under their task instead."""
        return sys.version


@contextmanager
def open_lab(
    entry: TaskEntry,
    *,
    sandbox: str = "auto",
    test_timeout: float = 5.0,
    python: str | None = None,
    workers: int | None = None,
) -> Iterator[Lab]:
    with Scratch() as workspace:
        if entry.workspace or entry.files:
            from testgen.generation.starting_files import lay_out  # heavy, and most tasks start with no files

            lay_out(entry, workspace)
        task = Task(entry.name, entry.description, workspace, entry.solution)
        project = Project(workspace, Path(python or sys.executable))
        with _ThrowawayRunner(
            project, open_sandbox(sandbox), test_timeout=test_timeout, workers=workers
        ) as runner:
            yield Lab(task, default_suite(workspace, entry.name), runner)


def rejects(run: Run) -> bool:
    return bool(run.collection_error) or any(o.status in FAILURES for o in run.outcomes.values())
