"""The tasks that trials run, and what each asks of its environment."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testgen.experiments.bench.slices import Slice
from testgen.experiments.trials.setup import Setup, read_setup
from testgen.support.errors import InputError
from testgen.tasks.layout import inside
from testgen.tasks.sets.harbor import HarborTask, read_harbor_task
from testgen.tasks.sets.reader import read_task_set
from testgen.tasks.sets.records import TaskEntry

DEFAULT_SECONDS = 600.0
_DEFAULT_MEMORY_MB = 2048


@dataclass(frozen=True)
class TrialTask:
    """A Harbor or Terminal-Bench task or, with no `folder`, a task of a set that has an answer key."""

    entry: TaskEntry
    source: Path
    """The folder or file that it came from."""
    folder: HarborTask | None = None

    @cached_property
    def setup(self) -> Setup:
        """Read on use, so that one task's refusal does not end the other trials."""
        return read_setup(self.folder) if self.folder else Setup()

    @property
    def memory_mb(self) -> int:
        return (self.folder and self.folder.memory_mb) or _DEFAULT_MEMORY_MB

    @property
    def build_seconds(self) -> float:
        return (self.folder and self.folder.build_timeout_seconds) or DEFAULT_SECONDS


def load_tasks(path: Path, chosen: Slice) -> list[TrialTask]:
    """The chosen tasks of a task's folder, a folder of those, or a task set's file."""
    if not path.exists():
        raise InputError(f"{path}: no such task or folder. Check the path.")
    return [_trial_task(entry, path.resolve()) for entry in chosen.of(read_task_set(path))]


def check_runnable(task: TrialTask) -> None:
    """Refuse, before anything is built, what no environment here can honour."""
    if not (harbor := task.folder):
        if not (task.entry.key and (task.entry.key.hidden_tests.strip() or task.entry.key.inputs)):
            raise InputError(f"{task.source}: task {task.entry.id} has no hidden tests. Give it some.")
        return
    parts = (harbor.dockerfile, harbor.solution_script, harbor.test_script, harbor.tests, harbor.environment)
    for part in (*parts, harbor.folder / "instruction.md", harbor.folder / "task.yaml"):
        if part and part != harbor.folder and inside(harbor.folder, part) is None:
            raise InputError(f"{part}: a link that leads out of the task. Put the real file there.")
    if task.setup.workdir == "/":
        raise InputError(f"{harbor.folder}: its working folder is the root. Set another.")
    if not harbor.test_script and not (harbor.format == "terminal-bench-1" and harbor.tests.is_dir()):
        raise InputError(f"{harbor.folder}: it has no verifier. Add tests/test.sh.")


def _trial_task(entry: TaskEntry, source: Path) -> TrialTask:
    if not entry.folder:
        return TrialTask(entry, source)
    harbor = read_harbor_task(entry.folder)
    return TrialTask(entry, harbor.folder, harbor)
