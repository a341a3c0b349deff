"""The flags with which `stats` and `export` choose runs."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Option

from testgen.cli.options import task_types
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.store import RunFilter

TaskId = Annotated[str | None, Option("--task", metavar="ID", help="Only runs on this task.")]
TaskType = Annotated[
    str | None,
    Option("--task-type", metavar="TYPE", help="Only runs on tasks of this type.", autocompletion=task_types),
]
OfModel = Annotated[str | None, Option("--model", metavar="NAME", help="Only runs of this model.")]
Since = Annotated[
    str | None,
    Option(
        "--since",
        metavar="WHEN",
        help="Only runs since a date or time (UTC), or in the last 30m, 12h, 7d or 2w.",
    ),
]
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def run_filter(task: str | None, task_type: str | None, since: str | None, model: str | None) -> "RunFilter":
    from testgen.store import RunFilter

    moment = None if since is None else _moment(since)
    return RunFilter(task_id=task, task_type=task_type and task_type.lower(), since=moment, model=model)


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(
            r"(\d+(?:\.\d+)?) *(m|min|minute|h|hour|d|day|w|week)s?(?: ago)?", text.strip().lower()
        ):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2][0]]: float(ago[1])})
        moment = datetime.fromisoformat(text.strip().upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--since {text}: not a time. Write 2026-03-01, 2026-03-01T14:30 or 7d.") from None
