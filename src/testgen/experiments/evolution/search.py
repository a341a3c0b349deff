"""One start of `evolve`: a hill climb, taken step by step until the budget ends. `Climber.step` is the story."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from testgen.experiments.evolution.configs import describe, tunable
from testgen.experiments.evolution.contests import MAX_PAIRS, MIN_PAIRS, ContestManager, Standing
from testgen.experiments.evolution.measuring.measure import ModelPool
from testgen.experiments.evolution.measuring.runs import Harness
from testgen.experiments.evolution.measuring.tasks import TaskPool
from testgen.experiments.evolution.plan import Outage, SearchPlan, title
from testgen.experiments.evolution.proposing.bounds import Proposal
from testgen.experiments.evolution.proposing.briefing import Advisor
from testgen.experiments.evolution.proposing.reasoner import propose
from testgen.models.names import split_name
from testgen.sandbox import open_sandbox
from testgen.store import Contest, RunFilter, Store, StoredRun
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BackendError, BudgetError, ModelError
from testgen.support.events import Listener, Notice, Stage, ignore
from testgen.support.scratch import Scratch

_FIRST_WAIT, _LONGEST_WAIT = 2, 300


@dataclass(frozen=True)
class SearchResult:
    runs: list[StoredRun]
    spent_tokens: int
    """The meta-reasoner's included."""
    decided: list[Contest]
    open_contest: Contest | None
    unfinished: str | None
    """Where the open contest stands."""
    stopped_because: str
    warnings: list[str]
    """Why nothing could be adopted. They are told at the start too."""


def evolve(plan: SearchPlan, listener: Listener = ignore) -> SearchResult:
    with prepared(plan, listener) as (store, pool, models):
        climber = Climber(store, plan, pool, models, listener)
        eligible = len(climber.contests.eligible(pool.scope))
        warnings = _obstacles(plan, pool, eligible)
        for note in warnings or _advice(eligible):
            listener(Notice(note))
        try:
            while plan.max_contests is None or len(climber.decided) < plan.max_contests:
                climber.harness.check_budget()
                patiently(climber.step, plan, listener)
            reason = f"Reached --max-contests {plan.max_contests}."
        except BudgetError as error:
            reason = str(error)
        contest = climber.contests.in_progress()
        unfinished = _unfinished(contest, climber.contests.standing(contest), plan) if contest else None
        # A run's proposal, and its fate, are noted after the run is saved.
        runs = [store.runs.get(run.run_id) or run for run in climber.harness.runs]
    spent = models.budget.usage.spent_tokens
    if runs and all(run.comprehensiveness_score is None for run in runs):
        raise ModelError(f"{plan.model} gave no usable test or solution in any run. Choose another --model.")
    return SearchResult(runs, spent, climber.decided, contest, unfinished, reason, warnings)


