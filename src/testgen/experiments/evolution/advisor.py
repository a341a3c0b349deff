"""Decide when the meta-reasoner is asked, and gather what it may see and may change."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from testgen.experiments.evolution.briefing import brief
from testgen.experiments.evolution.knobs import tunable
from testgen.experiments.evolution.leaks import leak
from testgen.experiments.evolution.plan import Plan
from testgen.experiments.evolution.pool import Pool
from testgen.experiments.evolution.reasoner import Consultation
from testgen.store import Contest, Run, RunFilter, Store
from testgen.support.config.generator import GeneratorConfig

_RUNS_SHOWN = 8
_RUNS_SEARCHED = 200
_MAX_STUDY_RUNS = 5
_MAX_KEEPS = 2


class Advisor:
    def __init__(self, store: Store, plan: Plan, pool: Pool) -> None:
        self._store, self._plan, self._pool = store, plan, pool

    def has_seen_enough(self) -> bool:
        """A contest is dear, so a long search studies a few tasks before each: a tenth of its runs, at most 5."""
        wanted = min(max(self._plan.max_runs // 10, 1), _MAX_STUDY_RUNS)
        latest = self._study_runs()[:wanted]
        return len(latest) == wanted and not any(run.proposed_change for run in latest)

    def consultation(self, config: GeneratorConfig, contests: Sequence[Contest]) -> Consultation:
        runs = self._study_runs()
        shown = runs[:_RUNS_SHOWN]
        proposed = [run.proposed_change["type"] for run in runs if run.proposed_change]
        tasks = [self._pool.tasks[run.task_id] for run in shown]
        return Consultation(
            config=config,
            briefing=brief(self._store, shown, contests),
            allowed=self._by_promise(contests),
            tried=self._opponents(config, contests),
            leak=partial(leak, shown=tasks, everything=self._pool.everything),
            may_keep=proposed[:_MAX_KEEPS] != ["keep"] * _MAX_KEEPS,
            seed=shown[0].id,
        )

    def _study_runs(self) -> list[Run]:
        """Newest first."""
        found = self._store.runs.page(RunFilter(model=self._plan.model, role="study"), limit=_RUNS_SEARCHED)
        return [run for run in found.items if run.task_id in self._pool.tasks]

    def _by_promise(self, contests: Sequence[Contest]) -> list[str]:
        """Settings that have lost least come first, so the search stays with one for as long as it wins."""
        losses = Counter(
            name for contest in contests if contest.status != "adopted" for name in contest.changes
        )
        return sorted(tunable(self._plan.tune), key=lambda name: losses[name])

    def _opponents(self, config: GeneratorConfig, contests: Sequence[Contest]) -> set[str]:
        own = self._store.configs.id_of(config)
        met = [c for c in contests if c.status != "cancelled"]
        others = {c.challenger_id for c in met if c.champion_id == own}
        others |= {c.champion_id for c in met if c.challenger_id == own and c.status == "adopted"}
        return {self._store.configs.get(other).config.config_hash for other in others}
