"""How the generator is doing, and what the search is trying."""

from dataclasses import dataclass

from testgen.dashboard.fields import Query
from testgen.dashboard.pages.models import known_models
from testgen.dashboard.pages.timeline import POINTS, Timeline, timeline
from testgen.experiments.evolution.contests.sequential import NEEDED_EVIDENCE, Standing, standing_of
from testgen.experiments.evolution.daemon import DaemonStatus, daemon_log, daemon_status
from testgen.store import EVOLUTION_PROGRESS, Best, Contest, Pair, Run, RunFilter, Store, StoredEvent

_LATEST_RUNS, _PAST_CONTESTS, _LOG_LINES = 5, 10, 30


@dataclass(frozen=True)
class OpenContest:
    contest: Contest
    pairs: list[Pair]
    standing: Standing
    needed: float = NEEDED_EVIDENCE


@dataclass(frozen=True)
class EvolutionPage:
    model: str
    models: list[str]
    runs: int
    latest: list[tuple[Run, int]]
    """Each with its number of open questions."""
    best_score: int
    adoptions: int
    timelines: list[Timeline]
    bests: dict[str, Best]
    """By task type."""
    contests: list[OpenContest]
    past: list[Contest]
    daemon: DaemonStatus
    progress: StoredEvent | None
    log: list[str]


def evolution_page(store: Store, query: Query) -> EvolutionPage:
    models = known_models(store)
    model = query.choice("model", models) or models[0]
    points = store.series(RunFilter(model=model), POINTS)
    adoptions = [change for change in store.configs.history(model) if change.kind == "adopted"]
    latest = store.contests.find(model, limit=_PAST_CONTESTS)
    runs = store.runs.page(RunFilter(model=model), limit=_LATEST_RUNS)
    return EvolutionPage(
        model=model,
        models=models,
        runs=runs.total,
        latest=[(run, _questions(store, run)) for run in runs.items],
        best_score=store.runs.best_score(model),
        adoptions=len(adoptions),
        timelines=[timeline("fitness", points, adoptions), timeline("score", points, adoptions)],
        bests={best.task_type: best for best in store.configs.bests(model)},
        contests=[
            OpenContest(contest, store.contests.pairs(contest), standing_of(store, contest))
            for contest in store.contests.find(model, "open")
        ],
        past=[contest for contest in reversed(latest) if contest.status != "open"],
        daemon=daemon_status(),
        progress=store.events.latest(EVOLUTION_PROGRESS),
        log=daemon_log(_LOG_LINES),
    )


def _questions(store: Store, run: Run) -> int:
    trajectory = store.runs.trajectory(run)
    return len(trajectory.report.get("questions", [])) if trajectory else 0
