from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, emit_text
from testgen.support.config.settings import flag_value


def command(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="A description, or a Harbor or Terminal-Bench folder. `-` reads standard input.",
        ),
    ],
    depth: Annotated[
        str, typer.Option("--depth", metavar="DEPTH", help="short or full: which steps the agent is to take.")
    ] = "full",
    as_json: options.Json = False,
) -> None:
    """Print a task, unchanged, inside the protocol's instructions.

    Example: `testgen wrap task.md | claude --print`
    """
    from testgen.experiments.trials.wrap import wrap
    from testgen.tasks.description import read_description

    text = read_description(task).text
    instruction = wrap(text, depth=flag_value("depth", depth))
    if as_json:
        emit_json({"task": text, "instruction": instruction})
    else:
        emit_text(instruction)
