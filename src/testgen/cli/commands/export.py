from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.history import OfModel, Since, TaskId, TaskType, run_filter
from testgen.cli.output import emit_json, emit_text, say
from testgen.support.errors import InputError
from testgen.support.files import STDIN, write_atomic
from testgen.support.text import count


def command(
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="json|csv",
            help="json (default) holds runs, configurations, contests and trials; csv holds the runs.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--out", "--output", metavar="FILE", help="Where to write. Default: standard output."),
    ] = None,
    task: TaskId = None,
    task_type: TaskType = None,
    since: Since = None,
    model: OfModel = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write the saved runs as JSON or CSV.

    Example: `testgen export --format csv --out runs.csv`
    """
    from testgen.store import Store, export

    output = None if str(output) == STDIN else output
    form = _format(form, output, as_json)
    only = run_filter(task, task_type, since, model)
    if output:
        export.check_replaceable(output, force)
    with Store() as store:
        text = "".join((export.as_csv if form == "csv" else export.as_json)(store, only))
        runs = store.runs.count(only)
    if not output:
        emit_text(text)
        return
    write_atomic(output, text)
    if as_json:
        emit_json({"output": str(output), "format": form, "total_runs": runs})
    else:
        say(f"Wrote {count(runs, 'run')} to {output}.")


def _format(given: str | None, output: Path | None, as_json: bool) -> str:
    form = (given or ("csv" if output and output.suffix.lower() == ".csv" else "json")).lower()
    if form not in ("json", "csv"):
        raise InputError(f"--format {given}: not a format. Choose json or csv.")
    if form == "csv" and as_json and not output:
        raise InputError("--json keeps standard output for JSON. Add --out FILE for the CSV.")
    return form
