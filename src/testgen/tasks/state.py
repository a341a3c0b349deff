"""A task's state on disk, from its start to its end.

`.testgen/` holds what a team commits, free of absolute paths:

    tasks/<name>/task.json    its description, suite, status, answers, reviews, appeals and ending
    tasks/<name>/lock.json    its lock

Git ignores the rest, which belongs to one checkout:

    active.json               which task is in progress
    tasks/<name>/task.md      the description, to edit and to give to commands; drafts and verdicts sit beside it

Witnesses and held-back cases give the solution away, so they go in a private folder: see `private.py`.
"""

import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from testgen.support.config.settings import DEPTHS, SHORT
from testgen.support.errors import InputError
from testgen.support.files import read_bytes, read_text, write_atomic
from testgen.tasks.kinds import REFACTORING, known_type
from testgen.tasks.layout import inside
from testgen.tasks.private import private_files
from testgen.tasks.records import Task
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.workspace.base import Base, take_base
from testgen.workspace.branches import branch_point, current_branch
from testgen.workspace.git import Git

FOLDER = ".testgen"
_UNTRACKED = (
    *(f"tasks/*/{name}" for name in ("verdict.json", "junit.xml", "ctrf.json", "summary.md")),
    "active.json",
    ".gitignore",
)
_PARTS = ("answers", "reviews", "appeals", "ending", "adopted")
"""What other modules keep in `task.json`. In its format 1 each was a file, and such a file stays in use."""
_COMMITTED = ("task", "lock", *_PARTS)
_GENERATED = "* linguist-generated=true gitlab-generated=true"
"""GitHub and GitLab fold such files in a pull request."""
ANY_FILE = "*"
"""The source of a task in format 1, which kept none."""
_MAX_RECORD_BYTES = 200_000_000


