"""Many trials side by side, each in a folder that a later run with the same recipe finds again."""

import hashlib
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import FileLock, Timeout

from testgen.agents.shell import ShellAgent
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import Stopped
from testgen.experiments.trials.result import RESULT, TrialResult
from testgen.experiments.trials.setup import Setup
from testgen.experiments.trials.tasks import TrialTask
from testgen.experiments.trials.trial import TrialPlan, run_trial
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.models.concurrency import gather
from testgen.store import Store
from testgen.support.errors import InputError
from testgen.support.events import Listener, Notice, Progress, Stage
from testgen.tasks.stored import read_record, write_record

_RECIPE = "recipe.json"
_MADE_BY_A_TRIAL = (RESULT, "instruction.md", "overlap.json", "app", "logs")


@dataclass(frozen=True)
class FinishedTrial:
    result: TrialResult
    folder: Path
    resumed: bool = False
    """It was found finished, and not run again."""


@dataclass(frozen=True)
class Batch:
    plan: TrialPlan
    out: Path
    store: Store
    listener: Listener
    jobs: int = 1
    force: bool = False
    """Run finished trials again."""

    def run(self, tasks: Sequence[TrialTask]) -> list[FinishedTrial]:
        """In the order of the tasks. On Ctrl-C it returns only when every trial has cleaned up."""
        self.listener(Stage(f"Running {self.plan.agent.name}"))
        stop = threading.Event()
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                # Under `gather`, an interrupt also abandons the model calls in flight.
                return gather([lambda: self._run_all(tasks, pool, stop)])[0]
            finally:
                stop.set()

    def _run_all(
        self, tasks: Sequence[TrialTask], pool: ThreadPoolExecutor, stop: threading.Event
    ) -> list[FinishedTrial]:
        futures = [pool.submit(copy_context().run, self._run_one, task, stop) for task in tasks]
        self.listener(Progress("Trials", 0, len(tasks)))
        for done, future in enumerate(as_completed(futures), 1):
            outcome = future.result()
            self.listener(Progress("Trials", done, len(tasks)))
            if len(tasks) > 1 and not outcome.resumed:
                self.listener(
                    Notice(f"[{done}/{len(tasks)}] {outcome.result.task_id}: {outcome.result.headline}")
                )
        return [future.result() for future in futures]

    def _run_one(self, task: TrialTask, stop: threading.Event) -> FinishedTrial:
        if stop.is_set():
            raise Stopped
        with claim_folder(self.out, task, self.plan) as folder:
            if not self.force and (result := finished_result(folder)):
                return FinishedTrial(result, folder, resumed=True)
            clear(folder)
            result = run_trial(task, self.plan, folder, stop.is_set)
            if stop.is_set():  # what broke was only the interruption
                raise Stopped
            self.store.trials.save(result.row(folder))
            result.write(folder / RESULT)
            return FinishedTrial(result, folder)


def summarise(outcomes: Sequence[FinishedTrial]) -> dict[str, Any]:
    """One trial's result as it is or, for several, their mean reward and the totals of their validations.

    The exit code is that of the worst error, else 1 if own tests kept a verifier from running, else 0.
    """
    results = [outcome.result for outcome in outcomes]
    trials: list[dict[str, Any]] = [
        each.result.to_json() | {"folder": str(each.folder), "resumed": each.resumed} for each in outcomes
    ]
    exit_code = max(result.exit_code or int(not result.verified) for result in results)
    if len(trials) == 1:
        return trials[0] | {"exit_code": exit_code, "trials": trials}
    rewards = [result.reward for result in results if result.reward is not None]
    errors = [f"{result.task_id}: {result.error}" for result in results if result.error]
    return {
        "reward": fmean(rewards) if rewards else None,
        "validation": {name: sum(t["validation"][name] for t in trials) for name in trials[0]["validation"]},
        "verified": len(rewards),
        "errors": len(errors),
        "error": errors[0] if errors else None,
        "resumed": sum(outcome.resumed for outcome in outcomes),
        "exit_code": exit_code,
        "trials": trials,
    }


@contextmanager
def claim_folder(out: Path, task: TrialTask, plan: TrialPlan) -> Iterator[Path]:
    """A folder that holds something else is never reused: the trial gets a numbered one beside it."""
    recipe = _recipe(task, plan)
    task_id = re.sub(r"[^\w.-]+", "-", task.entry.id).strip(".")[:60]
    name = f"{task_id}__{plan.agent.name}{'' if plan.protocol else '__no-protocol'}"
    candidates = (out / (f"{name}__{number}" if number > 1 else name) for number in count(1))
    folder = next(candidate for candidate in candidates if _takes(candidate, recipe))
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is at work here. Wait, or choose another --out.") from None
    with held:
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


def _recipe(task: TrialTask, plan: TrialPlan) -> dict[str, object]:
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
    } | ({} if _asks_for_nothing(task) else {"setup": "honoured"})


def _asks_for_nothing(task: TrialTask) -> bool:
    """The first release passed over some settings, so its reward for a task that has any must not be resumed."""
    try:
        return task.setup == Setup()
    except InputError:
        return False


def _task_digest(task: TrialTask) -> str:
    if not task.folder:
        # A trial has no use for the other correct solutions, and the first release's digests lack them.
        key = task.entry.key and {k: v for k, v in vars(task.entry.key).items() if k != "correct_solutions"}
        return _digest(ascii((task.entry.description, task.entry.files, key)).encode())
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
