import sys
from pathlib import Path
from typing import Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say
from testgen.hook import answer, copies
from testgen.hook.source import is_guarded
from testgen.hook.task import WatchedTask, find_task
from testgen.support.errors import InputError


def command(
    restore: Annotated[
        bool,
        typer.Option(
            "--restore",
            help="Undo a shell command's change to TestGen's records, or to source before the lock.",
        ),
    ] = False,
    changed: Annotated[
        bool,
        typer.Option("--changed", hidden=True, help="For the hook: the source that has changed."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Answer an agent's hook event, read from standard input. `testgen install` has the agent call it.

    Example: `testgen hook < event.json`
    """
    if restore:
        _restore(as_json=as_json)
    elif changed:
        from testgen.workspace.base import content, digest

        task = _task()
        emit_json(
            {"changed": {name: digest(content(Path(task.root), name)) for name in _changed_source(task)}}
        )
    elif sys.stdin.isatty():
        raise InputError(
            "`testgen hook` reads an agent's event from a pipe. To try it, run `testgen doctor`."
        )
    else:
        emit_json(answer(sys.stdin.buffer.read()))


def _task() -> WatchedTask:
    task = find_task([str(Path.cwd())])
    if task is None:
        raise InputError("No task is in progress here, so there is nothing to restore.")
    return task


def _changed_source(task: WatchedTask) -> dict[str, bytes | None]:
    """As it was when the task began."""
    from testgen.guard.tasks.written_tests import has_only_new_tests
    from testgen.tasks.state import require_task
    from testgen.workspace.base import content

    undo = require_task(Path(task.root)).base.undo().files
    return {
        name: old
        for name, old in undo.items()
        if is_guarded(task, name, exists=old is not None)
        if not has_only_new_tests(name, old, content(Path(task.root), name))
    }


def _restore(*, as_json: bool) -> None:
    results = copies.restore_records(_task())
    task = _task()  # The lock itself may just have come back.
    results |= copies.put_back(task, {} if task.is_locked else _changed_source(task))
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
