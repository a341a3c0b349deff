"""Open contests, decide them pair by pair, and put a winner in force. All of their state is in the store.

The test is a bet. Start with 1, and on each pair stake most of it on the challenger: it is multiplied by
`1 + STAKE * difference`. If the challenger is no better on average, the bet is at best fair, and by Ville's
inequality the chance that it ever reaches `1 / ALPHA` is at most `ALPHA`. That holds however often we look
and for any distribution of differences in [-1, 1], which matters because most are 0 and a few are large.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from testgen.experiments.evolution.configs import last_change, move
from testgen.experiments.evolution.measuring.tasks import SET_PREFIX, TaskPool, shuffled
from testgen.experiments.evolution.plan import SearchPlan, is_control
from testgen.experiments.evolution.proposing.bounds import Proposal
from testgen.store import GLOBAL, Contest, Pair, RunFilter, Store, StoredRun
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks.sets.records import TaskEntry

ALPHA = 0.05
STAKE = 0.9
"""Nearly all, since most differences are small. Under 1, so that one total loss does not end the bet."""
MAX_PAIRS = 60
NEEDED_EVIDENCE = 1 / ALPHA
MIN_PAIRS = math.ceil(math.log(NEEDED_EVIDENCE, 1 + STAKE))
"""With fewer, not even a perfect challenger can win."""

# Dropping a challenger never adopts one, so these two cost only a little power.
_CLEARLY_WORSE = 5
_PAIRS_TO_GET_AHEAD = 20
# A loser that gained this much on one type of task, over this many pairs, gets a contest on that type alone.
_PROMISING_GAIN = 0.1
_PROMISING_PAIRS = 3
_CONTROL = {"draw": {"from": "first", "to": "second"}}


@dataclass(frozen=True)
class Standing:
    status: Literal["open", "adopted", "dropped", "undecided"]
    reason: str
    pairs: int
    gain: float
    """The mean difference in fitness."""
    evidence: float
    """What the bet on the challenger is worth. It wins at `NEEDED_EVIDENCE`."""

    def __str__(self) -> str:
        return (
            f"{self.reason} (pairs {self.pairs}, fitness {self.gain:+.3f}, "
            f"evidence {self.evidence:.1f} of {NEEDED_EVIDENCE:.0f})"
        )


def weigh(differences: Sequence[float], remaining: int) -> Standing:
    """Where a contest stands after these pairs, with `remaining` tasks left to play."""
    evidence, against = _bet(differences, STAKE), _bet(differences, -STAKE)
    pairs = len(differences)
    figures = (pairs, sum(differences) / (pairs or 1), evidence)
    if evidence >= NEEDED_EVIDENCE:
        return Standing("adopted", "better", *figures)
    if against >= _CLEARLY_WORSE:
        return Standing("dropped", "clearly worse", *figures)
    if pairs >= _PAIRS_TO_GET_AHEAD and sum(differences) <= 0:
        return Standing("dropped", "no better", *figures)
    if evidence * (1 + STAKE) ** remaining < NEEDED_EVIDENCE:
        return Standing("undecided", "too few tasks are left to show a gain", *figures)
    return Standing("open", "not decided yet", *figures)


def standing_of(store: Store, contest: Contest) -> Standing:
    """Where a stored contest stands, for those who watch it."""
    pairs = store.contests.pairs(contest)
    return weigh([pair.difference for pair in pairs], min(len(contest.tasks), MAX_PAIRS) - len(pairs))


def _bet(differences: Sequence[float], stake: float) -> float:
    return math.prod(1 + stake * min(max(difference, -1), 1) for difference in differences)


class ContestManager:
    def __init__(self, store: Store, plan: SearchPlan, pool: TaskPool) -> None:
        self._store, self._plan, self._pool, self._model = store, plan, pool, plan.model

    @property
    def studied(self) -> Collection[str]:
        return self._store.runs.task_ids(RunFilter(model=self._model, role="study"))

    def eligible(self, scope: str) -> list[TaskEntry]:
        return [] if self._plan.task else self._pool.unseen("contest", self.studied, scope)

    def history(self, scope: str) -> list[Contest]:
        """The contests for one task type, or the global ones, on this task set. Controls are none of them."""
        contests = [c for c in self._store.contests.find(self._model) if not is_control(c)]
        return [c for c in contests if (c.task_set, c.task_type) == (self._pool.name, scope)]

    def opponents(self, config: GeneratorConfig) -> set[str]:
        """Hashes of the configurations that have met this one. Trying until one wins by luck would void the test."""
        own = self._store.configs.id_of(config)
        met = [contest for contest in self.history(self._pool.scope) if contest.status != "cancelled"]
        others = {c.challenger_id for c in met if c.champion_id == own}
        others |= {c.champion_id for c in met if c.challenger_id == own and c.status == "adopted"}
        return {self._store.configs.get(other).config.config_hash for other in others}

    def cancel_outdated(self) -> None:
        for contest in self._store.contests.find(self._model, "open"):
            if not contest.task_set.startswith(SET_PREFIX):
                self._store.contests.close(
                    contest, "cancelled", "it began under an earlier definition of fitness"
                )

    def in_progress(self) -> Contest | None:
        """The oldest open contest that this start has the tasks for."""
        for contest in self._store.contests.find(self._model, "open"):
            in_scope = self._pool.scope in (GLOBAL, contest.task_type) and not self._plan.task
            if contest.task_set == self._pool.name and in_scope and is_control(contest) == self._plan.control:
                return contest
        return None

    def sides(self, contest: Contest) -> tuple[GeneratorConfig, GeneratorConfig]:
        configs = self._store.configs
        return configs.get(contest.champion_id).config, configs.get(contest.challenger_id).config

    def open(
        self, proposal: Proposal, scope: str, meta_model: str | None, without: Collection[str] = ()
    ) -> Contest | None:
        """None if the proposal changes nothing, or too few tasks could judge it."""
        tasks = [task for task in self.eligible(scope) if task.id not in without]
        if (proposal.type == "keep" and not self._plan.control) or len(tasks) < MIN_PAIRS:
            return None
        contest = Contest(
            model=self._model,
            task_type=scope,
            task_set=self._pool.name,
            champion_id=self._store.configs.save(proposal.current),
            challenger_id=self._store.configs.save(proposal.challenger),
            proposal_type=proposal.type,
            changes=proposal.changes or _CONTROL,
            reasoning=proposal.explanation,
            expected_improvement=proposal.expected_improvement,
            meta_model=meta_model,
            # One order for every contest, so that the champion's runs and cached calls serve again.
            tasks=shuffled(tasks),
        )
        return self._store.contests.open(contest)

    def unplayed(self, contest: Contest, unusable: Collection[str]) -> list[TaskEntry]:
        barred = {*(pair.task_id for pair in self._store.contests.pairs(contest)), *unusable}
        eligible = {task.id: task for task in self.eligible(contest.task_type)}
        return [eligible[id] for id in contest.tasks if id in eligible and id not in barred]

    def standing(self, contest: Contest, unusable: Collection[str] = ()) -> Standing:
        differences = [pair.difference for pair in self._store.contests.pairs(contest)]
        return weigh(differences, min(len(self.unplayed(contest, unusable)), MAX_PAIRS - len(differences)))

    def record(self, contest: Contest, champion: StoredRun, challenger: StoredRun) -> None:
        with self._store.transaction():
            played = [pair.task_id for pair in self._store.contests.pairs(contest)]
            # Another process may be playing the same contest.
            if champion.task_id not in played and self._current(contest).status == "open":
                pair = Pair(
                    contest_id=contest.id,
                    position=len(played),
                    task_id=champion.task_id,
                    champion_run_id=champion.run_id,
                    challenger_run_id=challenger.run_id,
                    champion_fitness=champion.fitness or 0.0,
                    challenger_fitness=challenger.fitness or 0.0,
                )
                self._store.contests.add_pair(pair)

    def settle(self, contest: Contest, unusable: Collection[str]) -> Contest:
        """Close the contest if it is decided. The result and all that follows from it are one write."""
        with self._store.transaction():
            if (contest := self._current(contest)).status != "open":
                return contest
            if self.sides(contest)[0] != self._store.configs.in_force(self._model, contest.task_type):
                return self._store.contests.close(contest, "cancelled", "the champion is no longer in force")
            if (standing := self.standing(contest, unusable)).status == "open":
                return contest
            contest = self._store.contests.close(contest, standing.status, str(standing))
            if is_control(contest):
                return contest
            if contest.status == "adopted":
                self._adopt(contest)
            elif contest.task_type == GLOBAL:
                self._retry_where_promising(contest)
            return contest

    def _current(self, contest: Contest) -> Contest:
        return self._store.contests.get(contest.id) or contest

    def _adopt(self, contest: Contest) -> None:
        winner = self.sides(contest)[1]
        change = replace(
            move(self._store, "adopted", self._model, contest.task_type, winner, contest.reasoning),
            expected_improvement=contest.expected_improvement,
            actual_improvement=contest.actual_improvement,
            quality_delta=self._quality_delta(self._store.contests.pairs(contest)),
            contest_id=contest.id,
        )
        self._store.configs.apply(change)
        if contest.task_type == GLOBAL:
            self._reopen_overrides(winner)

    def _reopen_overrides(self, best: GeneratorConfig) -> None:
        """An override beat the old global best, and now has to beat the new one. The user's own stay."""
        store, model = self._store, self._model
        for override in store.configs.bests(model):
            if override.is_override and last_change(store, model, override.task_type).kind == "adopted":
                reason = "This override was measured against an earlier global best."
                store.configs.apply(move(store, "withdrawn", model, override.task_type, None, reason))
                rematch = Proposal(best, store.configs.get(override.config_id).config, reason)
                self.open(rematch, override.task_type, None)

    def _retry_where_promising(self, contest: Contest) -> None:
        """A loser that did well on one type gets a contest there, on tasks other than those that suggested it."""
        champion, challenger = self.sides(contest)
        pairs = self._store.contests.pairs(contest)
        by_type: dict[str, list[float]] = defaultdict(list)
        for pair in pairs:
            by_type[self._pool.types[pair.task_id]].append(pair.difference)
        for kind, differences in by_type.items():
            promising = len(differences) >= _PROMISING_PAIRS and fmean(differences) >= _PROMISING_GAIN
            if promising and len(by_type) > 1 and not self._store.configs.best(self._model, kind):
                reason = f"It gained {fmean(differences):.2f} on {kind} tasks in contest {contest.id}."
                proposal = Proposal(champion, challenger, reason, fmean(differences))
                self.open(proposal, kind, contest.meta_model, without={pair.task_id for pair in pairs})

    def _quality_delta(self, pairs: Sequence[Pair]) -> float:
        def quality(run_id: str) -> float:
            run = self._store.runs.get(run_id)
            return (run and run.comprehensiveness_score) or 0.0

        return fmean(quality(pair.challenger_run_id) - quality(pair.champion_run_id) for pair in pairs)
