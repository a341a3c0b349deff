"""Where each session stands, and where its files contradict each other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from testgen.support.errors import InputError
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import RECORD, TODO, Session
from testgen.workflow.sessions.statuses import catch_up, checkboxes, should_be_ticked
from testgen.workflow.sessions.tasks import SessionTask, TaskList, dependency_problems, read_tasks


@dataclass(frozen=True)
class TaskLine:
    id: str
    title: str
    status: str
    done: bool
    agent: str
    depends_on: tuple[str, ...]


@dataclass(frozen=True)
class SessionOverview:
    session_id: str
    contradictions: tuple[str, ...]
    folders: tuple[str, ...] = ()
    status: str = "unreadable"
    active: bool = False
    archived: bool = False
    source_session_id: str | None = None
    done: int = 0
    total: int = 0
    """Containers are not counted."""
    tasks: tuple[TaskLine, ...] = ()


@dataclass(frozen=True)
class Overview:
    sessions: tuple[SessionOverview, ...]
    contradictions: tuple[str, ...]
    """All of them, each beginning with its session's id."""


def overview(sessions: Sessions, name: str | None = None) -> Overview:
    """Of one session, or of all. One that cannot be read does not hide the others."""
    ids = sessions.ids() if name is None else [sessions.open(name).id]
    found = tuple(_overview(sessions, id) for id in ids)
    stale = sorted(set(sessions.marked()) - set(ids)) if name is None else []
    contradictions = [f"{one.session_id}: {text}" for one in found for text in one.contradictions]
    contradictions += [f"{id}: It is marked active, and has no folder." for id in stale]
    return Overview(found, tuple(contradictions))


def _overview(sessions: Sessions, id: str) -> SessionOverview:
    try:
        session = sessions.open(id)
        catch_up(session)
        tasks = read_tasks(session)
        contradictions = (*_about_session(sessions, session, tasks), *_about_tasks(session, tasks))
    except InputError as error:
        return SessionOverview(id, (str(error),))
    return SessionOverview(
        session_id=id,
        contradictions=tuple(text.replace(f"{session.root}/", "") for text in contradictions),
        folders=tuple(map(session.shown, session.folders)),
        status=str(session.record.get("status") or "unknown"),
        active=sessions.is_active(session),
        archived=session.archived,
        source_session_id=session.source_id,
        done=sum(task.done for task in tasks.leaves),
        total=len(tasks.leaves),
        tasks=tuple(TaskLine(t.id, t.title, t.status, t.done, t.agent, t.depends_on) for t in tasks.tasks),
    )


def _about_session(sessions: Sessions, session: Session, tasks: TaskList) -> Iterator[str]:
    record = session.record
    for path in session.copies(RECORD):
        try:
            session.load(path)
        except InputError as error:
            yield str(error)
    if not session.copies(RECORD):
        yield f"It has no {RECORD}."
    if session.folders[1:]:
        yield f"It has more than one folder: {', '.join(map(session.shown, session.folders))}."
    if record.get("session_id", session.id) != session.id:
        yield f"{RECORD} calls it {record['session_id']}."
    if session.archived and (session.id in sessions.marked() or record.get("status") == "active"):
        yield "It is archived, and still marked active."
    unfinished = [task.id for task in tasks.leaves if not tasks.is_settled(task)]
    if record.get("status") == "completed" and unfinished:
        yield f"{RECORD} says completed, and these tasks are not: {', '.join(unfinished)}."
    if session.source_id and session.source_id not in sessions.ids():
        yield f"Its source, {session.source_id}, is not there."


def _about_tasks(session: Session, tasks: TaskList) -> Iterator[str]:
    yield from tasks.problems
    yield from dependency_problems(tasks)
    todo = session.text(TODO)
    if todo is None and tasks.tasks:
        yield f"It has tasks, and no {TODO}."
    boxes = checkboxes(todo or "")
    for task in tasks.tasks:
        yield from _about_task(task, tasks)
        if task.key in boxes:
            ticked = boxes.pop(task.key)[1]
            stated = task.status == "completed" if task in tasks.leaves else should_be_ticked(task, tasks)
            if ticked != stated and task.status != "skipped":
                yield f"{task.id} is {'' if ticked else 'not '}ticked in {TODO}, and {task.status} in its JSON."
        elif todo is not None and not tasks.is_container(task):
            yield f"{task.id} has no checkbox in {TODO}."
    listed = (id for id, _ in boxes.values() if re.match(r"(?i)IMPL-\d", id))
    yield from (f"{TODO} lists {id}, which has no readable task file." for id in listed)


def _about_task(task: SessionTask, tasks: TaskList) -> Iterator[str]:
    if task.status == "unknown":
        yield f"{task.id} has the unknown status {task.written_status!r}, so it will not be run."
    if tasks.is_container(task):
        return
    if task.summary and task.status != "completed":
        yield f"{task.id} has a summary, and is {task.status} in its JSON."
    if not task.summary and task.status == "completed":
        yield f"{task.id} is completed, and has no summary."
