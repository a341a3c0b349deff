"""One plot for each curve that has data: shares as dots with their intervals, in SVG for light and dark pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from testgen.experiments.bench.intervals import Share
from testgen.experiments.trials.curves.records import Curves
from testgen.store.export import check_replaceable
from testgen.support.files import write_atomic
from testgen.support.svg import BLUE, INK, ORANGE, escaped, text

OPENING = '<svg class="testgen-curve" '
_WIDTH, _LEFT, _RIGHT, _TOP = 640, 130, 510, 78
_LINE, _GAP, _MAX_LABEL = 20, 14, 16
_COLOURS = (BLUE, ORANGE)
_OVERLAP_AIM = 0.8


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Share]]]
    """A label, and a share for each series."""
    aim: float | None = None


def draw(chart: Chart) -> str:
    pitch = _LINE * len(chart.series) + _GAP
    bottom = _TOP + pitch * len(chart.rows) - _GAP
    parts = [
        f'{OPENING}xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {bottom + 56}" '
        f'role="img" font-family="system-ui, DejaVu Sans, sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escaped(chart.title)}</title>",
        text(16, 26, chart.title, 'font-size="16" font-weight="600"'),
        *_legend(chart.series),
        *_axis(bottom + 6, chart.aim),
        *(part for at, row in enumerate(chart.rows) for part in _row(*row, top=_TOP + at * pitch)),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _legend(series: Sequence[str]) -> Iterator[str]:
    x = 22
    for index, name in enumerate(series):
        yield _mark(x, 48, index)
        yield text(x + 11, 52.5, name)
        x += 36 + 7 * len(name)


def _axis(bottom: int, aim: float | None) -> Iterator[str]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{_x(share)} {_TOP - 6}V{bottom}" stroke="{INK}" opacity="0.25"/>'
        yield text(_x(share), bottom + 17, f"{share:.0%}", 'text-anchor="middle"')
    if aim is not None:
        yield f'<path d="M{_x(aim)} {_TOP - 6}V{bottom}" stroke="{INK}" stroke-dasharray="4 3"/>'
        yield text(_x(aim), _TOP - 11, f"aim {aim:.0%}", 'text-anchor="middle" font-size="11"')
    yield text(
        _x(0.5),
        bottom + 38,
        "Lines are 95% intervals; n counts trials.",
        'text-anchor="middle" font-size="11"',
    )


def _row(label: str, shares: Sequence[Share], top: int) -> Iterator[str]:
    shown = label if len(label) <= _MAX_LABEL else label[: _MAX_LABEL - 1] + "…"
    yield text(_LEFT - 16, top + _LINE * len(shares) / 2 + 4.5, shown, 'text-anchor="end"')
    for index, share in enumerate(shares):
        y, colour = top + _LINE * (index + 0.5), _COLOURS[index]
        if share.value is not None:
            yield (
                f'<path d="M{_x(share.low)} {y}H{_x(share.high)}" stroke="{colour}" stroke-width="3" '
                'stroke-linecap="round" opacity="0.55"/>'
            )
            yield _mark(_x(share.value), y, index)
            yield text(
                _RIGHT + 56,
                y + 4.5,
                f"{share.value:.0%}",
                f'text-anchor="end" fill="{colour}" font-weight="600"',
            )
        yield text(_RIGHT + 66, y + 4.5, f"n={share.total}")


def _mark(x: float, y: float, series: int) -> str:
    """Series differ in shape too, for readers who cannot tell the colours apart."""
    if series:
        return f'<path d="M{x} {y - 6}l6 6-6 6-6-6z" fill="{_COLOURS[series]}"/>'
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{_COLOURS[series]}"/>'


def _x(share: float) -> float:
    return round(_LEFT + (_RIGHT - _LEFT) * share, 1)


def plots_of(curves: Curves) -> dict[str, str]:
    """SVG by file name."""
    return {name: draw(chart) for name, chart in charts_of(curves).items()}


def charts_of(curves: Curves) -> dict[str, Chart]:
    """Those that have data, by file name."""
    arms = curves.comparison
    charts = {
        "prediction.svg": Chart(
            "Hidden tests passed, by difficulty",
            ("when own tests passed", "when own tests failed"),
            [(row.difficulty, (row.when_passed, row.when_failed)) for row in curves.prediction],
        ),
        "iterations.svg": Chart(
            "Hidden tests passed, by iterations",
            ("trials with the protocol",),
            [
                (f"{row.iterations} run{'s' * (row.iterations != '1')}", (row.solved,))
                for row in curves.iterations
            ],
        ),
        "overlap.svg": Chart(
            "Overlap with the hidden tests, on behaviour",
            ("their rejections shared", "Jaccard index"),
            [(row.difficulty, (row.shared, row.jaccard)) for row in curves.overlap],
            aim=_OVERLAP_AIM,
        ),
        "comparison.svg": Chart(
            "Tasks solved, with and without the protocol",
            ("hidden tests passed",),
            [("with", (arms.with_protocol.solved,)), ("without", (arms.without_protocol.solved,))]
            if arms
            else [],
        ),
    }
    return {name: chart for name, chart in charts.items() if chart.rows}


def write_plots(curves: Curves, folder: Path, *, force: bool) -> list[Path]:
    """Only earlier plots of TestGen's are replaced, and nothing is written unless all can be."""
    plots = {folder / name: svg for name, svg in plots_of(curves).items()}
    for path in plots:
        check_replaceable(path, force, (OPENING,))
    for path, svg in plots.items():
        write_atomic(path, svg)
    return list(plots)
