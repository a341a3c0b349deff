"""One run: generate a suite for a task, or vet its recorded drafts, and execute it against the task's answer key."""

import random
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from testgen.experiments.bench.lab import Lab, open_lab, rejects
from testgen.experiments.evolution.measuring.fitness import Measured, Rejections, scored
from testgen.experiments.evolution.measuring.mistakes import missed_by_examples, try_suite
from testgen.experiments.evolution.measuring.tasks import type_of
from testgen.experiments.evolution.replaying.recordings import RecordedTask
from testgen.frameworks.records import FAILURES
from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import generate_for
from testgen.generation.result import to_records
from testgen.models import Budget, Metered, Model, Reply, Request, open_model
from testgen.models.base import Wrapper
from testgen.store import Role, StoredRun, Trajectory
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError, ModelError, RunnerError
from testgen.support.events import Listener, Stage, ignore
from testgen.tasks.sets.records import TaskEntry

_ATTEMPTS = 2


class ModelPool:
    """The models of a search: opened once, and charged to one budget."""

    def __init__(self, settings: Settings, listener: Listener = ignore) -> None:
        self.budget = Budget(settings.token_budget, settings.time_budget)
        self._base_url, self._listener = settings.base_url, listener
        self._models: dict[str, Model] = {}

    def get(self, name: str) -> Model:
        if name not in self._models:
            opened = open_model(name, base_url=self._base_url, listener=self._listener)
            self._models[name] = Metered(opened, self.budget)
        return self._models[name]

    def probe(self, name: str) -> None:
        """Raises if the model cannot answer even a trivial request. The seed keeps the cache out of it."""
        self.get(name).complete(Request("Say yes.", max_tokens=16, seed=random.randrange(2**31)))

    def close(self) -> None:
        for model in self._models.values():
            model.close()


class _StopsAtFault(Wrapper):
    """The generator carries on past a failed call, but the suite it then makes is no fair measurement."""

    def __init__(self, model: Model, faults: list[ModelError]) -> None:
        super().__init__(model)
        self.faults = faults

    def complete(self, request: Request) -> Reply:
        if self.faults:
            raise self.faults[0]
        try:
            return self.model.complete(request)
        except ModelError as error:
            self.faults.append(error)
            raise


@dataclass(frozen=True)
class RunSpec:
    task: TaskEntry
    config: GeneratorConfig
    seed: int
    role: Role
    contest_id: int | None = None
    attempt: int = 0
    recorded: RecordedTask | None = None


@dataclass(frozen=True)
class Unusable:
    """The task could not be run, through no outage. It gets no score."""

    reason: str


def measure(
    job: RunSpec, models: ModelPool, settings: Settings, listener: Listener = ignore
) -> Measured | Unusable:
    """Raises `ModelError` when a model is down or the budget is spent."""
    if job.recorded:
        listener(Stage(f"Vetting the recorded drafts of {job.task.id}"))
        return _replayed(job, job.recorded, settings)
    names = (job.config.primary_model, job.config.reflection_model)
    for _ in range(_ATTEMPTS):
        faults: list[ModelError] = []
        primary, reflection = (_StopsAtFault(models.get(name), faults) for name in names)
        pair = Models(primary, reflection, one_at_a_time=settings.token_budget is not None)
        try:
            with open_lab(job.task, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
                made = _generate(job, lab, pair, models, settings, listener)
                if not faults:
                    return _scored(made, job.task, lab, settings, listener)
        except (InputError, RunnerError) as error:
            return Unusable(str(error))
        for name in set(names):
            models.probe(name)
    return Unusable(str(faults[0]))  # the model is up, and fails on this task alone


def measure_on_worker(work: tuple[Sequence[RunSpec], Settings]) -> list[Measured | Unusable]:
    """The jobs of one task run on one worker, where the second finds the first one's calls in the cache."""
    jobs, settings = work
    with closing(ModelPool(settings)) as models:
        return [measure(job, models, settings) for job in jobs]


def _generate(
    job: RunSpec, lab: Lab, pair: Models, models: ModelPool, settings: Settings, listener: Listener
) -> Measured:
    task, model = job.task, job.config.primary_model
    before, started = models.budget.usage, time.monotonic()
    try:
        made = generate_for(lab.task, job.config, pair, settings, seed=job.seed, listener=listener)
        run, trajectory = to_records(
            made, task_id=task.id, task_type=type_of(task), model=model, seed=job.seed
        )
    except ModelError as error:
        # Unless a call failed, which the caller sees, the model answered and none of it was usable.
        # A configuration that does this has to lose for it, so it is a run with no suite.
        after = models.budget.usage
        run = StoredRun(
            task_id=task.id,
            task_type=type_of(task),
            model=model,
            seed=job.seed,
            duration_ms=round(1000 * (time.monotonic() - started)),
            total_tokens=after.total_tokens - before.total_tokens,
            spent_tokens=after.spent_tokens - before.spent_tokens,
        )
        trajectory = Trajectory(task_description=task.description, report={"warnings": [str(error)]})
    return Measured(replace(run, role=job.role, contest_id=job.contest_id), trajectory)


def _scored(made: Measured, task: TaskEntry, lab: Lab, settings: Settings, listener: Listener) -> Measured:
    suite, key = made.trajectory.suite_text, task.key
    if key is None:
        return made
    if not (suite and made.run.blocking_tests):
        return replace(made, run=replace(made.run, fitness=0.0))
    listener(Stage("Scoring the suite"))
    missed = missed_by_examples(task, key, settings)
    kinds = (key.correct_solutions, missed.wrong, missed.mutants)
    own, rejected = try_suite(lab, suite, key.reference, [source for kind in kinds for source in kind])
    false_alarms = [node.partition("::")[2] for node, o in own.outcomes.items() if o.status in FAILURES]
    made = replace(made, trajectory=replace(made.trajectory, false_alarms=false_alarms))
    correct, wrong, mutants = (tuple(source in rejected for source in kind) for kind in kinds)
    return scored(made, [Rejections(rejects(own), correct, wrong, mutants)])


def _replayed(job: RunSpec, recorded: RecordedTask, settings: Settings) -> Measured | Unusable:
    try:
        made = recorded.replay(job.config.precision_weight, job.attempt, settings)
    except (InputError, RunnerError) as error:
        return Unusable(str(error))
    return replace(made, run=replace(made.run, seed=job.seed, role=job.role, contest_id=job.contest_id))
