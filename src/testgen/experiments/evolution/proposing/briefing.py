"""When the meta-reasoner is asked, what it may change, and what it is shown: study runs and their failures.

All of it comes from stored runs, and those hold nothing of a task's answer key.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from testgen.experiments.evolution.configs import describe, tunable
from testgen.experiments.evolution.measuring.tasks import TaskPool
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.proposing.bounds import LeakCheck, leak
from testgen.store import Contest, RunFilter, Store, StoredRun, Trajectory
from testgen.support.config.generator import GeneratorConfig

_FAILURES = 3
_CONTESTS = 10
_WEAK = 0.5
_SIGNS: dict[str, Callable[[StoredRun], bool]] = {
    "rejected a correct solution, so a wrong test got through": lambda run: run.accepts_reference is False,
    "let a wrong solution or half of the mutants pass, of those that the examples miss": lambda run: (
        _is_lenient(run)
    ),
    "had fewer than three blocking tests": lambda run: run.blocking_tests < 3,
    "had more unconfirmed tests than blocking ones": lambda run: run.total_tests > 2 * run.blocking_tests,
    "had tests in too few categories": lambda run: run.total_tests > 0 and run.category_balance < _WEAK,
    "left a prohibition unchecked": lambda run: run.total_tests > 0 and run.anti_cheat_coverage < 1,
    "ignored the input files": lambda run: run.total_tests > 0 and run.parameter_discovery < _WEAK,
}
_RUNS_SHOWN = 8
_RUNS_SEARCHED = 200
_MAX_STUDY_RUNS = 5
_MAX_KEEPS = 2


@dataclass(frozen=True)
class Failure:
    fault: str
    description: str
    tests: list[str]
    """Names alone. Their failure messages would hold the reference's results."""
    suite: str


@dataclass(frozen=True)
class Briefing:
    runs: Sequence[StoredRun]
    patterns: list[str]
    failures: list[Failure]
    contests: list[str]
    """What was tried and how it ended, with nothing about the tasks that decided it."""


@dataclass(frozen=True)
class Consultation:
    """One request for a proposal."""

    config: GeneratorConfig
    briefing: Briefing
    allowed: Sequence[str]
    """The settings being tuned, most promising first."""
    tried: Collection[str]
    """Hashes of configurations that have met this one."""
    leak: LeakCheck
    may_keep: bool
    seed: int

    def is_new(self, config: GeneratorConfig) -> bool:
        return config != self.config and config.config_hash not in self.tried


class Advisor:
    def __init__(self, store: Store, plan: SearchPlan, pool: TaskPool) -> None:
        self._store, self._plan, self._pool = store, plan, pool

    def has_seen_enough(self) -> bool:
        """A contest is dear, so a long search studies a few tasks before each: a tenth of its runs, at most 5."""
        wanted = min(max(self._plan.max_runs // 10, 1), _MAX_STUDY_RUNS)
        latest = self._study_runs()[:wanted]
        return len(latest) == wanted and not any(run.proposed_change for run in latest)

    def consultation(
        self, config: GeneratorConfig, contests: Sequence[Contest], tried: Collection[str]
    ) -> Consultation:
        runs = self._study_runs()
        shown = runs[:_RUNS_SHOWN]
        proposed = [run.proposed_change["type"] for run in runs if run.proposed_change]
        tasks = [self._pool.tasks[run.task_id] for run in shown]
        return Consultation(
            config=config,
            briefing=brief(self._store, shown, contests),
            allowed=self._by_promise(contests),
            tried=tried,
            leak=partial(leak, shown=tasks, everything=self._pool.everything),
            may_keep=proposed[:_MAX_KEEPS] != ["keep"] * _MAX_KEEPS,
            seed=shown[0].id,
        )

    def _study_runs(self) -> list[StoredRun]:
        """Newest first."""
        found = self._store.runs.page(RunFilter(model=self._plan.model, role="study"), limit=_RUNS_SEARCHED)
        since = self._store.runs.first_comparable()
        return [run for run in found.items if run.task_id in self._pool.tasks and run.id >= since]

    def _by_promise(self, contests: Sequence[Contest]) -> list[str]:
        """Settings that have lost least come first, so the search stays with one for as long as it wins."""
        losses = Counter(
            name for contest in contests if contest.status != "adopted" for name in contest.changes
        )
        return sorted(tunable(self._plan.tune), key=lambda name: losses[name])


def brief(store: Store, runs: Sequence[StoredRun], contests: Sequence[Contest]) -> Briefing:
    failed = [run for run in runs if run.accepts_reference is False or _is_lenient(run)]
    worst = sorted(failed, key=lambda run: (bool(run.accepts_reference), run.fitness))[:_FAILURES]
    return Briefing(
        runs=runs,
        patterns=list(_patterns(runs)),
        failures=[_failure(run, store.runs.trajectory(run) or Trajectory()) for run in worst],
        contests=[
            f"{describe(each.changes)}: {each.outcome}" for each in contests[-_CONTESTS:] if each.outcome
        ],
    )


def _patterns(runs: Sequence[StoredRun]) -> Iterator[str]:
    for sign, shows in _SIGNS.items():
        if number := sum(map(shows, runs)):
            yield f"{number} of {len(runs)} suites {sign}."
    yield f"A suite cost {sum(run.total_tokens for run in runs) // len(runs)} tokens on average."


def _is_lenient(run: StoredRun) -> bool:
    if not run.accepts_reference:
        return False
    return run.wrong_rejected != run.wrong_total or (run.mutants_rejected or 0) < _WEAK * (
        run.mutants_total or 0
    )


def _failure(run: StoredRun, trajectory: Trajectory) -> Failure:
    fault = (
        f"the suite rejected only {run.wrong_rejected} of {run.wrong_total} wrong solutions "
        f"and {run.mutants_rejected} of {run.mutants_total} mutants that the examples miss"
        if run.accepts_reference
        else "the suite rejected a correct solution"
    )
    return Failure(fault, trajectory.task_description, trajectory.false_alarms, trajectory.suite_text)
