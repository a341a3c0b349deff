"""Read a task set in any format, and pick a task from it."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from testgen.support.errors import InputError
from testgen.support.files import decode, display_name, json_errors, read_bytes
from testgen.tasks.description import task_name
from testgen.tasks.sets.benchmarks import benchmark_entry
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task
from testgen.tasks.sets.records import AnswerKey, TaskEntry

MAX_SET_BYTES = 200_000_000
_GZIP_MARK = b"\x1f\x8b"
_VISIBLE = re.compile(r"\S")


def read_task_set(path: str | Path) -> list[TaskEntry]:
    """The tasks of a suite file, a benchmark's JSONL, or a folder with one benchmark task or many."""
    path = Path(path)
    entries = _read_folder(path) if os.path.isdir(path) else _read_file(path)  # noqa: PTH112
    if not entries:
        raise InputError(
            f"{path}: holds no tasks. Name a suite file, a benchmark's JSONL or a folder of Harbor tasks."
        )
    id, count = Counter(entry.id for entry in entries).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}: {count} tasks have the id {id!r}. Give each its own.")
    return entries


def pick_task(entries: Sequence[TaskEntry], id: str) -> TaskEntry:
    """The task with this id. A name, another letter case or `2` for `Mbpp/2` will do if it fits only one."""
    wanted = id.strip().lower()
    exact = [entry for entry in entries if entry.id == id]
    fitting = exact or [entry for entry in entries if wanted in _spellings(entry)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(f"{id!r} fits several tasks: {', '.join(e.id for e in fitting[:8])}. Give one id.")
    from difflib import get_close_matches

    ids = [entry.id for entry in entries]
    nearest = get_close_matches(id, ids, n=5) or ids[:5]
    raise InputError(f"No task has the id {id!r}. Give an id such as {', '.join(nearest)}.")


def _spellings(entry: TaskEntry) -> set[str]:
    id = entry.id.lower()
    # HumanEvalPack renames HumanEval/0 to Python/0.
    return {
        id,
        id.rpartition("/")[2],
        id.replace("python/", "humaneval/"),
        entry.name,
        entry.title.lower(),
    } - {""}


def _read_folder(folder: Path) -> list[TaskEntry]:
    if is_harbor_task(folder):
        return [_folder_entry(folder)]
    # Repositories keep their tasks one level down, and Harbor's cache gives each a parent of its own.
    for pattern in ("*", "*/*"):
        if tasks := sorted(filter(is_harbor_task, folder.glob(pattern))):
            return [_folder_entry(task) for task in tasks]
    return []


def _folder_entry(folder: Path) -> TaskEntry:
    task = read_harbor_task(folder)
    return TaskEntry(
        id=task.id,
        name=task_name(task.id, task.instruction),
        description=task.instruction,
        difficulty=task.difficulty,
        category=task.category,
        # A Terminal-Bench 1 task keeps its files beside its answers, so it offers no folder to copy.
        workspace=task.environment if task.format == "harbor" and task.environment.is_dir() else None,
        tags=task.tags,
        timeout_seconds=task.agent_timeout_seconds,
        folder=task.folder,
    )


def _read_file(path: Path) -> list[TaskEntry]:
    name = display_name(path)
    values = _json_values(decode(_unzipped(read_bytes(path, MAX_SET_BYTES), name), name), name)
    if len(values) == 1 and isinstance(values[0], dict) and "tasks" in values[0]:
        if not isinstance(tasks := values[0]["tasks"], list):
            raise InputError(f"{name}: `tasks` must be a list. Correct it.")
        return [suite_entry(row, path.parent) for row in _rows(tasks, name)]
    rows = _rows(values[0] if len(values) == 1 and isinstance(values[0], list) else values, name)
    return [suite_entry(r, path.parent) if r.has("id", "description") else benchmark_entry(r) for r in rows]


def _rows(values: list[Any], name: str) -> list[Fields]:
    return [Fields(value, f"{name}, task {number}") for number, value in enumerate(values, 1)]


def _unzipped(data: bytes, name: str) -> bytes:
    if not data.startswith(_GZIP_MARK):
        return data
    import gzip
    import zlib

    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_SET_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{name}: the gzip data is damaged or cut short. Download it again.") from None
    if len(data) > MAX_SET_BYTES:
        raise InputError(f"{name}: unpacks to more than {MAX_SET_BYTES:,} bytes. Split it.")
    return data


def _json_values(text: str, name: str) -> list[Any]:
    """One value for a JSON file, and one for each line of JSONL."""
    decoder, values, position = json.JSONDecoder(), [], 0
    with json_errors(name):
        while start := _VISIBLE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
    return values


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
    wrong, correct = task.words("wrong_solutions"), task.words("correct_solutions")
    return AnswerKey(reference, task.text("hidden_tests") or "", wrong, correct_solutions=correct)
