"""Whom a task holds: the conversations that began it or took it up in this checkout. With none known, everyone.

A subagent's events carry the id of its conversation. No command is known here by its name: one takes a task up
if it rewrites the pointer to it, as `start`, `vet` and `lock` do when they succeed, and `status` does not.
"""

from testgen.hook.task import POINTER, WatchedTask, stamp
from testgen.hook.wire import HookEvent


def holds(task: WatchedTask, event: HookEvent) -> bool:
    owners = _owners(task)
    return not (owners and event.session) or event.session in owners


def note_testgen_command(task: WatchedTask, event: HookEvent) -> None:
    """Before the command, note how the pointer is. After it, see whether that has changed."""
    note, pointer = f"pointer-{event.session}", repr(stamp(task.path(POINTER))).encode()
    if not event.session:
        return
    if event.moment == "before":
        task.remember(note, pointer)
    elif task.recall(note) != pointer and event.session not in _owners(task):
        task.remember("owners", (task.recall("owners") or b"") + f"{event.session} {task.root!a}\n".encode())


def _owners(task: WatchedTask) -> list[str]:
    """A task's notes are shared by every checkout that has its records."""
    entries = (line.partition(" ") for line in (task.recall("owners") or b"").decode().splitlines())
    return [session for session, _, root in entries if root == ascii(task.root)]
