from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.history import OfModel, Since, TaskId, TaskType, run_filter
from testgen.cli.output import emit_json, say, section, table
from testgen.support.files import write_atomic
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.store import Best, Contest, Stats, Store
    from testgen.store.runs import RunFilter


def command(
    task: TaskId = None,
    task_type: TaskType = None,
    since: Since = None,
    model: OfModel = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the climb in this SVG file.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Summarise the saved runs, with their trend and the contests between configurations.

    Example: `testgen stats --since 7d`
    """
    from testgen.store import Store

    only = run_filter(task, task_type, since, model)
    with Store() as store:
        stats, bests, contests = store.stats(only), store.configs.bests(model), store.contests.find(model)
        if plot:
            _draw(store, only, plot, force)
    if as_json:
        tally = Counter(contest.status for contest in contests)
        emit_json(asdict(stats) | {"best_configs": [*map(asdict, bests)], "contests": tally})
    elif not stats.total_runs:
        filtered = task or task_type or since or model
        say(
            "No run matches."
            if filtered
            else "No runs yet. Make some with `testgen generate` or `testgen evolve`."
        )
    else:
        _print(stats, bests, contests)


def _draw(store: "Store", only: "RunFilter", path: Path, force: bool) -> None:
    from testgen.experiments.evolution.plot import OPENING, climb_svg
    from testgen.store.export import check_replaceable

    check_replaceable(path, force, (OPENING,))
    write_atomic(path, climb_svg(store, only))


def _print(stats: "Stats", bests: list["Best"], contests: list["Contest"]) -> None:
    say(f"{count(stats.total_runs, 'run')}, {stats.first_run_at} to {stats.last_run_at}.", "bold")
    say(
        f"Best score {stats.best_score}. {stats.spent_tokens:,} tokens spent, {stats.total_tokens:,} with cached calls."
    )
    means = [(name, _number(value)) for name, value in stats.averages.items() if value is not None]
    section("Averages", table(means), limit=len(means))
    trends = [
        (
            name,
            t.direction,
            f"{_number(t.earlier)} -> {_number(t.latest)}",
            f"(last {t.window} runs against the {t.window} before)",
        )
        for name, t in stats.trend.items()
        if t
    ]
    section("Trend", table(trends) or ["Too few runs to tell."])
    types = [
        (t.task_type, count(t.runs, "run"), f"score {t.score:.0f}", f"fitness {_number(t.fitness)}")
        for t in stats.task_types
    ]
    section("By task type", table(types))
    in_force = [
        (
            b.model,
            b.task_type,
            f"configuration {b.config_id}",
            count(b.total_runs, "run"),
            f"fitness {_number(b.fitness)}",
        )
        for b in bests
    ]
    section("In force", table(in_force))
    latest = [(c.id, c.status, ", ".join(c.changes), c.outcome) for c in contests[:-9:-1]]
    section("Latest contests", table(latest))


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
