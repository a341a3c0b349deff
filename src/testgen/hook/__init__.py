"""Answer the hook events of Claude Code, Codex and Gemini CLI. Hooks steer; only the verdict decides.

This runs before and after every tool call, so it loads only what Python has loaded at start-up:
no `re`, `json`, `typing` or `pathlib`, and of the rest of TestGen only `roles`.
"""

import sys

from testgen.hook.access import Access
from testgen.hook.consent import ask_user, confirmed, forget_question
from testgen.hook.owners import holds, note_testgen_command
from testgen.hook.task import WatchedTask, checkout_of, find_task
from testgen.hook.wire import HookEvent, Reply, dumps, loads

__all__ = ["answer", "answer_standard_input", "confirmed"]

_MAX_EVENT_BYTES = 64_000_000


def answer(data: bytes) -> Reply:
    """The reply to one event. An empty one lets the agent carry on."""
    event = HookEvent(loads(data))
    if not event.moment:
        return {}
    access = Access(event) if "testgen" in event.command.lower() else None
    folders = [folder for folder, _ in access.testgen] if access else []
    task = find_task([*folders, *event.places()]) or _left_behind(event)
    if event.command:
        forget_question(event)
    if task and folders:
        note_testgen_command(task, event)
    if task is None or not holds(task, event):  # The command that begins a task can make a grant too.
        return ask_user(event, access, task) if access and event.moment == "before" else {}
    task.beat()
    if event.moment == "before":
        from testgen.hook.before import check
    elif event.moment == "after":
        from testgen.hook.after import check
    else:
        from testgen.hook.stop import check
    return check(event, task)


def _left_behind(event: HookEvent) -> WatchedTask | None:
    """The task of the agent's project, if the agent has stepped out of that but into no other checkout."""
    here = checkout_of(event.cwd)
    return find_task([folder for folder in event.projects if here in ("", checkout_of(folder))])


def answer_standard_input() -> int:
    """Always exits with 0: to an agent, 2 means "blocked", and a fault here must not block anything."""
    try:
        if reply := answer(sys.stdin.buffer.read(_MAX_EVENT_BYTES)):
            print(dumps(reply))
    except Exception as error:
        print(f"testgen hook: the event was not checked ({error!r:.200}).", file=sys.stderr)
    return 0
