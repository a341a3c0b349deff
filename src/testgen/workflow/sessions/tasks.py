"""Read task files in every shape that has been seen into one record, and tell what each task waits for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Literal

from testgen.support.errors import InputError
from testgen.workflow.sessions.session import Document, Session

Status = Literal["pending", "active", "completed", "blocked", "container", "skipped", "unknown"]
TEST_FIX_AGENT = "test-fix-agent"
SUMMARY_ENDING = "-summary.md"

_SPELLINGS: dict[Status, tuple[str, ...]] = {
    "pending": ("pending", "", "todo", "not_started", "ready", "planned"),
    "active": ("active", "in_progress", "running"),
    "completed": ("completed", "complete", "done"),
    "blocked": ("blocked", "failed"),
    "container": ("container",),
    "skipped": ("skipped", "cancelled", "canceled"),
}
_STATUSES = {spelling: status for status, spellings in _SPELLINGS.items() for spelling in spellings}
_SAFE_ID = re.compile(r"\w[\w.-]{0,199}")
_MAX_ID_BYTES = 220
_MAX_NESTING = 6


@dataclass(frozen=True)
class Step:
    """One step of `pre_analysis`. A bare string is a step with an action and no command."""

    name: str
    action: str = ""
    commands: tuple[str, ...] = ()
    output_to: str = ""
    on_error: str = "fail"


@dataclass(frozen=True)
class SessionTask:
    id: str
    file: str
    """Relative to the session's folder."""
    title: str
    status: Status
    written_status: str
    agent: str
    """Without the `@`."""
    is_test_fix: bool
    requirements: tuple[str, ...]
    acceptance: tuple[str, ...]
    focus_paths: tuple[str, ...]
    targets: tuple[str, ...]
    depends_on: tuple[str, ...]
    steps: tuple[Step, ...]
    approach: tuple[str, ...]
    gaps: tuple[str, ...] | None
    """The targets that an analysis found to lack tests. None if none has looked."""
    summary: Path | None = None

    @property
    def key(self) -> str:
        return task_key(self.id)

    @property
    def done(self) -> bool:
        return self.status == "completed" or (self.summary is not None and self.status != "blocked")


@dataclass(frozen=True)
class TaskList:
    tasks: tuple[SessionTask, ...]
    """In the order of their ids."""
    summaries: dict[str, Path]
    """By task key. A summary may outlive its task's file."""
    problems: tuple[str, ...]

    def get(self, id: str) -> SessionTask | None:
        key = task_key(id)
        return next((task for task in self.tasks if task.key == key), None)

    def children(self, task: SessionTask) -> list[SessionTask]:
        prefix = f"{task.key}."
        return [other for other in self.tasks if other.key.startswith(prefix)]

    def is_container(self, task: SessionTask) -> bool:
        return task.status == "container" or bool(self.children(task))

    def is_settled(self, task: SessionTask) -> bool:
        """Nothing in it is left to do."""
        if task.done or task.status == "skipped":
            return True
        return self.is_container(task) and all(map(self.is_settled, self.children(task)))

    @property
    def leaves(self) -> list[SessionTask]:
        return [task for task in self.tasks if not self.is_container(task)]


def task_key(id: str) -> str:
    """IMPL-1 and impl-001 are the same task, and keys sort as the numbers do."""
    return re.sub(r"\d+", lambda number: number[0].lstrip("0").zfill(9), id.strip().upper())


def read_tasks(session: Session) -> TaskList:
    """A file that cannot be read is a problem, and the others still count."""
    found = reversed(session.listed(".summaries", SUMMARY_ENDING))
    summaries = {task_key(path.name[: -len(SUMMARY_ENDING)]): path for path in found}
    tasks: dict[str, SessionTask] = {}
    problems, seen = [], set()
    for path in session.listed(".task", ".json"):
        try:
            task = _task(session.load(path), path)
        except InputError as error:
            problems.append(str(error).replace(f"{session.root}/", ""))
            continue
        if (task.key, path.parent) in seen:
            problems.append(f"{task.file} has the id {task.id}, as {tasks[task.key].file} does. Rename one.")
            continue
        seen.add((task.key, path.parent))
        first = tasks.setdefault(task.key, replace(task, summary=summaries.get(task.key)))
        if task.status == "completed" and first.status == "pending":  # finished in the id's other folder
            tasks[task.key] = replace(first, status="completed")
    return TaskList(tuple(tasks[key] for key in sorted(tasks)), summaries, tuple(problems))


