"""Make runs within the budget, here or on a cluster, and save each as soon as it ends."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, groupby, islice

from testgen import __version__
from testgen.experiments.bench.memory import code_digest
from testgen.experiments.bench.spreading import spread
from testgen.experiments.evolution.measuring.fitness import Measured
from testgen.experiments.evolution.measuring.measure import (
    ModelPool,
    RunSpec,
    Unusable,
    measure,
    measure_on_worker,
)
from testgen.experiments.evolution.measuring.mistakes import missed_by_examples
from testgen.experiments.evolution.measuring.tasks import TaskPool, digest
from testgen.experiments.evolution.plan import EvolutionProgress, SearchPlan
from testgen.models import Reply
from testgen.store import EVOLUTION_PROGRESS, Role, RunFilter, Store, StoredRun
from testgen.store.fitness import FITNESS_VERSION, VERSION_KEY
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BackendError, BudgetError, InputError, RunnerError
from testgen.support.events import Listener, Notice, both
from testgen.tasks.sets.records import TaskEntry

_CLUSTER_TASKS = 16
_SEEDS = 2_000_000  # the generator multiplies a seed by 1,000, and providers take 31 bits
_UNUSABLE_IN_A_ROW = 5


class Harness:
    def __init__(
        self, store: Store, plan: SearchPlan, pool: TaskPool, models: ModelPool, listener: Listener
    ) -> None:
        self._pool = pool
        self._store, self._plan, self._models, self._listener = store, plan, models, listener
        self.runs: list[StoredRun] = []
        self.unusable: dict[str, str] = {}
        """Why each task that could not be run is passed over until the next start."""
        self.last_change: str | None = None
        self._failures = 0
        self._room: dict[str, bool] = {}

    def next_to_play(self, tasks: Sequence[TaskEntry]) -> list[TaskEntry]:
        """As many as can run at once. Those on which suites have room to differ come first.

        The choice must not look at any configuration's results, or it would favour whatever differs from them.
        """
        in_order = chain(filter(self._has_room, tasks), filterfalse(self._has_room, tasks))
        return list(islice(in_order, _CLUSTER_TASKS if self._plan.scheduler else 1))

    def _has_room(self, task: TaskEntry) -> bool:
        """A replay costs no tokens, so none is put off."""
        if self._plan.recorded or not task.key:
            return True
        if task.id not in self._room:
            try:
                missed = missed_by_examples(task, task.key, self._plan.settings)
                self._room[task.id] = bool(missed.wrong or missed.mutants)
            except (InputError, RunnerError):
                self._room[task.id] = False  # its run will say why
        return self._room[task.id]

    def check_budget(self) -> None:
        if len(self.runs) >= self._plan.max_runs:
            raise BudgetError(f"Reached --max-runs {self._plan.max_runs}.")
        self._models.budget.check()

    def job(
        self,
        task: TaskEntry,
        config: GeneratorConfig,
        role: Role,
        contest_id: int | None = None,
        attempt: int = 0,
    ) -> RunSpec:
        """Every configuration gets the same seed on a task, so equal requests come from the cache.

        The seed also stands for all else that a run depends on, so that a stale one is never reused.
        """
        key = task.key and (task.key.reference, task.key.wrong_solutions, task.key.correct_solutions)
        if recorded := self._pool.recorded.get(task.id):
            author: object = (recorded.digest, code_digest())  # any rule of vetting may bear on it
        else:
            author = (self._models.get(self._plan.model).profile.name, self._plan.settings.base_url)
        versions = (__version__, FITNESS_VERSION)
        seed = digest(task.description, sorted(task.files.items()), key, author, versions, attempt)
        return RunSpec(task, config, seed % _SEEDS, role, contest_id, attempt, recorded)

    def saved(self, job: RunSpec) -> StoredRun | None:
        """The job's run, if this start or an earlier one made it."""
        if (config_id := self._store.configs.id_of(job.config)) is None:
            return None
        same = RunFilter(task_id=job.task.id, config_id=config_id, seed=job.seed)
        found = self._store.runs.page(same, descending=False).items
        return next((run for run in found if run.role != "generate"), None)

    def run(self, jobs: Sequence[RunSpec]) -> None:
        """Make the runs that are still missing, or as many as `max_runs` allows."""
        missing = [job for job in jobs if not self.saved(job)]
        if missing:
            self.check_budget()
        allowed = missing[: self._plan.max_runs - len(self.runs)]
        for job, result in self._on_cluster(allowed) if self._plan.scheduler else self._here(allowed):
            if isinstance(result, Unusable):
                self._pass_over(job.task, result.reason)
            else:
                self._save(job, result)

    def _here(self, jobs: Sequence[RunSpec]) -> Iterator[tuple[RunSpec, Measured | Unusable]]:
        for job in jobs:
            if job.task.id not in self.unusable:
                self._rest()
                yield job, measure(job, self._models, self._plan.settings, self._listener_for(job))

    def _on_cluster(self, jobs: Sequence[RunSpec]) -> Iterator[tuple[RunSpec, Measured | Unusable]]:
        batches = [list(same) for _, same in groupby(jobs, lambda job: job.task.id)]
        # Workers share no budget, so it is checked between batches.
        settings = replace(self._plan.settings, token_budget=None, time_budget=None)
        if batches:
            self._rest()
        work = [(batch, settings) for batch in batches]
        for index, results in spread(measure_on_worker, work, scheduler=self._plan.scheduler):
            for job, result in zip(batches[index], results, strict=True):
                if isinstance(result, Measured):
                    self._models.budget.charge(Reply((), result.run.spent_tokens))
                yield job, result

    def _rest(self) -> None:
        if self.runs:
            time.sleep(self._plan.sleep_ms / 1000)

    def _listener_for(self, job: RunSpec) -> Listener:
        return both(self._listener, self._store.events.listener(job.task.id))

    def _save(self, job: RunSpec, measured: Measured) -> None:
        store = self._store
        with store.transaction():
            marked = measured.trajectory.environment | {VERSION_KEY: FITNESS_VERSION}
            run = store.runs.save(measured.run, replace(measured.trajectory, environment=marked), job.config)
            best = store.runs.best_score(run.model)
            progress = EvolutionProgress(len(self.runs) + 1, self._plan.max_runs, best, self.last_change, run)
            store.events.add(EVOLUTION_PROGRESS, progress.to_json())
        self.runs.append(run)
        self._failures = 0
        self._listener(progress)

    def _pass_over(self, task: TaskEntry, reason: str) -> None:
        self._failures += 1
        if self._failures >= _UNUSABLE_IN_A_ROW:
            raise BackendError(
                f"{self._failures} tasks in a row could not be run. The last, {task.id}: {reason}"
            )
        self.unusable[task.id] = reason
        self._listener(Notice(f"Passing over {task.id}, which could not be run: {reason}"))
