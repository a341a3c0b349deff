import sys
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.hook import answer, copies
from testgen.hook.task import find_task
from testgen.support.errors import InputError


def command(
    restore: Annotated[
        bool,
        typer.Option(
            "--restore", help="Undo a shell command's change to TestGen's records, or an early solution."
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Answer an agent's hook event, read from standard input. `testgen install` has the agent call it.

    Example: `testgen hook < event.json`
    """
    if restore:
        _restore(as_json=as_json)
    elif sys.stdin.isatty():
        raise InputError(
            "`testgen hook` reads an agent's event from a pipe. To try it, run `testgen doctor`."
        )
    else:
        emit_json(answer(sys.stdin.buffer.read()))


def _restore(*, as_json: bool) -> None:
    task = find_task([str(Path.cwd())])
    if task is None:
        raise InputError("No task is in progress here, so there is nothing to restore.")
    results = copies.restore(task)
    restored = [path for path, done in results.items() if done]
    failed = [path for path, done in results.items() if not done]
    if as_json:
        emit_json({"restored": restored, "not_restored": failed})
    else:
        say(
            f"Restored {', '.join(restored)}."
            if restored
            else "Restored nothing. For locked files, run `testgen lock --restore`."
        )
        if restored:
            say(f"What they held is kept for the user in {task.notes}/set-aside.", "dim")
        if failed:
            say(f"Could not restore {', '.join(failed)}. Use version control: `git restore FILE`.", "bad")
    raise typer.Exit(int(bool(failed)))
