"""Score configurations on the tasks that the search never used."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from testgen.experiments.bench.intervals import Share, pooled, wilson
from testgen.experiments.evolution.configs import resolve
from testgen.experiments.evolution.measuring.runs import Harness
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.search import patiently, prepared
from testgen.store import RunFilter, StoredRun
from testgen.support.errors import BudgetError, InputError
from testgen.support.events import Listener, ignore


@dataclass(frozen=True)
class Gain:
    """The mean paired difference in fitness, with a 95% bootstrap interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Entrant:
    name: str
    config_id: int
    fitness: float
    accepts_reference: Share
    score: float
    tokens: float
    gain: Gain | None
    """How much better the first entrant is than this one."""


@dataclass(frozen=True)
class HoldoutScores:
    tasks: int
    """How many held-out tasks every entrant has run."""
    held_out: int
    entrants: list[Entrant]


def compare(plan: SearchPlan, names: Sequence[str], listener: Listener = ignore) -> HoldoutScores:
    """`names` are as for `resolve`. Runs are kept, so a comparison that the budget cuts short resumes."""
    with prepared(plan, listener) as (store, pool, models):
        configs = [resolve(store, plan.model, name, pool.scope) for name in names]
        if other := next((c.primary_model for c in configs if c.primary_model != plan.model), None):
            raise InputError(f"--compare: one configuration is for {other}, not {plan.model}. Leave it out.")
        tasks = pool.unseen("holdout", store.runs.task_ids(RunFilter(model=plan.model, role="study")))
        if not tasks or not names:
            raise InputError(
                "--compare needs configurations, and held-out tasks with a reference. Check it and --suite."
            )
        harness = Harness(store, plan, models, listener)
        table = [[harness.job(task, config, "holdout") for config in configs] for task in tasks]
        distinct = {(job.task.id, job.config.config_hash): job for row in table for job in row}
        with suppress(BudgetError):
            patiently(partial(harness.run, [*distinct.values()]), plan, listener)
        rows = [[run for job in row if (run := harness.saved(job))] for row in table]
    columns = list(zip(*(row for row in rows if len(row) == len(names)), strict=True))
    entrants = [_entrant(name, runs, columns[0]) for name, runs in zip(names, columns, strict=False)]
    return HoldoutScores(len(columns[0]) if columns else 0, len(tasks), entrants)


def _entrant(name: str, runs: Sequence[StoredRun], first: Sequence[StoredRun]) -> Entrant:
    return Entrant(
        name=name,
        config_id=runs[0].config_id,
        fitness=fmean(run.fitness or 0 for run in runs),
        accepts_reference=wilson(bool(run.accepts_reference) for run in runs),
        score=fmean(run.score for run in runs),
        tokens=fmean(run.total_tokens for run in runs),
        gain=None if runs[0].config_id == first[0].config_id else _gain(first, runs),
    )


def _gain(first: Sequence[StoredRun], other: Sequence[StoredRun]) -> Gain:
    differences = [(a.fitness or 0) - (b.fitness or 0) for a, b in zip(first, other, strict=True)]
    # `pooled` works on shares, so differences go from [-1, 1] to [0, 1] and back.
    share = pooled(((difference + 1) / 2, 1) for difference in differences)
    return Gain(fmean(differences), 2 * share.low - 1, 2 * share.high - 1)