@dataclass(frozen=True)
class TaskState:
    """One task of a workspace."""

    task: Task
    folder: Path
    suite: str
    """A POSIX path relative to the workspace."""
    key: str
    """Names the private folder. It is random, so that it survives moving the workspace."""
    solution_existed: bool
    status: str = "open"
    """`open`, then `finished` or `abandoned`."""
    more_suites: tuple[str, ...] = ()
    """The suite's other files, where it has several."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The flags given for this task that a project file could set too. Grants are kept privately."""
    task_type: str = ""
    """As declared with --task-type. It is never guessed."""
    depth: str = ""
    """`short` or `full`. Empty where the task did not begin with `start`, and no setting says."""
    sources: tuple[str, ...] = ()
    """Digests of the files that the user has given as its description."""

    @property
    def is_short(self) -> bool:
        return self.depth == SHORT

    @property
    def judge(self) -> str:
        """The command to run once the code is written."""
        return "`testgen finish`" if self.is_short else "`testgen verify`"

    @property
    def is_refactor(self) -> bool:
        return self.task_type == REFACTORING

    def declared(self, task_type: str | None) -> "TaskState":
        """With this type, if one is given. Like other flags, it holds for the task."""
        return replace(self, task_type=known_type(task_type) or self.task_type)

    @property
    def suite_files(self) -> list[str]:
        """Each is a new file, or one of the project's that the suite adds tests to."""
        return [self.suite, *self.more_suites]

    @property
    def private(self) -> Path:
        return private_files(self.task.workspace, self.key)

    @property
    def draft_name(self) -> str:
        """In the task's folder. No runner takes a file of this name for one of the project's tests."""
        return f"draft{Path(self.suite).suffix}"

    @property
    def lock_file(self) -> Path:
        return self.folder / "lock.json"

    @cached_property
    def base(self) -> Base:
        """The workspace as the task found it. A task that has not begun, or began elsewhere, finds it as it is."""
        return self.stored_base("base.json") or take_base(self.task.workspace, None)

    def stored_base(self, name: str) -> Base | None:
        path = self.private / name
        if not path.exists():
            return None
        record = read_record(path)
        try:
            return Base(self.task.workspace, str(record["commit"]), dict(record["uncommitted"]), self.copies)
        except (KeyError, TypeError, ValueError):
            raise damaged(path) from None

    def store_base(self, name: str, base: Base) -> None:
        write_record(self.private / name, commit=base.commit, uncommitted=base.uncommitted)

    @property
    def copies(self) -> Path:
        """The contents of files as they once were, each under its digest."""
        return self.private / "copies"

    @property
    def original_solution(self) -> bytes | None:
        """The solution file as it was when the task began, if there was one."""
        if not self.solution_existed:
            return None
        copies = (self.private / "original_solution", self.task.workspace / self.task.solution)
        return next((read_bytes(path, _MAX_RECORD_BYTES) for path in copies if path.is_file()), None)

    def part(self, name: str) -> dict[str, Any] | None:
        """One of the parts of the task's record, if it has been written."""
        path = self.place_of(name)
        if not path.exists():
            return None
        record = read_record(path)
        del record["format"]
        found = record.get(name) if path == self._record else record
        if not isinstance(found, dict | None):
            raise damaged(path)
        return found

    def save_part(self, name: str, /, **fields: object) -> None:
        path = self.place_of(name)
        if not path.exists():
            self.save()
        record = read_record(path) | {name: fields} if path == self._record else fields
        write_record(path, **{key: value for key, value in record.items() if key != "format"})

    def place_of(self, part: str) -> Path:
        own = self.folder / f"{part}.json"
        return own if own.exists() else self._record

    def content_of(self, name: str) -> bytes | None:
        """Of `task.md`, or of a part as in `answers.json`, whether or not this checkout has such a file."""
        if name == "task.md":
            return self.task.description.encode(errors="backslashreplace")
        if (self.folder / name).exists():
            return read_bytes(self.folder / name, _MAX_RECORD_BYTES)
        found = self.part(name.removesuffix(".json"))
        return None if found is None else json.dumps(found, sort_keys=True).encode()

    @property
    def _record(self) -> Path:
        return self.folder / "task.json"

    def save(self) -> None:
        stored = read_record(self._record) if self._record.exists() else {}
        write_atomic(self.folder / "task.md", self.task.description)
        optional = ("more_suites", "settings", "task_type", "depth", "sources")
        write_record(
            self._record,
            name=self.task.name,
            description=self.task.description,
            solution=self.task.solution,
            suite=self.suite,
            key=self.key,
            solution_existed=self.solution_existed,
            status=self.status,
            **{name: value for name in optional if (value := getattr(self, name))},
            **{name: stored[name] for name in _PARTS if name in stored},
        )
        # Each task has its own, since one in format 1 has its description nowhere but in task.md.
        _add_lines(self.folder / ".gitignore", ["*", *(f"!/{name}.json" for name in _COMMITTED)])

    def activate(self) -> None:
        """Save this task as the one in progress."""
        self.save()
        _add_lines(self.task.workspace / FOLDER / ".gitattributes", [_GENERATED])
        if not (self.private / "base.json").exists():
            self.store_base("base.json", take_base(self.task.workspace, self.copies))
        original = self.original_solution
        if original is not None:
            write_atomic(self.private / "original_solution", original)
        self.take_up()

    def take_up(self) -> None:
        """Point to this task. Hooks go by the rewritten pointer to tell which conversation has taken it up."""
        keep_out_of_git(self.task.workspace)
        write_record(_pointer(self.task.workspace), task=self.folder.name)

    def close(self, status: str) -> None:
        replace(self, status=status).save()
        _pointer(self.task.workspace).unlink(missing_ok=True)


def active_task(workspace: Path) -> TaskState | None:
    """The task in progress, if any."""
    pointer = _pointer(workspace)
    if not pointer.exists():
        return None
    name = read_record(pointer).get("task")
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise damaged(pointer)
    # Git ignores the pointer, so it stays behind when another branch is checked out.
    folder = workspace / FOLDER / "tasks" / name
    state = _load(workspace, folder) if (folder / "task.json").exists() else None
    return state if state and (state.status == "open" or state.part("ending") is None) else None


