"""One run: generate a suite for a task, and execute it against the task's answer key."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from testgen.experiments.bench import Scorer, open_lab
from testgen.experiments.bench.lab import REJECTING, Lab, encoded
from testgen.experiments.evolution.fitness import with_fitness
from testgen.experiments.evolution.pool import type_of
from testgen.experiments.evolution.rack import Rack, Watched
from testgen.generation import Models, generate_for, to_records
from testgen.store import Role, Run, Trajectory
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError, ModelError, RunnerError
from testgen.support.events import Listener, Stage, ignore
from testgen.tasks import TaskEntry

_ATTEMPTS = 2


@dataclass(frozen=True)
class Job:
    task: TaskEntry
    config: GeneratorConfig
    seed: int
    role: Role
    contest_id: int | None = None


@dataclass(frozen=True)
class Measured:
    run: Run
    trajectory: Trajectory


@dataclass(frozen=True)
class Unusable:
    """The task could not be run, through no outage. It gets no score."""

    reason: str


def measure(job: Job, rack: Rack, settings: Settings, listener: Listener = ignore) -> Measured | Unusable:
    """Raises `ModelError` when a model is down or the budget is spent."""
    names = (job.config.primary_model, job.config.reflection_model)
    for _ in range(_ATTEMPTS):
        faults: list[ModelError] = []
        primary, reflection = (Watched(rack.get(name), faults) for name in names)
        models = Models(primary, reflection, one_at_a_time=settings.token_budget is not None)
        try:
            with open_lab(job.task, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
                made = _generate(job, lab, models, rack, settings, listener)
                if not faults:
                    return _scored(made, job.task, lab, listener)
        except (InputError, RunnerError) as error:
            return Unusable(str(error))
        for name in set(names):
            rack.probe(name)
    return Unusable(str(faults[0]))  # the model is up, and fails on this task alone


def measure_on_worker(work: tuple[Sequence[Job], Settings]) -> list[Measured | Unusable]:
    """The jobs of one task run on one worker, where the second finds the first one's calls in the cache."""
    jobs, settings = work
    with closing(Rack(settings)) as rack:
        return [measure(job, rack, settings) for job in jobs]


def _generate(
    job: Job, lab: Lab, models: Models, rack: Rack, settings: Settings, listener: Listener
) -> Measured:
    task, model = job.task, job.config.primary_model
    before, started = rack.budget.usage, time.monotonic()
    try:
        made = generate_for(lab.task, job.config, models, settings, seed=job.seed, listener=listener)
        run, trajectory = to_records(
            made, task_id=task.id, task_type=type_of(task), model=model, seed=job.seed
        )
    except ModelError as error:
        # Unless a call failed, which the caller sees, the model answered and none of it was usable.
        # A configuration that does this has to lose for it, so it is a run with no suite.
        after = rack.budget.usage
        run = Run(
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
    return [node.partition("::")[2] for node, outcome in run.outcomes.items() if outcome.status in REJECTING]
