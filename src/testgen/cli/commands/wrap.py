from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, emit_text


def command(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="A description, or a Harbor or Terminal-Bench folder. `-` reads standard input.",
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """Print a task, unchanged, inside the protocol's instructions.

    Example: `testgen wrap task.md | claude --print`
    """
    from testgen.experiments.trials.wrap import wrap
    from testgen.tasks.description import read_description

    text = read_description(task).text
    if as_json:
        emit_json({"task": text, "instruction": wrap(text)})
    else:
        emit_text(wrap(text))
