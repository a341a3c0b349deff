"""One plot for each curve that has data."""

from pathlib import Path

from testgen.experiments.trials.curves.chart import OPENING, Chart, draw
from testgen.experiments.trials.curves.records import Curves
from testgen.store.export import check_replaceable
from testgen.support.files import write_atomic

_OVERLAP_AIM = 0.8


def plots_of(curves: Curves) -> dict[str, str]:
    """SVG by file name."""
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
    return {name: draw(chart) for name, chart in charts.items() if chart.rows}


def write_plots(curves: Curves, folder: Path, *, force: bool) -> list[Path]:
    """Only earlier plots of TestGen's are replaced, and nothing is written unless all can be."""
    plots = {folder / name: svg for name, svg in plots_of(curves).items()}
    for path in plots:
        check_replaceable(path, force, (OPENING,))
    for path, svg in plots.items():
        write_atomic(path, svg)
    return list(plots)
