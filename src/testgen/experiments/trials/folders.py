"""Give each trial a folder that a later run with the same recipe finds again."""

import fcntl
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from testgen.agents.shell import ShellAgent
from testgen.experiments.trials.environments import tree
from testgen.experiments.trials.result import RESULT, TrialResult
from testgen.experiments.trials.tasks import TrialTask
from testgen.experiments.trials.trial import Plan
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.support.errors import InputError
from testgen.tasks.stored import read_record, write_record

_RECIPE = "recipe.json"
_MADE_BY_A_TRIAL = (RESULT, "instruction.md", "overlap.json", "app", "logs")


@contextmanager
def claim_folder(out: Path, task: TrialTask, plan: Plan) -> Iterator[Path]:
    """A folder that holds something else is never reused: the trial gets a numbered one beside it."""
    recipe = _recipe(task, plan)
    task_id = re.sub(r"[^\w.-]+", "-", task.entry.id).strip(".")[:60]
    name = f"{task_id}__{plan.agent.name}{'' if plan.protocol else '__no-protocol'}"
    candidates = (out / (f"{name}__{number}" if number > 1 else name) for number in count(1))
    folder = next(candidate for candidate in candidates if _takes(candidate, recipe))
    with (folder / _RECIPE).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{folder}: another run is at work here. Wait, or choose another --out."
            ) from None
        yield folder


def finished_result(folder: Path) -> TrialResult | None:
    """A trial that ended in an error is not finished: it says nothing about the agent."""
    result = TrialResult.read(folder) if (folder / RESULT).exists() else None
    return None if result is None or result.error else result


def clear(folder: Path) -> None:
    for name in _MADE_BY_A_TRIAL:
        remove(str(folder / name))


def _takes(folder: Path, recipe: dict[str, object]) -> bool:
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        return (folder / _RECIPE).is_file() and read_record(folder / _RECIPE).get("recipe") == recipe
    write_record(folder / _RECIPE, recipe=recipe)
    return True


def _recipe(task: TrialTask, plan: Plan) -> dict[str, object]:
    """All that makes one trial differ from another. A command may hold a key, so only its digest is kept."""
    agent, settings = plan.agent, plan.settings
    return {
        "task": task.entry.id,
        "task_digest": _task_digest(task),
        "agent": agent.name,
        "command_digest": _digest(agent.command.encode(errors="replace"))
        if isinstance(agent, ShellAgent)
        else None,
        "model": agent.model_name,
        "protocol": plan.protocol,
        "always_verify": plan.always_verify,
        "time_budget": settings.time_budget,
        "sandbox": settings.sandbox,
        "python": settings.python,
        "network": plan.network,
    }


def _task_digest(task: TrialTask) -> str:
    if not task.folder:
        key = task.entry.key
        return _digest(ascii((task.entry.description, task.entry.files, key and vars(key))).encode())
    digests = []
    for name, path in tree(task.folder.folder).items():
        if path.is_file() and not path.is_symlink() and not _is_a_trials(path, task.folder.folder):
            with path.open("rb") as file:
                digests.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    return _digest(ascii(sorted(digests)).encode())


def _is_a_trials(path: Path, task: Path) -> bool:
    """`testgen run .` keeps its trials inside the task."""
    return any((task / parent / _RECIPE).exists() for parent in path.relative_to(task).parents)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
