"""One start of `evolve`: check the plan, take steps until the budget ends, and say where things stand."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from testgen.experiments.evolution.climber import Climber
from testgen.experiments.evolution.knobs import tunable
from testgen.experiments.evolution.plan import Plan
from testgen.experiments.evolution.pool import Pool
from testgen.experiments.evolution.progress import title
from testgen.experiments.evolution.rack import Rack
from testgen.experiments.evolution.sequential import MAX_PAIRS, MIN_PAIRS, Standing
from testgen.models.names import split_name
from testgen.sandbox import open_sandbox
from testgen.store import Contest, Run, Store
from testgen.support.errors import BudgetError, ModelError
from testgen.support.events import Listener, Notice, ignore

_FIRST_WAIT, _LONGEST_WAIT = 2, 300


@dataclass(frozen=True)
class Outcome:
    runs: list[Run]
    spent_tokens: int
    """The meta-reasoner's included."""
    decided: list[Contest]
    open_contest: Contest | None
    unfinished: str | None
    """Where the open contest stands."""
    stopped_because: str
    warnings: list[str]
    """Why nothing could be adopted. They are told at the start too."""


def evolve(plan: Plan, listener: Listener = ignore) -> Outcome:
    with prepared(plan, listener) as (store, pool, rack):
        climber = Climber(store, plan, pool, rack, listener)
        eligible = len(climber.referee.eligible(pool.scope))
        warnings = _obstacles(plan, pool, eligible)
        for note in warnings or _advice(eligible):
            listener(Notice(note))
        reason = _climb(climber, plan, listener)
        contest = climber.referee.in_progress()
        unfinished = _unfinished(contest, climber.referee.standing(contest), plan) if contest else None
        # A run's proposal, and its fate, are noted after the run is saved.
        runs = [store.runs.get(run.run_id) or run for run in climber.harness.runs]
    spent = rack.budget.usage.spent_tokens
    if runs and all(run.comprehensiveness_score is None for run in runs):
        raise ModelError(f"{plan.model} gave no usable test or solution in any run. Choose another --model.")
    return Outcome(runs, spent, climber.decided, contest, unfinished, reason, warnings)


def check_plan(plan: Plan) -> Pool:
    """Try all that could refuse the plan, before the store is created or a token is spent."""
    for name in (plan.model, plan.reasoner):
        split_name(name)
    tunable(plan.tune)
    pool = Pool(plan)
    Store().close()
    if not plan.scheduler:
        open_sandbox(plan.settings.sandbox)
    return pool


@contextmanager
def prepared(plan: Plan, listener: Listener) -> Iterator[tuple[Store, Pool, Rack]]:
    with ExitStack() as stack:
        copy = stack.enter_context(Store("copy")) if plan.dry_run else None
        if plan.dry_run:
            stack.enter_context(_scratch_home())
        pool = check_plan(plan)
        rack = stack.enter_context(closing(Rack(plan.settings, listener)))
        for name in (plan.model, plan.reasoner):
            patiently(partial(rack.get, name), plan, listener)
        yield copy or stack.enter_context(Store("write")), pool, rack


def patiently(action: Callable[[], object], plan: Plan, listener: Listener) -> None:
    """Do it, and if the plan says so, again and again until the model is back."""
    wait = _FIRST_WAIT
    while True:
        try:
            action()
            return
        except ModelError as error:
            if isinstance(error, BudgetError) or not plan.outlast_outages:
                raise
            listener(Notice(f"Waiting {wait} s for the model. {error}"))
            time.sleep(wait)
            wait = min(2 * wait, _LONGEST_WAIT)


def _climb(climber: Climber, plan: Plan, listener: Listener) -> str:
    try:
        while plan.max_contests is None or len(climber.decided) < plan.max_contests:
            climber.harness.check_budget()
            patiently(climber.step, plan, listener)
    except BudgetError as error:
        return str(error)
    return f"Reached --max-contests {plan.max_contests}."


def _unfinished(contest: Contest, standing: Standing, plan: Plan) -> str:
    sequel = "" if plan.dry_run else ", so it goes on at the next start"
    return f"{title(contest)}: {standing}. The budget was too small to decide it{sequel}."


def _obstacles(plan: Plan, pool: Pool, eligible: int) -> list[str]:
    if not pool.has_references:
        return [
            "These tasks have no reference solutions, so fitness is unknown and nothing can be adopted on them."
        ]
    if plan.task:
        return [
            "Nothing can be adopted with --task: a contest needs tasks that the meta-reasoner has not seen."
        ]
    if eligible < MIN_PAIRS:
        return [
            f"Nothing can be adopted: a contest needs at least {MIN_PAIRS} unseen tasks with a reference, "
            f"and has {eligible}. Give a larger --suite."
        ]
    return []


def _advice(eligible: int) -> list[str]:
    if eligible < MAX_PAIRS * 3 // 4:
        return [
            f"Contests have {eligible} tasks here, which can show only a large gain. "
            "A --suite of about 100 tasks shows smaller ones."
        ]
    return []


@contextmanager
def _scratch_home() -> Iterator[None]:
    """Caches are written by code far below this, so a dry run moves the folder that they all go in."""
    before = os.environ.get("TESTGEN_HOME")
    with tempfile.TemporaryDirectory(prefix="testgen-dry-run-") as folder:
        os.environ["TESTGEN_HOME"] = folder
        try:
            yield
        finally:
            os.environ.pop("TESTGEN_HOME")
            os.environ.update({} if before is None else {"TESTGEN_HOME": before})
