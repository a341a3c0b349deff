from testgen.cli import options
from testgen.cli.commands.parse import AssumptionsFile
from testgen.cli.output import emit_json, emit_text, warn
from testgen.support.files import STDIN, display_name, read_text


def command(file: AssumptionsFile = STDIN, as_json: options.Json = False) -> None:
    """Print a pytest scaffold with one failing test for each cell and criterion of the assumptions.

    Example: `testgen expand assumptions.md > draft.py`
    """
    from testgen.assumptions import expand, parse_assumptions

    assumptions = parse_assumptions(read_text(file), display_name(file))
    if as_json:
        emit_json({**assumptions.model_dump(mode="json"), "scaffold": expand(assumptions)})
    else:
        emit_text(expand(assumptions))
    for warning in assumptions.warnings:
        warn(warning)
