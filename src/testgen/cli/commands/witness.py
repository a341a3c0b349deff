from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.support.errors import InputError
from testgen.tasks.state import require_task


def command(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="A solution to store: a file, a folder, or `-` for standard input."
        ),
    ] = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Forget the stored witnesses, as after a change of interface.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print a witness's brief or, given a solution, store it out of sight for `vet`.

    Example: `testgen witness - < attempt.py`
    """
    from testgen.install.witnesses import clear_witnesses, store_witness, witness_brief

    if clear and source is not None:
        raise InputError("--clear takes no file. Clear first, then store the new witness.")
    state = require_task(Path.cwd())
    document: dict[str, object]
    if clear:
        clear_witnesses(state)
        document, text = {"witnesses": 0}, "No witnesses are stored now."
    elif source is None:
        text = witness_brief(state)
        document = {"brief": text}
    else:
        stored = store_witness(state, source)
        document, text = {"witnesses": stored}, f"Stored. Witnesses so far: {stored}."
    if as_json:
        emit_json(document)
    else:
        say(text)
