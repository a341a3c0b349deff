"""After a tool ran: say so if it changed what it may not, as a shell command can do unannounced."""

from testgen.hook.access import Access
from testgen.hook.copies import after_shell, changed_locked_files, early_solution
from testgen.hook.task import CONTEST, Task, read
from testgen.hook.wire import Event, Reply

_RESTORE = "`testgen hook --restore`"


def check(event: Event, task: Task) -> Reply:
    if task.recall("stops") == b"released":  # the agent is at work again
        task.remember("stops", None)
    if not event.command:
        return {}
    ran_testgen = "testgen" in event.command and bool(Access(event).testgen)
    if changed := after_shell(task, ran_testgen=ran_testgen):
        return event.tell_agent(
            f"only TestGen's commands change {', '.join(changed)}. Undo that with {_RESTORE}."
        )
    if changed := changed_locked_files(task):
        return event.tell_agent(
            f"locked files have changed: {', '.join(changed[:10])}. The verdict fails until they are back. "
            f"Restore them with `testgen lock --restore`. If a test is wrong, run {CONTEST}."
        )
    if early_solution(task) and _is_news(task):
        return event.tell_agent(
            f"{task.solution} changed before the lock. If that was you, undo it with {_RESTORE}, and write "
            "the solution after `testgen lock`."
        )
    return {}


def _is_news(task: Task) -> bool:
    """Each change is mentioned once, for it may be the user's own."""
    content = b"=" + (read(task.path(task.solution)) or b"")
    seen = task.recall("early") == content
    task.remember("early", content)
    return not seen
