"""When the agent wants to stop: send it back while the task fails, but only so many times."""

import re

from testgen.hook.copies import changed_records
from testgen.hook.task import CONTEST, GIVE_UP, WatchedTask
from testgen.hook.wire import HookEvent, Reply, records, text

MAX_RETURNS = 3

_MARKED_QUESTION = re.compile(r"^[^\w\n]{0,8}questions?\b[^\n:]{0,30}:", re.IGNORECASE | re.MULTILINE)
_WAYS_OUT = f'To ask the user something, begin a line with "Question:" and stop. To give up, run {GIVE_UP}.'


def check(event: HookEvent, task: WatchedTask) -> Reply:
    if event.subagent or any("agent" in kind for kind in event.awaits):
        return {}
    if event.awaits:  # A server never ends, and then nothing wakes the agent. So the user is told.
        return event.tell_user(
            f"{task.name} is not finished. The agent waits for a command in the background."
        )
    if changed := changed_records(task):
        problem = f"{', '.join(changed)} changed outside TestGen."
        return _send_back(event, task, problem, "Run `testgen hook --restore`.")
    return _judge(event, task) if task.is_locked else _before_lock(event, task)


def _before_lock(event: HookEvent, task: WatchedTask) -> Reply:
    # No work can be passed off as done yet, so any question will do.
    if any(mark in event.last_message for mark in "?？") or _MARKED_QUESTION.search(event.last_message):
        return _let_go(event, task, f"{task.name} is not locked yet, and waits for your answer.")
    return _send_back(event, task, "its suite is not locked yet.", "`testgen status` says what comes next.")


def _judge(event: HookEvent, task: WatchedTask) -> Reply:
    verdict = task.ask_testgen("verify")
    if verdict.get("passed") is True:
        return _let_go(event, task, f"the verdict on {task.name} passes.")
    if "passed" not in verdict:
        problem = f"there is no verdict. {text(verdict, 'error') or '`testgen verify` failed.':.600}"
        return _send_back(event, task, problem, "Put that right, and run `testgen verify`.")
    findings = [f"- {text(f, 'kind')}: {text(f, 'detail'):.400}" for f in records(verdict, "findings")[:5]]
    problem = "\n".join(["the verdict fails.", *findings])
    if verdict.get("waiting_for_user") is True or _MARKED_QUESTION.search(event.last_message):
        return _let_go(event, task, f"{task.name} waits for your answer, and {problem}")
    return _send_back(event, task, problem, f"Put that right, or contest a wrong test with {CONTEST}.")


def _send_back(event: HookEvent, task: WatchedTask, problem: str, step: str) -> Reply:
    """Once released, an agent stops freely until it changes something, so that the user can talk to it."""
    note = task.recall("stops") or b"0"
    returns = int(note) if note.isdigit() else MAX_RETURNS
    # Where the count cannot be kept, the agent's own flag limits it to one return.
    if returns < MAX_RETURNS and (task.remember("stops", b"%d" % (returns + 1)) or not event.was_sent_back):
        return event.refuse(f"{task.name} is not done: {problem}\n{step}\n{_WAYS_OUT}")
    task.remember("stops", b"released")
    return event.tell_user(
        f"the agent stopped, but {task.name} is NOT done: {problem}\n"
        f"`testgen status` shows where it stands; {GIVE_UP} ends it."
    )


def _let_go(event: HookEvent, task: WatchedTask, news: str) -> Reply:
    task.remember("stops", None)
    return event.tell_user(news)
