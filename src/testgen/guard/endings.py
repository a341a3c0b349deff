"""How and when a task ended."""

from dataclasses import asdict, dataclass
from pathlib import Path

from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, active_task, all_tasks
from testgen.tasks.stored import damaged, read_record, write_record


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
    path = state.folder / "ending.json"
    if not path.exists():
        return None
    record = read_record(path)
    try:
        return Ending(str(record["status"]), str(record["reason"]), int(record["number"]), record["warnings"])
    except (KeyError, TypeError, ValueError):
        raise damaged(path) from None


def ended_tasks(workspace: Path) -> list[tuple[TaskState, Ending]]:
    """Oldest first."""
    ended = [(state, ending) for state in all_tasks(workspace) if (ending := load_ending(state))]
    return sorted(ended, key=lambda pair: pair[1].number)


def end_task(state: TaskState, status: str, reason: str, warnings: list[str]) -> Ending:
    number = max((ending.number for _, ending in ended_tasks(state.task.workspace)), default=0) + 1
    ending = Ending(status, reason, number, warnings)
    write_record(state.folder / "ending.json", **asdict(ending))
    state.close(status)
    return ending


def task_to_verify(workspace: Path, name: str | None = None) -> TaskState:
    """The one named, else the one in progress, else the locked one that ended last."""
    if name is None and (active := active_task(workspace)):
        return active
    locked = {state.folder.name: state for state in all_tasks(workspace) if state.lock_file.exists()}
    if name is not None and name not in locked:
        raise InputError(
            f"--task {name}: no locked task has this name. There are: {', '.join(locked) or 'none'}."
        )
    if not locked:
        raise InputError("Nothing is locked here. Run `testgen lock` first, before the solution is written.")
    order = {state.folder.name: ending.number for state, ending in ended_tasks(workspace)}
    # A locked task with no recorded ending is still open, whatever points to it.
    return locked[name or max(locked, key=lambda found: order.get(found, float("inf")))]
