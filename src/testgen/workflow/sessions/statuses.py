"""Change a task's status in every file that states it.

Several files cannot be replaced in one step. So the change is noted first, and whichever command
comes next finishes one that a kill cut short.
"""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from testgen.support.errors import InputError
from testgen.tasks.stored import read_record, write_record
from testgen.workflow.sessions.session import RECORD, TODO, Session
from testgen.workflow.sessions.tasks import (
    SUMMARY_ENDING,
    SessionTask,
    Status,
    TaskList,
    read_tasks,
    task_key,
)
from testgen.workflow.text import one_line

_NOTE = ".process/testgen-change.json"
_BOX = re.compile(r"(\s*(?:[-*+]|\d+[.)])\s+\[)([ xX~-]?)(\]\s*[\W_]{0,8}?(?:[Tt]ask\s+)?([^\W_][\w.-]*).*)")


def summary_file(task: SessionTask) -> str:
    return f".summaries/{task.id}{SUMMARY_ENDING}"


def report_file(task: SessionTask) -> str:
    """Not among the summaries, where it would make a blocked task count as done."""
    return f".process/{task.id}-report.md"


def record_status(session: Session, task: SessionTask, status: Status, account: str = "") -> None:
    """`account` is the summary of a completed task, or the report on a blocked one."""
    with _uninterrupted():
        write_record(session.path(_NOTE), task=task.id, status=status, account=account)
        catch_up(session)


def catch_up(session: Session) -> None:
    """Carry out the change that was noted, if there is one. Doing so twice does no harm."""
    if not session.copies(_NOTE) or not session.path(_NOTE).is_file():
        return
    note = read_record(session.path(_NOTE))
    if task := read_tasks(session).get(str(note.get("task"))):
        _write(session, task, str(note.get("status")), str(note.get("account")))
    session.path(_NOTE).unlink(missing_ok=True)


def _write(session: Session, task: SessionTask, status: str, account: str) -> None:
    if status == "blocked":
        session.write(report_file(task), account)
    session.update(task.file, {"status": status})
    if status == "completed":
        session.write(summary_file(task), account)
        session.path(report_file(task)).unlink(missing_ok=True)
    for other in read_tasks(session).leaves:
        if other.done and other.status in ("pending", "active") and other.key != task.key:
            session.update(other.file, {"status": "completed"})  # its summary says so, and its box will
    tasks = read_tasks(session)
    sync_todo(session, tasks)
    finished = all(map(tasks.is_settled, tasks.tasks)) and not tasks.problems
    if session.copies(RECORD):
        with suppress(InputError):  # `status` flags a record that cannot be read; it is not ours to replace
            session.update(RECORD, {"status": "completed" if finished else "active"})


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def checkboxes(text: str) -> dict[str, tuple[str, bool]]:
    """Each box's first word and whether it is ticked, by task key."""
    boxes = filter(None, map(_BOX.fullmatch, reversed(text.split("\n"))))
    return {task_key(_id(box)): (_id(box), box[2].lower() == "x") for box in boxes}


def sync_todo(session: Session, tasks: TaskList) -> None:
    """Make the boxes of TODO_LIST.md say what the task files do. Whatever else it holds is someone's, and stays."""
    old = session.text(TODO)
    lines = (old or f"# Tasks: {session.id}\n\n").removesuffix("\n").split("\n")
    lines = [_ticked(line, tasks) for line in lines]
    listed = checkboxes(old or "")
    lines += [_line(task) for task in tasks.leaves if task.key not in listed]
    if (new := "\n".join(lines) + "\n") != old:
        session.write(TODO, new)


def should_be_ticked(task: SessionTask, tasks: TaskList) -> bool:
    return tasks.is_settled(task) if tasks.is_container(task) else task.done


def _ticked(line: str, tasks: TaskList) -> str:
    box = _BOX.fullmatch(line)
    task = tasks.get(_id(box)) if box else None
    if not box or not task or task.status in ("skipped", "unknown"):
        return line
    wanted = should_be_ticked(task, tasks)
    return line if wanted == (box[2].lower() == "x") else f"{box[1]}{'x' if wanted else ' '}{box[3]}"


def _line(task: SessionTask) -> str:
    return f"- [{'x' if task.done else ' '}] **{task.id}**: {one_line(task.title, 200)} → [📋](./{quote(task.file)})"


def _id(box: re.Match[str]) -> str:
    return box[4].rstrip("._-")
