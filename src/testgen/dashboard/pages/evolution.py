"""How the generator is doing over time, and what the search is trying."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from types import SimpleNamespace

from testgen.dashboard.fields import Query, shown_model
from testgen.dashboard.starting import builtin_types, download_warning
from testgen.experiments.evolution.configs import describe
from testgen.experiments.evolution.contests import NEEDED_EVIDENCE, standing_of
from testgen.experiments.evolution.daemon import daemon_log, daemon_status, latest_progress
from testgen.experiments.evolution.gains import held_out_gain
from testgen.store import VETTING, ConfigChange, Point, RunFilter, Store, StoredRun

POINTS = 120
_WINDOW = 10
_SCALES = {"fitness": ("Executed fitness", 1, ".2f"), "score": ("Score", 1000, ".0f")}
_LATEST_RUNS, _PAST_CONTESTS, _LOG_LINES = 5, 10, 30


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    trend_y: float
    when: str
    text: str
    """What the chart says while the pointer or the keyboard is on it."""
    adopted: bool
    """A change was adopted between this point and the next."""


@dataclass(frozen=True)
class Timeline:
    """Places are percentages, so that the chart fits any width without scaling its text."""

    name: str
    title: str
    ticks: list[str]
    """From the top down, evenly spaced."""
    marks: list[Mark]
    pitch: float


def timeline(name: str, points: Sequence[Point], adoptions: Sequence[ConfigChange]) -> Timeline:
    """Points are evenly spaced, because runs come in bursts that a true time axis would crush."""
    title, top, spec = _SCALES[name]
    known = [point for point in points if getattr(point, name) is not None]
    values = [min(max(getattr(point, name), 0), top) for point in known]
    adopted, pitch = _by_point(adoptions, known), 100 / max(len(known), 1)
    marks = [
        Mark(
            x=round(pitch * (index + 0.5), 2),
            y=round(100 - 100 * values[index] / top, 2),
            trend_y=round(100 - 100 * fmean(values[: index + 1][-_WINDOW:]) / top, 2),
            when=point.created_at,
            text=_text(format(getattr(point, name), spec), point.runs, adopted.get(index, [])),
            adopted=index in adopted,
        )
        for index, point in enumerate(known)
    ]
    return Timeline(name, title, [format(top * step / 4, spec) for step in range(4, -1, -1)], marks, pitch)


def _by_point(adoptions: Sequence[ConfigChange], points: Sequence[Point]) -> dict[int, list[ConfigChange]]:
    times = [point.created_at for point in points]
    placed: dict[int, list[ConfigChange]] = {}
    for change in adoptions:
        placed.setdefault(max(bisect_right(times, change.created_at) - 1, 0), []).append(change)
    return placed


def _text(value: str, runs: int, adoptions: Sequence[ConfigChange]) -> str:
    parts = [value if runs == 1 else f"{value}, the mean of {runs:,} runs"]
    if adoptions:
        more = f", and {len(adoptions) - 1} more" if adoptions[1:] else ""
        parts.append(f"then adopted: {describe(adoptions[0].changes)}{more}")
    return " · ".join(parts)


def evolution_page(store: Store, query: Query) -> SimpleNamespace:
    model, models = shown_model(store, query)
    points = store.series(RunFilter(model=model), POINTS)
    adoptions = [change for change in store.configs.history(model) if change.kind == "adopted"]
    latest = store.contests.find(model, limit=_PAST_CONTESTS)
    runs = store.runs.page(RunFilter(model=model), limit=_LATEST_RUNS)
    return SimpleNamespace(
        model=model,
        models=models,
        runs=runs.total,
        latest=[(run, _questions(store, run)) for run in runs.items],
        best_score=store.runs.best_score(model),
        adoptions=len(adoptions),
        timelines=[
            timeline(name, points, adoptions) for name in _SCALES if name == "fitness" or model != VETTING
        ],
        bests={best.task_type: best for best in store.configs.bests(model)},
        contests=[
            {
                "contest": contest,
                "pairs": store.contests.pairs(contest),
                "standing": standing_of(store, contest),
            }
            for contest in store.contests.find(model, "open")
        ],
        needed=NEEDED_EVIDENCE,
        past=[
            (contest, held_out_gain(store, contest) if contest.status == "adopted" else None)
            for contest in reversed(latest)
            if contest.status != "open"
        ],
        search=_search(store, model),
    )


def _search(store: Store, model: str) -> SimpleNamespace:
    """There is one daemon for all models, and only its own model's page may show how it is doing."""
    daemon, progress = daemon_status(), latest_progress(store)
    run = store.runs.get(progress.payload.get("runId") or "") if progress else None
    is_own = daemon.model == model
    return SimpleNamespace(
        daemon=daemon,
        is_own=is_own,
        progress=None if run and run.model != model else progress,
        trouble=daemon.trouble if is_own else None,
        log=daemon_log(_LOG_LINES) if is_own else [],
        task_types=builtin_types(),
        download=None if daemon.running else download_warning(model),
    )


def _questions(store: Store, run: StoredRun) -> int:
    trajectory = store.runs.trajectory(run)
    return len(trajectory.report.get("questions", [])) if trajectory else 0
