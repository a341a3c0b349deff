"""The hill climber. `Climber.step` is the story."""

from testgen.experiments.evolution.advisor import Advisor
from testgen.experiments.evolution.harness import Harness
from testgen.experiments.evolution.knobs import describe
from testgen.experiments.evolution.plan import Plan
from testgen.experiments.evolution.pool import Pool
from testgen.experiments.evolution.progress import title
from testgen.experiments.evolution.proposals import Proposal
from testgen.experiments.evolution.rack import Rack
from testgen.experiments.evolution.reasoner import propose
from testgen.experiments.evolution.referee import Referee
from testgen.store import Contest, Run, RunFilter, Store
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BackendError
from testgen.support.events import Listener, Notice, Stage


class Climber:
    def __init__(self, store: Store, plan: Plan, pool: Pool, rack: Rack, listener: Listener) -> None:
        self._store, self._plan, self._pool, self._rack, self._tell = store, plan, pool, rack, listener
        self.harness = Harness(store, plan, rack, listener)
        self.referee = Referee(store, plan, pool)
        self._advisor = Advisor(store, plan, pool)
        self.decided: list[Contest] = []

    def step(self) -> None:
        """Each step starts from what the store holds, so one that is cut short is simply taken again."""
        if contest := self.referee.in_progress():
            self._play(contest)
            return
        config = self._store.configs.in_force(self._plan.model, self._pool.scope)
        run = self._study(config)
        if run and self._advisor.has_seen_enough():
            proposal = self._ask_meta_reasoner(config)
            self._challenge(proposal, after=run)

    def _study(self, config: GeneratorConfig) -> Run | None:
        """Generate, score and save on a task that the meta-reasoner may see."""
        studied = self._store.runs.task_ids(RunFilter(model=self._plan.model, role="study"))
        task = self._pool.next_to_study(studied, self.harness.unusable)
        if task is None:
            raise BackendError(f"No task could be run. {[*self.harness.unusable.values()][-1]}")
        job = self.harness.job(task, config, "study", attempt=studied[task.id] + 1)
        self.harness.run([job])
        return self.harness.saved(job)

    def _ask_meta_reasoner(self, config: GeneratorConfig) -> Proposal:
        self._tell(Stage("Asking the meta-reasoner"))
        asked = self._advisor.consultation(config, self.referee.history(self._pool.scope))
        return propose(self._rack.get(self._plan.reasoner), asked)

    def _challenge(self, proposal: Proposal, after: Run) -> None:
        with self._store.transaction():
            if self.referee.in_progress():  # another process has opened one meanwhile
                return
            contest = self.referee.open(proposal, self._pool.scope, self._plan.reasoner)
            self._store.runs.note_proposal(
                after, self._plan.reasoner, proposal.to_json(), contest.id if contest else None
            )
        self.harness.last_change = change = describe(proposal.changes) or "keep"
        untried = "Proposal" if proposal.type == "keep" else "Untried proposal"
        self._tell(Notice(f"{title(contest) if contest else f'{untried}: {change}'}. {proposal.explanation}"))

    def _play(self, contest: Contest) -> None:
        """Run both sides on the next unseen tasks with the same seeds, and stop as soon as it is decided."""
        harness, referee = self.harness, self.referee
        harness.last_change = describe(contest.changes)
        if self._is_decided(contest):
            return
        champion, challenger = referee.sides(contest)
        pairs = [
            (
                harness.job(task, champion, "champion", contest.id),
                harness.job(task, challenger, "challenger", contest.id),
            )
            for task in referee.unplayed(contest, harness.unusable)[: harness.width]
        ]
        harness.run([job for pair in pairs for job in pair])
        for pair in pairs:
            first, second = map(harness.saved, pair)
            if first and second:
                referee.record(contest, first, second)
                if self._is_decided(contest):
                    return

    def _is_decided(self, contest: Contest) -> bool:
        contest = self.referee.settle(contest, self.harness.unusable)
        if contest.status != "open":
            self.decided.append(contest)
            self._tell(Notice(f"{title(contest)}: {contest.status}, {contest.outcome}."))
        return contest.status != "open"