class Climber:
    def __init__(
        self, store: Store, plan: SearchPlan, pool: TaskPool, models: ModelPool, listener: Listener
    ) -> None:
        self._store, self._plan, self._pool, self._models, self._tell = store, plan, pool, models, listener
        self.harness = Harness(store, plan, models, listener)
        self.contests = ContestManager(store, plan, pool)
        self._advisor = Advisor(store, plan, pool)
        self.decided: list[Contest] = []

    def step(self) -> None:
        """Each step starts from what the store holds, so one that is cut short is simply taken again."""
        if contest := self.contests.in_progress():
            self._play(contest)
            return
        config = self._store.configs.in_force(self._plan.model, self._pool.scope)
        run = self._study(config)
        if run and self._advisor.has_seen_enough():
            self._tell(Stage("Asking the meta-reasoner"))
            asked = self._advisor.consultation(config, self.contests.history(self._pool.scope))
            proposal = propose(self._models.get(self._plan.reasoner), asked)
            self._challenge(proposal, after=run)

    def _study(self, config: GeneratorConfig) -> StoredRun | None:
        """Generate, score and save on a task that the meta-reasoner may see."""
        studied = self._store.runs.task_ids(RunFilter(model=self._plan.model, role="study"))
        task = self._pool.next_to_study(studied, self.harness.unusable)
        if task is None:
            raise BackendError(f"No task could be run. {[*self.harness.unusable.values()][-1]}")
        job = self.harness.job(task, config, "study", attempt=studied[task.id] + 1)
        self.harness.run([job])
        return self.harness.saved(job)

    def _challenge(self, proposal: Proposal, after: StoredRun) -> None:
        with self._store.transaction():
            if self.contests.in_progress():  # another process has opened one meanwhile
                return
            contest = self.contests.open(proposal, self._pool.scope, self._plan.reasoner)
            self._store.runs.note_proposal(
                after, self._plan.reasoner, proposal.to_json(), contest.id if contest else None
            )
        self.harness.last_change = change = describe(proposal.changes) or "keep"
        untried = "Proposal" if proposal.type == "keep" else "Untried proposal"
        self._tell(Notice(f"{title(contest) if contest else f'{untried}: {change}'}. {proposal.explanation}"))

    def _play(self, contest: Contest) -> None:
        """Run both sides on the next unseen tasks with the same seeds, and stop as soon as it is decided."""
        harness, contests = self.harness, self.contests
        harness.last_change = describe(contest.changes)
        if self._is_decided(contest):
            return
        champion, challenger = contests.sides(contest)
        pairs = [
            (
                harness.job(task, champion, "champion", contest.id),
                harness.job(task, challenger, "challenger", contest.id),
            )
            for task in contests.unplayed(contest, harness.unusable)[: harness.width]
        ]
        harness.run([job for pair in pairs for job in pair])
        for pair in pairs:
            first, second = map(harness.saved, pair)
            if first and second:
                contests.record(contest, first, second)
                if self._is_decided(contest):
                    return

    def _is_decided(self, contest: Contest) -> bool:
        contest = self.contests.settle(contest, self.harness.unusable)
        if contest.status != "open":
            self.decided.append(contest)
            self._tell(Notice(f"{title(contest)}: {contest.status}, {contest.outcome}."))
        return contest.status != "open"


def check_plan(plan: SearchPlan) -> TaskPool:
    """Try all that could refuse the plan, before the store is created or a token is spent."""
    for name in (plan.model, plan.reasoner):
        split_name(name)
    tunable(plan.tune)
    pool = TaskPool(plan)
    Store().close()
    if not plan.scheduler:
        open_sandbox(plan.settings.sandbox)
    return pool


@contextmanager
def prepared(plan: SearchPlan, listener: Listener) -> Iterator[tuple[Store, TaskPool, ModelPool]]:
    with ExitStack() as stack:
        copy = stack.enter_context(Store("copy")) if plan.dry_run else None
        if plan.dry_run:
            stack.enter_context(_scratch_home())
        pool = check_plan(plan)
        models = stack.enter_context(closing(ModelPool(plan.settings, listener)))
        for name in (plan.model, plan.reasoner):
            patiently(partial(models.get, name), plan, listener)
        yield copy or stack.enter_context(Store("write")), pool, models


def patiently(action: Callable[[], object], plan: SearchPlan, listener: Listener) -> None:
    """Do it, and if the plan says so, again and again until the model is back."""
    wait = _FIRST_WAIT
    while True:
        try:
            action()
            return
        except ModelError as error:
            if isinstance(error, BudgetError) or not plan.outlast_outages:
                raise
            listener(Outage(f"Waiting {wait} s for the model. {error}", str(error)))
            time.sleep(wait)
            wait = min(2 * wait, _LONGEST_WAIT)


def _unfinished(contest: Contest, standing: Standing, plan: SearchPlan) -> str:
    sequel = "" if plan.dry_run else ", so it goes on at the next start"
    return f"{title(contest)}: {standing}. The budget was too small to decide it{sequel}."


def _obstacles(plan: SearchPlan, pool: TaskPool, eligible: int) -> list[str]:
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
    with Scratch() as folder:
        os.environ["TESTGEN_HOME"] = str(folder)
        try:
            yield
        finally:
            os.environ.pop("TESTGEN_HOME")
            os.environ.update({} if before is None else {"TESTGEN_HOME": before})
