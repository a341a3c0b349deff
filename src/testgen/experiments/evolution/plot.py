"""Draw one model's climb as SVG: its runs, what was in force, each contest's end, and what held on unseen tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from testgen.experiments.evolution.gains import Gain, held_out_gain
from testgen.experiments.evolution.plan import is_control, subject
from testgen.store import Contest, RunFilter, Store, StoredRun
from testgen.support.errors import InputError
from testgen.support.svg import BLUE, INK, ORANGE, text

OPENING = '<svg class="testgen-climb" '
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 860, 56, 840, 56, 316
_LINE, _BAR = 18, 44
_MAX_RUNS, _MAX_CONTESTS = 3000, 20
_FEWEST_SHARED = 5
_GREEN = "#2da44e"


@dataclass(frozen=True)
class _Axis:
    runs: int

    def x(self, index: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (index + 0.5) / self.runs, 1)

    def y(self, fitness: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * fitness, 1)


def climb_svg(store: Store, only: RunFilter) -> str:
    """Figures of other models, or of an earlier definition of fitness, are not alike, and so are left out."""
    since = store.runs.first_comparable()
    latest = [run for run in store.runs.page(only, limit=_MAX_RUNS).items if run.id >= since]
    scored = [run for run in reversed(latest) if run.fitness is not None and run.role != "holdout"]
    if not scored:
        raise InputError("No run has a fitness to plot. Make some with `testgen evolve`.")
    model = scored[-1].model
    runs = [run for run in scored if run.model == model]
    found = store.contests.find(model)
    ends = _ends(runs, found)
    contests = [contest for contest in found if contest.id in ends][-_MAX_CONTESTS:]
    adopted = [(c, held_out_gain(store, c)) for c in contests if c.status == "adopted" and not is_control(c)]
    axis, below = _Axis(len(runs)), _BOTTOM + 60 + _LINE * len(contests)
    height = below + (50 + _BAR * len(adopted) if adopted else 0)
    parts = [
        f'{OPENING}xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        'font-family="sans-serif" font-size="12">',
        "<title>Executed fitness by run</title>",
        *_frame(axis, model),
        *(_dot(axis, index, run) for index, run in enumerate(runs)),
        _staircase(axis, runs, found, ends),
        *_contests(axis, contests, ends),
        *(_held_out(adopted, below) if adopted else ()),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _ends(runs: Sequence[StoredRun], contests: Sequence[Contest]) -> dict[int, int]:
    """The index of each contest's last run. One that only reused runs ends where the one before it did."""
    own = {run.contest_id: index for index, run in enumerate(runs)}
    ends: dict[int, int] = {}
    for contest in contests:
        if contest.id in own or ends:
            ends[contest.id] = own.get(contest.id, max(ends.values(), default=0))
    return ends


