"""Many trials: side by side, with progress, and taking up where an interrupted run stopped."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from testgen.experiments.trials.environments import Stopped
from testgen.experiments.trials.folders import claim_folder, clear, finished_result
from testgen.experiments.trials.result import RESULT, TrialResult
from testgen.experiments.trials.tasks import TrialTask
from testgen.experiments.trials.trial import Plan, run_trial
from testgen.models.concurrency import gather
from testgen.store import Store
from testgen.support.events import Listener, Notice, Progress, Stage


@dataclass(frozen=True)
class Outcome:
    result: TrialResult
    folder: Path
    resumed: bool = False
    """It was found finished, and not run again."""


@dataclass(frozen=True)
class Batch:
    plan: Plan
    out: Path
    store: Store
    listener: Listener
    jobs: int = 1
    force: bool = False
    """Run finished trials again."""

    def run(self, tasks: Sequence[TrialTask]) -> list[Outcome]:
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
    ) -> list[Outcome]:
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

    def _run_one(self, task: TrialTask, stop: threading.Event) -> Outcome:
        if stop.is_set():
            raise Stopped
        with claim_folder(self.out, task, self.plan) as folder:
            if not self.force and (result := finished_result(folder)):
                return Outcome(result, folder, resumed=True)
            clear(folder)
            result = run_trial(task, self.plan, folder, stop.is_set)
            if stop.is_set():  # what broke was only the interruption
                raise Stopped
            self.store.trials.save(result.row(folder))
            result.write(folder / RESULT)
            return Outcome(result, folder)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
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
