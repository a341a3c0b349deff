from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.commands.parse import AssumptionsFile
from testgen.cli.output import emit_json, emit_text, warn
from testgen.support.files import STDIN, display_name, read_text


def command(
    file: AssumptionsFile = STDIN,
    framework: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The test framework. Default: the task's, or the project's."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print a scaffold in the project's test framework, with one failing test for each cell and criterion.

    Example: `testgen expand assumptions.md > draft.py`
    """
    from testgen.assumptions import parse_assumptions
    from testgen.frameworks.scaffold import scaffold

    assumptions = parse_assumptions(read_text(file), display_name(file))
    written = scaffold(assumptions, Path.cwd(), framework)
    if as_json:
        emit_json({**assumptions.model_dump(mode="json"), "scaffold": written})
    else:
        emit_text(written)
    for warning in assumptions.warnings:
        warn(warning)
