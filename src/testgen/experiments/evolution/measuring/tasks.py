"""The tasks of a search, split three ways so that no task both suggests a change and judges it.

The meta-reasoner studies a fifth of them, contests are played on three fifths, and the rest are held out
for scoring the result. A task's side depends on its id alone, so it keeps it in any subset or order.
A search on recordings has no meta-reasoner, so it holds that fifth out too.
"""

import hashlib
import json
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from testgen import __version__
from testgen.experiments.evolution.plan import SearchPlan
from testgen.store import GLOBAL
from testgen.store.fitness import FITNESS_VERSION
from testgen.support.errors import InputError
from testgen.tasks.kinds import TASK_TYPES, task_type
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.reader import pick_task, read_task_set, suite_entry
from testgen.tasks.sets.records import TaskEntry

if TYPE_CHECKING:  # it brings all of vetting with it, and `config` imports this file
    from testgen.experiments.evolution.replaying.recordings import RecordedTask

SET_PREFIX = f"fitness{FITNESS_VERSION}-"
"""Begins a pool's name, so that a contest never goes on under another definition of fitness."""
Side = Literal["study", "contest", "holdout"]
_SIDES: tuple[Side, ...] = ("contest", "study", "contest", "holdout", "contest")


def digest(*parts: object) -> int:
    """A number that stands for the parts, and fits a provider's seed."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:4]) >> 1


def side_of(task: TaskEntry) -> Side:
    return _SIDES[digest(task.id) % len(_SIDES)]


def type_of(task: TaskEntry) -> str:
    """The set's category where that is a task type, and otherwise what the description suggests."""
    category = (task.category or "").lower()
    return category if category in TASK_TYPES else task_type(task.description)


def scope_of(name: str | None) -> str:
    """The task type that `--task-type` names or, without it, the global one."""
    if name is None or name == GLOBAL:
        return GLOBAL
    if name.strip().lower() not in TASK_TYPES:
        raise InputError(f"--task-type {name}: no such type. Choose from {', '.join(TASK_TYPES)}.")
    return name.strip().lower()


class TaskPool:
    def __init__(self, plan: SearchPlan) -> None:
        self.scope = scope_of(plan.task_type)
        self.recorded: dict[str, RecordedTask] = {}
        if plan.recorded:
            from testgen.experiments.evolution.replaying.recordings import read_recorded

            found = read_recorded(Path(plan.recorded), None if self.scope == GLOBAL else self.scope)
            self.recorded = {each.entry.id: each for each in found}
            self.everything, self.scope = [each.entry for each in found], type_of(found[0].entry)
        else:
            self.everything = read_task_set(plan.suite) if plan.suite else builtin_tasks()
        content: object = sorted((task.id, task.description) for task in self.everything)
        if (
            self.recorded
        ):  # other recordings of the same tasks, or a later release's rules, deserve new contests
            content = (sorted(each.digest for each in self.recorded.values()), __version__)
        self.name = f"{SET_PREFIX}{digest(content):08x}"
        chosen = [pick_task(self.everything, plan.task)] if plan.task else self.everything
        self.types = {task.id: type_of(task) for task in chosen}
        self.tasks = {task.id: task for task in chosen if self.scope in (GLOBAL, self.types[task.id])}
        if not self.tasks:
            kinds = ", ".join(sorted(set(self.types.values())))
            raise InputError(f"--task-type {self.scope}: no task has this type. Choose from {kinds}.")

    @property
    def has_references(self) -> bool:
        return any(task.key for task in self.tasks.values())

    def next_to_study(self, studied: Counter[str], unusable: Collection[str]) -> TaskEntry | None:
        """The study task with the fewest runs. A pool too small to have one gives up another."""
        usable = [task for task in self.tasks.values() if task.id not in unusable]
        usable.sort(key=lambda task: (studied[task.id], digest(task.id, "study")))
        if not self.has_references:
            return next(iter(usable), None)
        own = [task for task in usable if side_of(task) == "study" or task.id in studied]
        return next(iter(own or usable), None)

    def unseen(self, side: Side, studied: Collection[str], scope: str = GLOBAL) -> list[TaskEntry]:
        """The tasks of one side that have a reference and that the meta-reasoner has never been shown."""
        sides = (side, "study") if side == "holdout" and self.recorded else (side,)
        return [
            task
            for task in self.tasks.values()
            if task.key and side_of(task) in sides and task.id not in studied
            if scope in (GLOBAL, self.types[task.id])
        ]


def shuffled(tasks: Sequence[TaskEntry]) -> list[str]:
    """Ids in an order that is arbitrary, and the same every time."""
    return sorted((task.id for task in tasks), key=lambda id: digest(id, "contest"))


def builtin_tasks() -> list[TaskEntry]:
    return [
        _entry(task, file)
        for file in sorted(Path(__file__).parent.glob("builtin/*.toml"))
        for task in tomllib.loads(file.read_text("utf-8"))["tasks"]
    ]


def _entry(task: dict[str, Any], file: Path) -> TaskEntry:
    wrong = [task["reference"].replace(old, new) for old, new in task["bugs"]]
    files = {"solution.py": wrong[0]} if file.stem == "debugging" else {}
    entry_point = task["reference"].removeprefix("def ").partition("(")[0]
    derived = {"category": file.stem, "entry_point": entry_point, "wrong_solutions": wrong, "files": files}
    return suite_entry(Fields(task | derived, file.name), file.parent)
