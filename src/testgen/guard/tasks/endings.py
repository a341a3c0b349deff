"""How and when a task ended."""

from dataclasses import asdict, dataclass
from pathlib import Path

from testgen.tasks.state import TaskState, all_tasks
from testgen.tasks.stored import damaged


@dataclass(frozen=True)
class Ending:
    status: str
    """`finished` or `abandoned`."""
    reason: str
    number: int
    """Its place among the workspace's endings."""
    warnings: list[str]
    """Those of the verdict that it passed."""


def load_ending(state: TaskState) -> Ending | None:
    if (record := state.part("ending")) is None:
        return None
    try:
        return Ending(str(record["status"]), str(record["reason"]), int(record["number"]), record["warnings"])
    except (KeyError, TypeError, ValueError):
        raise damaged(state.place_of("ending")) from None


def ended_tasks(workspace: Path) -> list[tuple[TaskState, Ending]]:
    """Oldest first."""
    ended = [(state, ending) for state in all_tasks(workspace) if (ending := load_ending(state))]
    return sorted(ended, key=lambda pair: pair[1].number)


def end_task(state: TaskState, status: str, reason: str, warnings: list[str]) -> Ending:
    number = max((ending.number for _, ending in ended_tasks(state.task.workspace)), default=0) + 1
    ending = Ending(status, reason, number, warnings)
    state.save_part("ending", **asdict(ending))
    state.close(status)
    return ending
