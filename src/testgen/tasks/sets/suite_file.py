"""Turn a task of a suite file into a `TaskEntry`."""

import os
from pathlib import Path, PurePosixPath

from testgen.tasks.description import task_name
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.harbor import is_harbor_task
from testgen.tasks.sets.records import AnswerKey, TaskEntry


def suite_entry(task: Fields, base: Path) -> TaskEntry:
    """`base` is the suite file's folder, which `source_path` is relative to."""
    id, description = task.required("id"), task.required("description")
    source = base / name if (name := task.text("source_path")) else None
    folder = source if source and is_harbor_task(source) else None
    files = task.table("files")
    return TaskEntry(
        id=id,
        name=task_name(id, description),
        description=description,
        difficulty=(task.text("difficulty") or "").strip(" .").lower() or None,
        category=task.text("category"),
        entry_point=task.text("entry_point"),
        files={_inside(path, task, "files"): files.text(path) or "" for path in files.values},
        workspace=source if source and not folder and os.path.isdir(source) else None,  # noqa: PTH112
        solution=_inside(task.text("solution_path") or "solution.py", task, "solution_path"),
        title=task.text("name") or "",
        tags=task.words("tags"),
        timeout_seconds=task.number("timeout_seconds"),
        verification=task.values.get("verification"),
        folder=folder,
        key=_key(task),
    )


def _inside(path: str, task: Fields, field: str) -> str:
    relative = PurePosixPath(path.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise task.wrong(field, f"a path inside the workspace, not {path!r}")
    return str(relative)


def _key(task: Fields) -> AnswerKey | None:
    if not (reference := task.text("reference")):
        return None
    return AnswerKey(reference, task.text("hidden_tests") or "", task.words("wrong_solutions"))
