"""Which tasks bind the work: those that this branch began or went on with. A merged task binds nothing."""

from contextlib import suppress
from pathlib import Path

from testgen.guard.tasks.endings import load_ending
from testgen.support.errors import InputError
from testgen.tasks.state import FOLDER, TaskState, active_task, all_tasks
from testgen.workspace.branches import branch_point
from testgen.workspace.git import Git

_TASKS = f"{FOLDER}/tasks"


def tasks_since(workspace: Path, commit: str) -> list[TaskState]:
    """The tasks whose records differ from a commit's, or are not tracked at all. Those that ended first lead."""
    git = Git(workspace)
    changed = {_name(path) for path in git.changes(commit)}
    merged = {
        _name(path) for path in git.tell("ls-tree", "-r", "--name-only", commit, "--", _TASKS).split("\n")
    }
    # Records that git ignores say nothing of the branch that they were made on.
    is_new = (state for state in all_tasks(workspace) if state.folder.name in changed - {""})
    active = [state for state in (active_task(workspace),) if state and state.folder.name not in merged]
    return _in_order(list({state.folder.name: state for state in (*is_new, *active)}.values()))


def removed_locks(workspace: Path, commit: str) -> list[str]:
    """The tasks that the branch locked in one commit, and whose lock is gone now."""
    listing = (
        "log",
        "--no-merges",
        "--diff-filter=A",
        "--no-renames",
        "--relative",
        "--name-only",
        "--format=",
    )
    added = Git(workspace).ask(*listing, f"{commit}..HEAD", "--", _TASKS).split("\n")
    return sorted({_name(p) for p in added if p.endswith("/lock.json") and not (workspace / p).exists()})


def branch_tasks(workspace: Path) -> list[TaskState]:
    """On the default branch, those of its last commit count too. Where git keeps no records, the last task."""
    git = Git(workspace)
    with suppress(InputError):
        point = branch_point(git)
        if git.ask("ls-files", "--cached", "--others", "--exclude-standard", "--", _TASKS):
            tasks = tasks_since(workspace, point.commit)
            if tasks or not point.is_own:
                return tasks
            if parent := git.commit("HEAD^"):
                return tasks_since(workspace, parent)
            return _in_order(all_tasks(workspace))[-git.is_shallow :]
    return _in_order(all_tasks(workspace))[-1:]


def later_tasks(state: TaskState) -> list[TaskState]:
    """Those that had not ended when this one did."""
    tasks = _in_order(all_tasks(state.task.workspace)) if state.status != "open" else []
    return [other for other in tasks if _place(other) > _place(state) and other.status != "abandoned"]


def tasks_to_verify(workspace: Path, name: str | None = None) -> list[TaskState]:
    """The one named, else the one in progress, else the branch's."""
    if name is None and (active := active_task(workspace)):
        return [active]
    locked = {state.folder.name: state for state in all_tasks(workspace) if state.lock_file.exists()}
    if name is not None and name not in locked:
        raise InputError(
            f"--task {name}: no locked task has this name. There are: {', '.join(locked) or 'none'}."
        )
    if not locked:
        raise InputError(
            "Nothing is locked here. Run `testgen lock` before the solution is written, or `testgen check` after."
        )
    return [locked[name]] if name else branch_tasks(workspace)


def _in_order(tasks: list[TaskState]) -> list[TaskState]:
    return sorted(tasks, key=_place)


def _place(state: TaskState) -> float:
    ending = load_ending(state)
    return ending.number if ending else float("inf")


def _name(path: str) -> str:
    return path.split("/")[2] if path.startswith(f"{_TASKS}/") else ""
