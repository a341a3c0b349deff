"""The tasks that trials run, and what each asks of its environment."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from testgen.experiments.bench.slices import Slice
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.layout import inside
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.harbor import DEFAULT_WORKDIR, HarborTask, read_harbor_task
from testgen.tasks.sets.reader import read_task_set
from testgen.tasks.sets.records import TaskEntry

DEFAULT_SECONDS = 600.0
_DEFAULT_MEMORY_MB = 2048
_COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml")
_FROM_HOST = re.compile(r"\$\{\w+(?::-([^}]*))?\}")


@dataclass(frozen=True)
class TrialTask:
    """A Harbor or Terminal-Bench task or, with no `folder`, a task of a set that has an answer key."""

    entry: TaskEntry
    source: Path
    """The folder or file that it came from."""
    folder: HarborTask | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    verifier_variables: Mapping[str, str] = field(default_factory=dict)
    offline: bool = False
    """Whether it forbids the network."""

    @property
    def workdir(self) -> str:
        return self.folder.workdir if self.folder else DEFAULT_WORKDIR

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
    if harbor.workdir == "/":
        raise InputError(f"{harbor.folder}: its working folder is the root. Set another with WORKDIR.")
    config = _config(harbor)
    if config.has("steps") or config.table("environment").number("gpus") or _services(harbor) > 1:
        raise InputError(
            f"{harbor.folder}: it needs several steps, several services or a GPU. Run it with `harbor run`."
        )
    if not harbor.test_script and not (harbor.format == "terminal-bench-1" and harbor.tests.is_dir()):
        raise InputError(f"{harbor.folder}: it has no verifier. Add tests/test.sh.")


def _trial_task(entry: TaskEntry, source: Path) -> TrialTask:
    if not entry.folder:
        return TrialTask(entry, source)
    harbor = read_harbor_task(entry.folder)
    config = _config(harbor)
    environment = config.table("environment")
    closed = environment.values.get("allow_internet") is False
    return TrialTask(
        entry,
        harbor.folder,
        harbor,
        variables=_variables(environment),
        verifier_variables=_variables(config.table("verifier")),
        offline=closed or (environment.text("network_mode") or "public") != "public",
    )


def _config(task: HarborTask) -> Fields:
    path = task.folder / "task.toml"
    return Fields(tomllib.loads(read_text(path)) if task.format == "harbor" and path.exists() else {}, path)


def _variables(section: Fields) -> dict[str, str]:
    """`${NAME}` asks for one of the user's variables. A task gets only the default that it gives."""
    table = section.table("env")
    return {name: _FROM_HOST.sub(r"\1", table.text(name) or "") for name in table.values}


def _services(task: HarborTask) -> int:
    import yaml

    for path in filter(os.path.isfile, (task.environment / name for name in _COMPOSE_FILES)):
        try:
            return len(Fields(yaml.safe_load(read_text(path)) or {}, path).table("services").values)
        except (yaml.YAMLError, ValueError, RecursionError):
            raise InputError(f"{path}: not valid YAML. Correct it.") from None
    return 1
