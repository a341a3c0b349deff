"""One run: generate a suite for a task, and execute it against the task's answer key."""

import random
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from testgen.experiments.bench.lab import Lab, open_lab
from testgen.experiments.bench.scoring import Score, Scorer
from testgen.experiments.evolution.measuring.tasks import type_of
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
from testgen.support.text import encoded
from testgen.tasks.sets.records import TaskEntry

_ATTEMPTS = 2
COST_WEIGHT = 0.1
"""Cost breaks ties, and never outweighs a caught bug: it takes at most this share of the fitness."""
HALF_COST_TOKENS = 10_000
"""A run of this many tokens loses half of that."""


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


@dataclass(frozen=True)
class Measured:
    run: StoredRun
    trajectory: Trajectory


@dataclass(frozen=True)
class Unusable:
    """The task could not be run, through no outage. It gets no score."""

    reason: str


def measure(
    job: RunSpec, models: ModelPool, settings: Settings, listener: Listener = ignore
) -> Measured | Unusable:
    """Raises `ModelError` when a model is down or the budget is spent."""
    names = (job.config.primary_model, job.config.reflection_model)
    for _ in range(_ATTEMPTS):
        faults: list[ModelError] = []
        primary, reflection = (_StopsAtFault(models.get(name), faults) for name in names)
        pair = Models(primary, reflection, one_at_a_time=settings.token_budget is not None)
        try:
            with open_lab(job.task, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
                made = _generate(job, lab, pair, models, settings, listener)
                if not faults:
                    return _scored(made, job.task, lab, listener)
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


def _scored(made: Measured, task: TaskEntry, lab: Lab, listener: Listener) -> Measured:
    suite = made.trajectory.suite_text
    if task.key is None:
        return made
    if not suite:
        return replace(made, run=replace(made.run, fitness=0.0))
    listener(Stage("Scoring the suite"))
    score = Scorer(lab, task).score(suite)
    false_alarms = [] if score.accepts_reference else _failing(suite, task.key.reference, lab)
    return Measured(with_fitness(made.run, score), replace(made.trajectory, false_alarms=false_alarms))


def _failing(suite: str, solution: str, lab: Lab) -> list[str]:
    (run,) = lab.runner.run_tests([lab.suite], [lab.solution(solution)], files={lab.suite: encoded(suite)})
    return [node.partition("::")[2] for node, outcome in run.outcomes.items() if outcome.status in FAILURES]


def fitness(score: Score, total_tokens: int) -> float:
    """From 0 to 1: what a suite does to the reference, wrong solutions and mutants, and at what cost.

    Cached tokens count, so that a configuration does not win by having been run before.
    """
    if not score.accepts_reference:
        return 0.0
    shares = [sum(rejected) / len(rejected) for rejected in (score.wrong, score.mutants) if rejected]
    caught = sum(shares) / len(shares) if shares else float(score.rejects_stub)
    return caught * (1 - COST_WEIGHT * total_tokens / (total_tokens + HALF_COST_TOKENS))


def with_fitness(run: StoredRun, score: Score) -> StoredRun:
    return replace(
        run,
        fitness=fitness(score, run.total_tokens),
        accepts_reference=score.accepts_reference,
        wrong_total=len(score.wrong),
        wrong_rejected=sum(score.wrong),
        mutants_total=len(score.mutants),
        mutants_rejected=sum(score.mutants),
    )
