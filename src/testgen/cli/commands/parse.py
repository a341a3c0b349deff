from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, warn
from testgen.support.files import STDIN, display_name, read_text

AssumptionsFile = Annotated[
    str, typer.Argument(metavar="FILE", help="Assumptions, as Markdown or JSON. Default: standard input.")
]


def command(file: AssumptionsFile = STDIN, as_json: options.Json = False) -> None:
    """Print assumptions as JSON.

    Example: `testgen parse assumptions.md`
    """
    from testgen.assumptions import parse_assumptions

    assumptions = parse_assumptions(read_text(file), display_name(file))
    emit_json(assumptions.model_dump(mode="json"))
    for warning in assumptions.warnings:
        warn(warning)
