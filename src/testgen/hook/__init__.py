"""Answer the hook events of Claude Code, Codex and Gemini CLI. Hooks steer; only the verdict decides.

This runs before and after every tool call, so it loads only what Python has loaded at start-up:
no `re`, `json`, `typing` or `pathlib`, and of the rest of TestGen only `roles`.
"""

import sys

from testgen.hook.access import Access
from testgen.hook.consent import ask_user, confirmed, forget_question
from testgen.hook.task import find_task
from testgen.hook.wire import HookEvent, Reply, dumps, loads

__all__ = ["answer", "answer_standard_input", "confirmed"]

_MAX_EVENT_BYTES = 64_000_000


def answer(data: bytes) -> Reply:
    """The reply to one event. An empty one lets the agent carry on."""
    event = HookEvent(loads(data))
    task = find_task(event.places()) if event.moment else None
    if event.command:
        forget_question(event)
    if task is None:  # The command that begins a task can make a grant too.
        is_ours = event.moment == "before" and "testgen" in event.command.lower()
        return ask_user(event, Access(event), None) if is_ours else {}
    task.beat()
    if event.moment == "before":
        from testgen.hook.before import check
    elif event.moment == "after":
        from testgen.hook.after import check
    else:
        from testgen.hook.stop import check
    return check(event, task)


def answer_standard_input() -> int:
    """Always exits with 0: to an agent, 2 means "blocked", and a fault here must not block anything."""
    try:
        if reply := answer(sys.stdin.buffer.read(_MAX_EVENT_BYTES)):
            print(dumps(reply))
    except Exception as error:
        print(f"testgen hook: the event was not checked ({error!r:.200}).", file=sys.stderr)
    return 0
