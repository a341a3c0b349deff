from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.cli import options
from testgen.cli.output import emit_json, say, table

if TYPE_CHECKING:
    from testgen.guard.tasks.status import Status


def command(as_json: options.Json = False) -> None:
    """Say where the task stands, and what comes next.

    Example: `testgen status`
    """
    from testgen.guard.tasks.status import task_status

    show(task_status(Path.cwd()), as_json=as_json)


def show(status: "Status", *, as_json: bool) -> None:
    if as_json:
        return emit_json(asdict(status))
    say(f"Task {status.task}: {status.stage}. {status.summary}" if status.task else status.summary, "bold")
    preparing = status.stage in ("started", "described", "drafted", "vetted")
    for line in table(
        (name, path) for name, path in status.paths.items() if preparing or name in ("suite", "solution")
    ):
        say(f"  {line}")
    return say(f"Next: {status.next}")
