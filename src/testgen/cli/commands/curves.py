from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import clip, emit_json, say, section, table
from testgen.cli.progress import Display
from testgen.support.config import load_settings
from testgen.support.config.settings import flag_value
from testgen.support.errors import InputError
from testgen.support.text import count

if TYPE_CHECKING:
    from testgen.experiments.bench.intervals import Share
    from testgen.experiments.trials.curves.records import Curves
    from testgen.store import Trial

_ROWS = 50


def command(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER]...", help="Trial folders or Harbor jobs. Default: the trials in the store."
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the plots here, as SVG.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's trials.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model's trials.")] = None,
    depth: Annotated[
        str | None,
        typer.Option(
            "--depth", metavar="DEPTH", help="Of the trials under the protocol, only short or full ones."
        ),
    ] = None,
    overlap: Annotated[
        bool,
        typer.Option("--overlap/--no-overlap", help="Measure overlap where it is missing. This runs tests."),
    ] = True,
    tasks: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The tasks, if they are no longer where the trials ran them."),
    ] = None,
    force: options.Force = False,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Relate agents' own tests to the hidden ones, and compare trials with and without the protocol.

    Example: `testgen curves trials/ --out plots/`
    """
    from testgen.experiments.trials.curves.compute import compute_curves, depth_of
    from testgen.experiments.trials.curves.overlap import with_overlap
    from testgen.experiments.trials.curves.plots import write_plots
    from testgen.experiments.trials.curves.sources import read_trials
    from testgen.store import Store

    settings = load_settings(Path.cwd(), sandbox=sandbox)
    with Store() as store:
        stored = store.trials.all()
    found = read_trials(folders) if folders else stored
    trials = [trial for trial in found if agent in (None, trial.agent) and model in (None, trial.model)]
    if depth := flag_value("depth", depth):
        trials = [trial for trial in trials if depth_of(trial) in (None, depth)]
    if found and not trials:
        raise InputError(f"No trial fits. These are by: {', '.join(compute_curves(found).agents)}.")
    with Display() as display:
        trials = with_overlap(trials, settings, tasks=tasks, measure=overlap, listener=display)
    _keep_overlap(trials, stored)
    curves = compute_curves(trials)
    plots = [str(path) for path in write_plots(curves, out, force=force)] if out else []
    if as_json:
        return emit_json(asdict(curves) | {"plots": plots})
    _print(curves)
    return section("Plots", plots)


def _keep_overlap(trials: "list[Trial]", stored: "list[Trial]") -> None:
    """The dashboard reads the store, and never runs tests."""
    from testgen.store import Store

    overlaps = {trial.folder: trial.overlap for trial in trials if trial.overlap}
    if stale := [row for row in stored if overlaps.get(row.folder, row.overlap) != row.overlap]:
        with Store("write") as store:
            for row in stale:
                store.trials.save(replace(row, overlap=overlaps[row.folder]))


def _print(curves: "Curves") -> None:
    from testgen.experiments.trials.curves.records import arm_rows

    if not curves.trials:
        return say("The store has no trials. Make some with `testgen run`, or name their folder.")
    errors = count(sum(curves.errors.values()), "error")
    say(
        f"{count(curves.trials, 'trial')}: {curves.verified} verified, {curves.unverified} not verified, {errors}.",
        "bold",
    )
    say(
        f"By {clip(', '.join(curves.agents))}."
        + " --agent and --model take one at a time." * (len(curves.agents) > 1)
    )
    _table(
        "1. Hidden tests passed, by what the own tests said",
        ("Difficulty", "Own passed", "Own failed", "They agree"),
        [
            (r.difficulty, *map(_share, (r.when_passed, r.when_failed, r.agreement)))
            for r in curves.prediction
        ],
    )
    _table(
        "2. Hidden tests passed, by iterations",
        ("Iterations", "Passed"),
        [(row.iterations, _share(row.solved)) for row in curves.iterations],
    )
    _table(
        "3. Overlap with the hidden tests, over mutants and wrong solutions",
        ("Difficulty", "Their rejections shared", "Jaccard index", "Accepts the reference"),
        [(r.difficulty, *map(_share, (r.shared, r.jaccard, r.accepts_reference))) for r in curves.overlap],
    )
    section("Overlap not measured", _reasons(curves.overlap_unmeasured))
    if set(curves.depths) - {"full"}:
        section("By depth, which --depth takes one at a time", table(arm_rows(curves.depths)))
    if both := curves.comparison:
        section("With and without the protocol", [*table(both.rows()), both.conclusion()])
    section("Errors, which are in no rate", _reasons(curves.errors))
    if curves.unverified:
        say(
            "\nA trial that was not verified is left out of 1 and 2, and is unsolved in the comparison.",
            "note",
        )
        say("`testgen run --always-verify` avoids that bias.", "note")
    return say("\nIn brackets: 95% confidence intervals. n counts trials.", "dim")


def _table(title: str, head: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    section(title, table([head, *rows]) if rows else ["No trial has the data for this."], _ROWS)


def _share(share: "Share") -> str:
    return f"{share} n={share.total}" if share.total else "-"


def _reasons(counts: dict[str, int]) -> list[str]:
    return [f"{count(number, 'trial')}: {reason}" for reason, number in counts.items()]
