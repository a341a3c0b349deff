from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, require_task


def command(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="A solution to store: a file, a diff, a folder, or `-` for standard input."
        ),
    ] = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Forget the stored witnesses, as after a change of interface.")
    ] = False,
    best: Annotated[
        bool, typer.Option("--best", help="After the lock, put the best witness's code into the workspace.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="With --best, replace source that was edited.")
    ] = False,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Print a witness's brief or, given a solution, store it out of sight for `vet`. Or start from the best one.

    Example: `testgen witness - < attempt.py`
    """
    from testgen.install.witnesses import clear_witnesses, store_witness, witness_brief

    if clear + best + (source is not None) > 1:
        raise InputError("A file, --clear and --best each do another thing. Give one at a time.")
    state = require_task(Path.cwd())
    document: dict[str, object]
    if clear:
        clear_witnesses(state)
        document, text = {"witnesses": 0}, "No witnesses are stored now."
    elif best:
        document, text = _adopt(state, sandbox, force=force)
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


def _adopt(state: TaskState, sandbox: str | None, *, force: bool) -> tuple[dict[str, object], str]:
    from testgen.guard.records import some
    from testgen.guard.tasks.head_start import adopt_best_witness
    from testgen.guard.verdict.verify import settings_at_the_lock

    start = adopt_best_witness(state, settings_at_the_lock(state, sandbox=sandbox), force=force)
    fails = f" It fails {some(start.fails)}." * bool(start.fails)
    return asdict(start), (
        f"Wrote {', '.join(start.files)} from {start.witness}.{fails} The verdict will not count its votes.\n"
        f"Next: read it as you would a colleague's change, improve it, then {state.judge}."
    )