def only_open_task(workspace: Path) -> TaskState | None:
    """For a clone or a worktree, where nothing points to the task that its branch has locked."""
    locked = [state for state in all_tasks(workspace) if state.status == "open" and state.lock_file.exists()]
    return locked[0] if len(locked) == 1 else None


def require_task(workspace: Path) -> TaskState:
    if state := active_task(workspace) or only_open_task(workspace):
        return state
    raise InputError("No task is in progress here. Begin one with `testgen start TASK`, `vet` or `generate`.")


def all_tasks(workspace: Path) -> list[TaskState]:
    return [_load(workspace, path.parent) for path in sorted((workspace / FOLDER).glob("tasks/*/task.json"))]


def new_task(task: Task, suite: str, *, is_generic: bool = False) -> TaskState:
    """A task that is not on disk until it is activated.

    Its folder is one that no other branch or worktree has. A generic name, which nobody chose, may be in use where
    git cannot see, so it also gets the name of the branch.
    """
    git, name = Git(task.workspace), task.name
    with suppress(InputError):
        if is_generic and (branch := current_branch(git)) and not branch_point(git).is_own:
            name += "-" + re.sub(r"\W+", "-", branch, flags=re.ASCII).strip("-")[-30:]
    listed = git.ask("worktree", "list", "--porcelain").splitlines()
    roots = [Path(line.partition(" ")[2], git.folder) for line in listed if line.startswith("worktree ")]
    paths = (f"{FOLDER}/tasks/{name}{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    path = next(
        path
        for path in paths
        if not any((root / path).exists() for root in (task.workspace, *roots))
        and not git.ask("rev-list", "-1", "--all", "--not", "HEAD", "--", path)
    )
    existed = (task.workspace / task.solution).is_file()
    return TaskState(task, task.workspace / path, suite, os.urandom(8).hex(), existed)


def keep_out_of_git(workspace: Path) -> None:
    """What belongs to one checkout would conflict between branches."""
    _add_lines(workspace / FOLDER / ".gitignore", _UNTRACKED)


def _add_lines(path: Path, wanted: Sequence[str]) -> None:
    lines = read_text(path).splitlines() if path.exists() else []
    if missing := [line for line in wanted if line not in lines]:
        write_atomic(path, "".join(f"{line}\n" for line in [*lines, *missing]))


def _pointer(workspace: Path) -> Path:
    return workspace / FOLDER / "active.json"


def _load(workspace: Path, folder: Path) -> TaskState:
    path = folder / "task.json"
    record = read_record(path)
    name, solution, suite, key, status, kind = (
        str(record.get(part, "")) for part in ("name", "solution", "suite", "key", "status", "task_type")
    )
    # The file may come from a cloned repository, so nothing in it may point outside the workspace.
    safe = re.fullmatch(r"\w+", name) and re.fullmatch(r"[0-9a-f]{16}", key)
    more, settings, depth = record.get("more_suites", []), record.get("settings", {}), record.get("depth", "")
    sources = record.get("sources", [ANY_FILE] if record["format"] == 1 else [])
    is_typed = isinstance(more, list) and isinstance(sources, list) and isinstance(settings, dict)
    if not (safe and is_typed and depth in ("", *DEPTHS)):
        raise damaged(path)
    if not all(isinstance(file, str) and inside(workspace, file) for file in (solution, suite, *more)):
        raise damaged(path)
    text, editable = record.get("description"), folder / "task.md"
    if not isinstance(text, str) or (status == "open" and editable.exists()):
        text = read_text(editable)
    task, existed = Task(name, text, workspace, solution), bool(record.get("solution_existed"))
    return TaskState(
        task, folder, suite, key, existed, status, tuple(more), settings, kind, depth, tuple(sources)
    )
