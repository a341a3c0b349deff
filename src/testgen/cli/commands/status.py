from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.cli import options
from testgen.cli.output import emit_json, say, table
from testgen.tasks.layout import DEFAULT_SOLUTION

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
    depth = f", at {status.depth} depth" * bool(status.depth)
    say(
        f"Task {status.task}{depth}: {status.stage}. {status.summary}" if status.task else status.summary,
        "bold",
    )
    preparing = status.stage in ("started", "described", "drafted", "vetted")
    # Until the lock, a short task has no file that TestGen knows of.
    shown = ("suite",) if not preparing else () if status.depth == "short" else status.paths
    paths = {name: path for name, path in status.paths.items() if name in shown}
    if paths.get("solution") == DEFAULT_SOLUTION and not paths["suite"].endswith(".py"):
        del paths["solution"]  # nobody has named one
    for line in table(paths.items()):
        say(f"  {line}")
    return say(f"Next: {status.next}")
