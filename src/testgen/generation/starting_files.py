"""Choose a task of a task set, and put the files that it starts with into a workspace."""

import random
from collections.abc import Iterator
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.events import Listener, Notice
from testgen.support.files import read_bytes, write_atomic
from testgen.tasks.layout import inside
from testgen.tasks.records import Task
from testgen.tasks.sets.reader import pick_task, read_task_set
from testgen.tasks.sets.records import TaskEntry
from testgen.workspace.listing import list_files

_MAX_FILE_BYTES = 500_000_000


def choose_task(task_set: Path, task_id: str | None, listener: Listener) -> TaskEntry:
    """The task with this id, or else any."""
    entries = read_task_set(task_set)
    if task_id is not None:
        return pick_task(entries, task_id)
    entry = random.choice(entries)
    listener(Notice(f"Picked {entry.id}: {entry.description.strip().partition(chr(10))[0][:100]}"))
    return entry


def lay_out(entry: TaskEntry, workspace: Path, *, force: bool = False) -> Task:
    """Nothing is written unless all of it can be: inside the workspace, and over no file that differs."""
    files = dict(_starting_files(entry))
    for name, content in files.items():
        path = workspace / name
        if inside(workspace, name) is None or path.is_dir():
            raise InputError(f"{entry.id}: its file {name} cannot go in this workspace. Use an empty folder.")
        if path.exists() and not force and read_bytes(path, _MAX_FILE_BYTES) != content:
            raise InputError(
                f"{name}: {entry.id} starts with another version of this file. "
                "Use an empty folder, or replace it with --force."
            )
    for name, content in files.items():
        write_atomic(workspace / name, content)
    return Task(entry.name, entry.description, workspace, entry.solution)


def _starting_files(entry: TaskEntry) -> Iterator[tuple[str, bytes]]:
    if folder := entry.workspace:
        plain = (name for name in list_files(folder) if inside(folder, name) and (folder / name).is_file())
        yield from ((name, read_bytes(folder / name, _MAX_FILE_BYTES)) for name in plain)
    yield from ((name, text.encode(errors="replace")) for name, text in entry.files.items())
