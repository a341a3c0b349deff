"""Look at a task's workspace without running anything in it."""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from testgen.tasks.paths import find_outputs, named_files
from testgen.tasks.records import Task
from testgen.tasks.survey.packages import installed_packages, python_version
from testgen.tasks.survey.previews import InputFile, preview_file, read_start
from testgen.tasks.survey.report import Survey
from testgen.tasks.survey.secrets import without_secrets
from testgen.workspace.listing import list_files
from testgen.workspace.secrets import is_secret_path

__all__ = ["InputFile", "Survey", "survey_workspace"]

_MAX_NAMED = 20
_MAX_UNNAMED = 6
_TASK_MARKS = ("task.toml", "task.yaml", "instruction.md")
_ANSWERS = ("tests/", "solution/", "solution.sh", "solution.yaml", "run-tests.sh")
_DATA = (
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".txt", ".log"),
    *(".xml", ".sql", ".dat", ".parquet", ".xlsx", ".db", ".sqlite"),
)
_NOT_INPUT = re.compile(
    r"(?:^|/)(?:\.|tests?/|docs?/|requirements|constraints|licen[cs]e|authors|change|notice|package"
    r"|tsconfig|cmake|answers\.json)"
    r"|\.egg-info/",
    re.I,
)


def survey_workspace(task: Task, python: Path) -> Survey:
    """The interpreter, the layout, the solution as it stands and the input files."""
    files = _without_answers(list_files(task.workspace))
    listed = set(files)
    text = (
        read_start(task.workspace / task.solution)
        if _may_show(task.workspace, task.solution, listed)
        else None
    )
    return Survey(
        python_version=python_version(python),
        packages=installed_packages(python),
        files=tuple(path for path in files if not is_secret_path(path)),
        solution=task.solution,
        solution_text=text and without_secrets(text),
        inputs=_inputs(task, files, listed),
    )


def _without_answers(files: list[str]) -> list[str]:
    """Leave out the hidden tests and the reference solution of any benchmark task."""
    marks = (posixpath.split(path) for path in files if path.endswith(_TASK_MARKS))
    hidden = tuple(
        {posixpath.join(folder, name) for folder, mark in marks if mark in _TASK_MARKS for name in _ANSWERS}
    )
    return [path for path in files if not path.startswith(hidden)]


def _may_show(workspace: Path, path: str, listed: set[str]) -> bool:
    """A symlink must not bring in what the listing leaves out."""
    target = os.path.relpath(os.path.realpath(workspace / path), os.path.realpath(workspace))
    is_plain = all(name in listed and not is_secret_path(name) for name in (path, target))
    return is_plain and os.path.isfile(workspace / path)  # noqa: PTH113


def _inputs(task: Task, files: list[str], listed: set[str]) -> tuple[InputFile, ...]:
    excluded = {task.solution, *find_outputs(task.description, task.workspace)}
    named = dict.fromkeys(_named(task, files, listed))
    data = (
        path
        for path in files
        if path.lower().endswith(_DATA) and path not in named and not _NOT_INPUT.search(path)
    )
    inputs: list[InputFile] = []
    for paths, limit in (
        (list(named), _MAX_NAMED),
        (sorted(data, key=lambda path: path.count("/")), _MAX_UNNAMED),
    ):
        shown = (path for path in paths if path not in excluded and _may_show(task.workspace, path, listed))
        inputs += [preview_file(task.workspace, path, path in named) for path in islice(shown, limit)]
    # The description's own file would only repeat the prompt.
    return tuple(
        file for file in inputs if file.named or file.preview[:200] != task.description.strip()[:200]
    )


def _named(task: Task, files: list[str], listed: set[str]) -> Iterator[str]:
    """Files named by path or by name alone, then a few from each folder that is named."""
    by_name: dict[str, list[str]] = {}
    for path in files:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    quoted = re.findall(r"[`\"']([^`\"'\n]{1,200})[`\"']", task.description)
    mentioned = [*named_files(task.description, task.workspace), *quoted]
    for path in mentioned:
        yield from [path] if path in listed else by_name.get(path, [])[:3]
    folders = [
        *mentioned,
        *re.findall(r"(?<![\w./-])([\w.-]{1,80}(?:/[\w.-]{1,80}){0,8})/(?![\w.-])", task.description),
    ]
    for folder in dict.fromkeys(f"{name.rstrip('/')}/" for name in folders):
        start = bisect_left(files, folder)
        yield from (p for p in files[start : start + 3] if p.startswith(folder) and not p.endswith(".py"))