def _task(document: Document, path: Path) -> SessionTask:
    meta, context, flow = (_part(document, name) for name in ("meta", "context", "flow_control"))
    fields = document | meta | context | flow  # a flat task has these keys at the top
    id = _text(document.get("id")) or path.stem
    if not _SAFE_ID.fullmatch(id) or len(id.encode()) > _MAX_ID_BYTES:
        raise InputError(
            f"{path}: {id[:300]!r} is not a task id. Use one such as IMPL-001, with no path in it."
        )
    written = _text(document.get("status"))
    agent = _text(fields.get("agent")).lstrip("@").lower()
    kind = _text(fields.get("type")).lower()
    return SessionTask(
        id=id,
        file=f".task/{path.name}",
        title=_text(document.get("title")) or _text(document.get("description")) or id,
        status=_STATUSES.get(re.sub(r"[ -]", "_", written.lower()), "unknown"),
        written_status=written,
        agent=agent,
        is_test_fix=agent == TEST_FIX_AGENT or (not agent and kind == "test-fix"),
        requirements=_texts(fields.get("requirements")) or _texts(document.get("description")),
        acceptance=_texts(fields.get("acceptance") or fields.get("acceptance_criteria"))
        or _texts(_part(document, "convergence").get("criteria")),
        focus_paths=_paths(fields.get("focus_paths")),
        targets=_paths(fields.get("target_files") or fields.get("files")),
        depends_on=_texts(fields.get("depends_on")),
        steps=tuple(_step(item, n) for n, item in enumerate(_items(fields.get("pre_analysis")), 1)),
        approach=_texts(fields.get("implementation_approach") or fields.get("implementation")),
        gaps=_paths(context["gaps"]) if "gaps" in context else None,
    )


def _step(item: object, number: int) -> Step:
    if not isinstance(item, dict):
        return Step(f"step {number}", _text(item))
    return Step(
        _text(item.get("step")) or f"step {number}",
        _text(item.get("action")),
        _texts(item.get("commands")) or _texts(item.get("command")),
        _text(item.get("output_to")).strip("[]"),
        _text(item.get("on_error")).lower() or "fail",
    )


def _part(document: Document, name: str) -> Document:
    part = document.get(name)
    return part if isinstance(part, dict) else {}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _paths(value: object) -> tuple[str, ...]:
    items = (
        i.get("path") or i.get("file") or i.get("target") if isinstance(i, dict) else i for i in _items(value)
    )
    return tuple(filter(None, map(_text, items)))


def _texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, _strings(value, _MAX_NESTING)))


def _strings(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif depth and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item, depth - 1)


def waits_for(task: SessionTask, tasks: TaskList) -> list[str]:
    """The ids that are not settled yet. A subtask also waits for what its container does."""
    above = [other for other in tasks.tasks if task.key.startswith(f"{other.key}.")]
    named = dict.fromkeys(id for owner in (task, *above) for id in owner.depends_on)
    own_containers = {other.key for other in above}
    return [id for id in named if task_key(id) not in own_containers and not _is_met(id, tasks)]


def dependency_problems(tasks: TaskList) -> list[str]:
    waiting = {task.id: waits_for(task, tasks) for task in tasks.tasks if not tasks.is_settled(task)}
    missing = [
        f"{id} depends on {other}, and there is no such task."
        for id, others in waiting.items()
        for other in others
        if not tasks.get(other)
    ]
    graph = {
        task.id: [other.id for other in (*map(tasks.get, waiting[task.id]), *tasks.children(task)) if other]
        for task in tasks.tasks
        if task.id in waiting
    }
    return missing + [f"Tasks depend on each other in a cycle: {' -> '.join(c)}." for c in _cycles(graph)]


def _is_met(id: str, tasks: TaskList) -> bool:
    task = tasks.get(id)
    return tasks.is_settled(task) if task else task_key(id) in tasks.summaries


def _cycles(graph: dict[str, list[str]]) -> list[list[str]]:
    found: list[list[str]] = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found.append(error.args[1][::-1])
            graph = {id: others for id, others in graph.items() if id not in found[-1]}
        else:
            return found
