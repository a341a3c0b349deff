"""Draw a climb as SVG: the fitness of runs, the mean of the configuration in force, and each contest's end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from testgen.experiments.evolution.configs import describe
from testgen.store import Contest, RunFilter, Store, StoredRun
from testgen.support.errors import InputError
from testgen.support.svg import BLUE, INK, ORANGE, text

OPENING = '<svg class="testgen-climb" '
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 860, 56, 840, 56, 316
_MAX_RUNS, _MAX_CONTESTS, _WINDOW = 3000, 20, 20
_GREEN = "#2da44e"


@dataclass(frozen=True)
class _Axis:
    runs: int

    def x(self, index: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (index + 0.5) / self.runs, 1)

    def y(self, fitness: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * fitness, 1)


def climb_svg(store: Store, only: RunFilter) -> str:
    latest = store.runs.page(only, limit=_MAX_RUNS).items
    runs = [run for run in reversed(latest) if run.fitness is not None and run.role != "holdout"]
    if not runs:
        raise InputError("No run has a fitness to plot. Make some with `testgen evolve`.")
    ends = {run.contest_id: index for index, run in enumerate(runs)}
    contests = [contest for contest in store.contests.find(only.model) if contest.id in ends][-_MAX_CONTESTS:]
    axis, height = _Axis(len(runs)), _BOTTOM + 60 + 18 * len(contests)
    parts = [
        f'{OPENING}xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        'font-family="sans-serif" font-size="12">',
        "<title>Executed fitness by run</title>",
        *_frame(axis),
        *_runs(axis, runs),
        *(mark for row, c in enumerate(contests) for mark in _contest(c, axis.x(ends[c.id]), row)),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _frame(axis: _Axis) -> Iterator[str]:
    yield _text(_LEFT, 24, "Executed fitness by run")
    yield _text(330, 24, f"● in force (line: mean of its last {_WINDOW} runs)", BLUE)
    yield _text(640, 24, "● challenger", ORANGE)
    yield _text(760, 24, "│ adopted", _GREEN)
    for fitness in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{_LEFT} {axis.y(fitness)}H{_RIGHT}" stroke="{INK}" opacity="0.3"/>'
        yield _text(_LEFT - 8, axis.y(fitness) + 4, f"{fitness:.2f}", anchor="end")
    for index in sorted({(axis.runs - 1) * fifth // 5 for fifth in range(6)}):
        yield _text(axis.x(index), _BOTTOM + 20, str(index + 1), anchor="middle")


def _runs(axis: _Axis, runs: Sequence[StoredRun]) -> Iterator[str]:
    by_config: dict[int, list[float]] = {}
    line, in_force = [], None
    for index, run in enumerate(runs):
        fitness = run.fitness or 0.0
        own = by_config.setdefault(run.config_id, [])
        own.append(fitness)
        colour = ORANGE if run.role == "challenger" else BLUE
        yield f'<circle cx="{axis.x(index)}" cy="{axis.y(fitness)}" r="2.5" fill="{colour}" opacity="0.45"/>'
        if run.role != "challenger":
            in_force = own
        if in_force:
            line.append(f"{axis.x(index)},{axis.y(fmean(in_force[-_WINDOW:]))}")
    yield f'<polyline points="{" ".join(line)}" fill="none" stroke="{BLUE}" stroke-width="2"/>'


def _contest(contest: Contest, x: float, row: int) -> Iterator[str]:
    colour, dashes = (_GREEN, "none") if contest.status == "adopted" else (INK, "2 4")
    yield f'<path d="M{x} {_TOP - 4}V{_BOTTOM}" stroke="{colour}" stroke-dasharray="{dashes}"/>'
    yield _text(x, _TOP - 8, str(contest.id), colour, anchor="middle")
    result = f"{contest.status}, {contest.outcome}" if contest.outcome else contest.status
    yield _text(
        _LEFT, _BOTTOM + 52 + 18 * row, f"{contest.id}. {describe(contest.changes)[:60]}: {result}", colour
    )


def _text(x: float, y: float, words: str, colour: str = INK, anchor: str = "start") -> str:
    return text(x, y, words, f'fill="{colour}" text-anchor="{anchor}"')
