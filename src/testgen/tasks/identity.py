"""Which task the user means. It goes by what they say, and never by how alike two descriptions are.

They mean an open task when they give its name, its very text, or the file that they gave before with the same
title, edited or not.
"""

import hashlib
import itertools
import os
from pathlib import Path

from testgen.support.errors import InputError
from testgen.tasks.description import task_name
from testgen.tasks.layout import DEFAULT_SUITE, inside
from testgen.tasks.records import Description
from testgen.tasks.state import ANY_FILE, FOLDER, TaskState, active_task, all_tasks


def find_task(workspace: Path, description: Description, solution: str | None = None) -> TaskState | None:
    """The open task that is meant, if any. `solution` is the file that the user named for it."""
    active = active_task(workspace)
    if active and _is_meant(active, description, solution):
        return active
    if active and active.lock_file.exists():
        raise InputError(
            f"The task {active.task.name} is locked and still in progress. End it with `testgen finish` first."
        )
    others = (state for state in all_tasks(workspace) if state.status == "open")
    return next((state for state in others if _is_meant(state, description, solution)), None)


def sources_with(known: TaskState | None, description: Description, workspace: Path) -> tuple[str, ...]:
    """The sources of a task, once it has been given this description."""
    source = _source(description, workspace)
    return tuple(dict.fromkeys([*(known.sources if known else ()), *filter(None, [source])]))


def own_name(workspace: Path, description: Description) -> str:
    """A name for a new task. A suite is named after its task, and must not take the place of another's."""
    taken = {
        state.task.name
        for state in all_tasks(workspace)
        if state.suite != DEFAULT_SUITE and (state.status == "open" or (workspace / state.suite).exists())
        if not has_text(state, description.text)
    }
    names = (description.name + f"_{number}" * (number > 1) for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def set_aside_by(state: TaskState) -> list[str]:
    """What to tell the user when this task is about to take the place of the one in progress."""
    active = active_task(state.task.workspace)
    if active is None or active.folder == state.folder:
        return []
    name = active.folder.name
    return [f"This is another task than {name}, which stays open. `testgen start --name {name}` takes it up."]


def has_text(state: TaskState, text: str) -> bool:
    return state.task.description.split() == text.split()


def _is_meant(state: TaskState, description: Description, solution: str | None) -> bool:
    workspace = state.task.workspace
    if description.is_named:
        return description.name == state.folder.name
    if has_text(state, description.text):
        return True
    source = _source(description, workspace)
    if not source or (solution and inside(workspace, solution) != state.task.solution):
        return False
    return source in state.sources or (ANY_FILE in state.sources and description.name == state.task.name)


def _source(description: Description, workspace: Path) -> str:
    """One file may serve task after task, so its title, or else the function that it asks for, counts too."""
    if description.file is None:
        return ""
    path = os.path.relpath(os.path.realpath(description.file), os.path.realpath(workspace))
    said = os.fsencode(f"{path}\0{task_name('', description.text)}")
    return "" if path.startswith(f"{FOLDER}/tasks/") else hashlib.sha256(said).hexdigest()[:12]
