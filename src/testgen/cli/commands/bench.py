import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import count, emit_json, say, table
from testgen.cli.progress import Display
from testgen.config import load_settings
from testgen.errors import InputError

if TYPE_CHECKING:
    from testgen.bench.recorded.table import Table


def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder of recordings.")],
    variant: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    task: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this task. Repeatable.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="At most this many tasks.")] = None,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many tasks first.")] = 0,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Shuffle the tasks first.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Tasks at a time.")] = None,
    scheduler: options.Scheduler = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Measure the quality of suites beside their baselines.

    Example: `testgen bench data/`
    """
    from testgen.bench.recorded.table import bench_recordings
    from testgen.bench.recorded.variants import pick_variants
    from testgen.bench.resuming import Crew
    from testgen.bench.slices import Slice

    if not data.is_dir():
        raise InputError(f"{data}: no such folder. Name the folder that holds the recordings.")
    settings = load_settings(Path.cwd(), sandbox=sandbox)
    chosen = Slice(tuple(task or ()), seed, offset, limit)
    with Display() as display:
        crew = Crew(jobs or os.cpu_count() or 1, scheduler, display)
        tables = bench_recordings(data, pick_variants(variant or []), chosen, settings.sandbox, crew)
    if as_json:
        emit_json({"tables": [*map(asdict, tables)]})
    else:
        for each in tables:
            _print_recorded(each)


def _print_recorded(result: "Table") -> None:
    say(f"{result.title}: {count(len(result.tasks), 'task')}", "bold")
    head = ("Suite", "Rejects reference", "Planted caught", "Subtle caught", "Correct rejected", "Tests")
    rows = [
        (
            r.title,
            r.rejects_reference,
            r.planted_caught,
            r.subtle_caught,
            r.correct_rejected,
            f"{r.median_blocking:g}",
        )
        for r in result.rows
    ]
    say("\n".join(table([head, *rows])))