def _frame(axis: _Axis, model: str) -> Iterator[str]:
    yield _text(_LEFT, 24, f"Executed fitness by run: {model[:30]}")
    yield _text(400, 24, "● in force (line: its mean)", BLUE)
    yield _text(640, 24, "● challenger", ORANGE)
    yield _text(760, 24, "│ adopted", _GREEN)
    for fitness in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{_LEFT} {axis.y(fitness)}H{_RIGHT}" stroke="{INK}" opacity="0.3"/>'
        yield _text(_LEFT - 8, axis.y(fitness) + 4, f"{fitness:.2f}", anchor="end")
    for index in sorted({(axis.runs - 1) * fifth // 5 for fifth in range(6)}):
        yield _text(axis.x(index), _BOTTOM + 20, str(index + 1), anchor="middle")


def _dot(axis: _Axis, index: int, run: StoredRun) -> str:
    colour = ORANGE if run.role == "challenger" else BLUE
    return f'<circle cx="{axis.x(index)}" cy="{axis.y(run.fitness or 0)}" r="2.5" fill="{colour}" opacity="0.45"/>'


def _staircase(
    axis: _Axis, runs: Sequence[StoredRun], contests: Sequence[Contest], ends: Mapping[int, int]
) -> str:
    """Levels are means over the same tasks where there are enough, so that easier tasks do not look like a gain."""
    champions = {contest.id: contest.champion_id for contest in contests}
    in_force = [
        champions.get(run.contest_id or 0, run.config_id) if run.role == "challenger" else run.config_id
        for run in runs
    ]
    steps = [(max(index - 1, 0), index, config) for index, config in enumerate(in_force)]
    end = len(runs) - 1
    steps += [
        (end, end + 1, c.challenger_id) for c in contests if c.status == "adopted" and ends.get(c.id) == end
    ]
    by_task = {
        config: {run.task_id: run.fitness or 0 for run in reversed(runs) if run.config_id == config}
        for config in {config for *_, config in steps}
    }
    by_task = {config: own for config, own in by_task.items() if own}
    shared = set.intersection(*(set(own) for own in by_task.values())) if by_task else set()
    levels = {
        config: axis.y(fmean(own[task] for task in (shared if len(shared) >= _FEWEST_SHARED else own)))
        for config, own in by_task.items()
    }
    points = (f"{axis.x(at)},{levels[config]}" for *span, config in steps if config in levels for at in span)
    return f'<polyline points="{" ".join(points)}" fill="none" stroke="{BLUE}" stroke-width="2"/>'


def _contests(axis: _Axis, contests: Sequence[Contest], ends: Mapping[int, int]) -> Iterator[str]:
    for end in dict.fromkeys(ends[contest.id] for contest in contests):
        numbers = ",".join(str(contest.id) for contest in contests if ends[contest.id] == end)
        yield _text(axis.x(end), _TOP - 8, numbers, anchor="middle")
    for row, contest in enumerate(contests):
        colour, dashes = (_GREEN, "none") if contest.status == "adopted" else (INK, "2 4")
        line = f"M{axis.x(ends[contest.id])} {_TOP - 4}V{_BOTTOM}"
        yield f'<path d="{line}" stroke="{colour}" stroke-dasharray="{dashes}"/>'
        result = f"{contest.status}, {contest.outcome}" if contest.outcome else contest.status
        yield _text(
            _LEFT, _BOTTOM + 52 + _LINE * row, f"{contest.id}. {subject(contest)[:60]}: {result}", colour
        )


def _held_out(adopted: Sequence[tuple[Contest, Gain | None]], top: int) -> Iterator[str]:
    """Each gain as a bar on a scale of its own, with no gain in the middle."""
    reach = max([0.05, *(abs(end) for _, gain in adopted if gain for end in (gain.low, gain.high))])
    middle, bottom = (_LEFT + _RIGHT) / 2, top + 24 + _BAR * len(adopted)

    def x(gain: float) -> float:
        return round(middle + (_RIGHT - middle) * 0.9 * gain / reach, 1)

    yield _text(_LEFT, top + 12, "Gain on tasks that no contest used, with its 95% interval")
    for row, (contest, gain) in enumerate(adopted):
        y = top + 16 + _BAR * (row + 1)
        colour = _GREEN if gain and gain.low > 0 else INK
        said = gain.sentence if gain else "not checked yet; see `testgen evolve --compare`"
        yield _text(_LEFT, y - 20, f"{contest.id}. {subject(contest)[:60]}: {said}", colour)
        if gain:
            yield f'<path d="M{_LEFT} {y}H{_RIGHT}M{middle} {y - 9}v18" stroke="{INK}" opacity="0.5"/>'
            bar = f"M{x(gain.low)} {y - 6}v12m0 -6H{x(gain.high)}m0 -6v12"
            yield f'<path class="interval" d="{bar}" stroke="{colour}" stroke-width="2"/>'
            yield f'<rect x="{x(gain.mean) - 4}" y="{y - 4}" width="8" height="8" fill="{colour}"/>'
    if any(gain for _, gain in adopted):
        yield _text(middle, bottom + 16, "no gain", anchor="middle")


def _text(x: float, y: float, words: str, colour: str = INK, anchor: str = "start") -> str:
    return text(x, y, words, f'fill="{colour}" text-anchor="{anchor}"')
