"""Score configurations on the tasks that the search never used."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from testgen.experiments.bench.intervals import Share, wilson
from testgen.experiments.evolution.configs import resolve
from testgen.experiments.evolution.gains import Gain, gain_of
from testgen.experiments.evolution.measuring.runs import Harness
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.search import patiently, prepared
from testgen.store import RunFilter, StoredRun
from testgen.support.errors import BudgetError, InputError
from testgen.support.events import Listener, ignore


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
        harness = Harness(store, plan, pool, models, listener)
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
        gain=None if runs[0].config_id == first[0].config_id else gain_of(first, runs),
    )
