"""One start of `evolve`: a hill climb, taken step by step until the budget ends. `Climber.step` is the story."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from testgen.experiments.evolution.configs import OF_VETTING, changed, describe, tunable
from testgen.experiments.evolution.contests import MAX_PAIRS, MIN_PAIRS, ContestManager, Standing
from testgen.experiments.evolution.gains import Gain, held_out_gain
from testgen.experiments.evolution.measuring.measure import ModelPool
from testgen.experiments.evolution.measuring.runs import Harness
from testgen.experiments.evolution.measuring.tasks import TaskPool
from testgen.experiments.evolution.plan import Outage, SearchPlan, is_control, subject, title
from testgen.experiments.evolution.proposing.bounds import Proposal
from testgen.experiments.evolution.proposing.briefing import Advisor
from testgen.experiments.evolution.proposing.reasoner import propose
from testgen.experiments.evolution.replaying.records import PRECISIONS
from testgen.models.names import split_name
from testgen.sandbox import open_sandbox
from testgen.store import VETTING, Contest, RunFilter, Store, StoredRun
from testgen.store.tuning import EXISTING_CODE
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BackendError, BudgetError, InputError, ModelError
from testgen.support.events import Listener, Notice, Stage, ignore
from testgen.support.scratch import Scratch
from testgen.tasks.sets.records import TaskEntry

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
    held_out: dict[int, Gain]
    """By contest, for each adoption on these tasks that has been checked."""


class _NothingLeftError(Exception):
    """The search has ended before its budget, for this reason."""


def evolve(plan: SearchPlan, listener: Listener = ignore) -> SearchResult:
    with prepared(plan, listener) as (store, pool, models):
        climber = Climber(store, plan, pool, models, listener)
        climber.contests.cancel_outdated()
        eligible = len(climber.contests.eligible(pool.scope))
        warnings = _obstacles(plan, pool, eligible)
        for note in warnings or _advice(plan, eligible):
            listener(Notice(note))
        try:
            while plan.max_contests is None or len(climber.decided) < plan.max_contests:
                climber.harness.check_budget()
                patiently(climber.step, plan, listener)
            climber.check_adoptions()
            reason = f"Reached --max-contests {plan.max_contests}."
        except (BudgetError, _NothingLeftError) as error:
            reason = str(error)
        contest = climber.contests.in_progress()
        unfinished = _unfinished(contest, climber.contests.standing(contest), plan) if contest else None
        # A run's proposal, and its fate, are noted after the run is saved.
        runs = [store.runs.get(run.run_id) or run for run in climber.harness.runs]
        held_out = {c.id: gain for c in climber.adoptions() if (gain := held_out_gain(store, c))}
    spent = models.budget.usage.spent_tokens
    if runs and not plan.recorded and all(run.comprehensiveness_score is None for run in runs):
        raise ModelError(f"{plan.model} gave no usable test or solution in any run. Choose another --model.")
    return SearchResult(runs, spent, climber.decided, contest, unfinished, reason, warnings, held_out)


class Climber:
    def __init__(
        self, store: Store, plan: SearchPlan, pool: TaskPool, models: ModelPool, listener: Listener
    ) -> None:
        self._store, self._plan, self._pool, self._models, self._tell = store, plan, pool, models, listener
        self.harness = Harness(store, plan, pool, models, listener)
        self.contests = ContestManager(store, plan, pool)
        self._advisor = Advisor(store, plan, pool)
        self.decided: list[Contest] = []

    def step(self) -> None:
        """Each step starts from what the store holds, so one that is cut short is simply taken again."""
        if contest := self.contests.in_progress():
            self._play(contest)
            return
        config = self._store.configs.in_force(self._plan.model, self._pool.scope)
        if self._plan.control:
            self._open_control(config)
        elif self._plan.recorded:
            self.check_adoptions()
            self._try_another_precision(config)
        elif (run := self._study(config)) and self._advisor.has_seen_enough():
            self._tell(Stage("Asking the meta-reasoner"))
            history, tried = self.contests.history(self._pool.scope), self.contests.opponents(config)
            asked = self._advisor.consultation(config, history, tried)
            self._challenge(propose(self._models.get(self._plan.reasoner), asked), after=run)

    def adoptions(self) -> list[Contest]:
        return [contest for contest in self.contests.history(self._pool.scope) if contest.status == "adopted"]

    def check_adoptions(self) -> None:
        """Score both sides on the held-out tasks, where that costs no tokens. Nothing is decided by it."""
        if self._plan.recorded and not (self._plan.task or self._plan.control):
            tasks = self._pool.unseen("holdout", self.contests.studied)
            for sides in map(self.contests.sides, self.adoptions()):
                self.harness.run(
                    [self.harness.job(task, side, "holdout") for task in tasks for side in sides]
                )

    def _open_control(self, config: GeneratorConfig) -> None:
        if self.decided:
            raise _NothingLeftError("The control is over, and changes nothing.")
        self._open(
            Proposal(config, config, "It meets itself on a second draw, so only chance can make it win.")
        )

    def _try_another_precision(self, config: GeneratorConfig) -> None:
        """There are few values and no tokens to save, so each is tried: the nearest first, and then the stricter."""
        now, tried = config.precision_weight, {config.config_hash, *self.contests.opponents(config)}
        values = sorted(PRECISIONS, key=lambda value: (round(abs(value - now), 6), -value))
        others = [changed(config, {"precision_weight": value}) for value in values]
        if self._plan.task:
            (task,) = self._pool.tasks.values()
            self._show(task, sorted({c.precision_weight: c for c in (config, *others)}.items()))
        if not (untried := [other for other in others if other.config_hash not in tried]):
            raise _NothingLeftError(f"No other precision_weight has beaten {now:g}.")
        self._open(Proposal(config, untried[0], "It is the nearest value that has not been tried."))

    def _show(self, task: TaskEntry, configs: Sequence[tuple[float, GeneratorConfig]]) -> NoReturn:
        jobs = {value: self.harness.job(task, config, "study") for value, config in configs}
        self.harness.run([*jobs.values()])
        if task.id in self.harness.unusable:
            raise BackendError(f"{task.id} could not be run. {self.harness.unusable[task.id]}")
        found = (
            f"{value:g}: {run.fitness:.2f}" for value, job in jobs.items() if (run := self.harness.saved(job))
        )
        raise _NothingLeftError(f"Fitness of {task.id} by precision_weight: {', '.join(found)}.")

    def _open(self, proposal: Proposal) -> None:
        with self._store.transaction():
            if self.contests.in_progress():  # another process has opened one meanwhile
                return
            if not (contest := self.contests.open(proposal, self._pool.scope, None)):
                raise _NothingLeftError("Too few tasks are there for a contest.")
        self._tell(Notice(f"{title(contest)}. {proposal.explanation}"))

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
        harness.last_change = subject(contest)
        if self._is_decided(contest):
            return
        champion, challenger = contests.sides(contest)
        pairs = [
            (
                harness.job(task, champion, "champion", contest.id),
                harness.job(task, challenger, "challenger", contest.id, attempt=int(is_control(contest))),
            )
            for task in harness.next_to_play(contests.unplayed(contest, harness.unusable))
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
    if plan.model == VETTING and not plan.recorded:
        raise InputError(
            f"--model {VETTING}: `vet` is tuned on recorded drafts. Run `testgen evolve --recorded DIR`."
        )
    for name in plan.models:
        split_name(name)
    if not {*tunable(plan.tune)} & {*OF_VETTING} and plan.recorded:
        raise InputError(f"--tune: recordings can tune only {OF_VETTING[0]}. Leave it out.")
    pool = TaskPool(plan)
    if plan.control and plan.recorded and pool.scope == EXISTING_CODE:
        raise InputError("--control: a bug report has too few attempts for a second draw. Use CodeT's files.")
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
        for name in plan.models:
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
            "Nothing can be adopted with --task: a contest needs many tasks that played no part in proposing it."
        ]
    if eligible < MIN_PAIRS:
        return [
            f"Nothing can be adopted: a contest needs at least {MIN_PAIRS} unseen tasks with a reference, "
            f"and has {eligible}. Give a larger {'set of recordings' if plan.recorded else '--suite'}."
        ]
    return []


def _advice(plan: SearchPlan, eligible: int) -> list[str]:
    if not plan.recorded and eligible < MAX_PAIRS * 3 // 4:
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
