"""TODO_LIST.md: a checkbox for each task. Whatever else it holds is someone's, and stays."""

import re
from urllib.parse import quote

from testgen.workflow.sessions.session import TODO, Session
from testgen.workflow.sessions.tasks import SessionTask, TaskList, task_key
from testgen.workflow.text import one_line

_BOX = re.compile(r"(\s*(?:[-*+]|\d+[.)])\s+\[)([ xX~-]?)(\]\s*[\W_]{0,8}?(?:[Tt]ask\s+)?([^\W_][\w.-]*).*)")


def checkboxes(text: str) -> dict[str, tuple[str, bool]]:
    """Each box's first word and whether it is ticked, by task key."""
    boxes = filter(None, map(_BOX.fullmatch, reversed(text.split("\n"))))
    return {task_key(_id(box)): (_id(box), box[2].lower() == "x") for box in boxes}


def sync_todo(session: Session, tasks: TaskList) -> None:
    """Make the boxes say what the task files do."""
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
