"""After a tool ran: say so if it changed what it may not, as a shell command can do unannounced."""

from testgen.hook.access import Access
from testgen.hook.copies import after_shell, changed_locked_files
from testgen.hook.source import HOLD_TESTS, changed_early, may_mend_tests
from testgen.hook.task import CONTEST, WatchedTask
from testgen.hook.wire import HookEvent, Reply

_RESTORE = "`testgen hook --restore`"


def check(event: HookEvent, task: WatchedTask) -> Reply:
    if task.recall("stops") == b"released":  # the agent is at work again
        task.remember("stops", None)
    if not event.command:
        if task.is_short and task.is_locked:
            return _locked_files(event, task)
        return _early(event, task) if any(path.endswith(HOLD_TESTS) for path in event.writes) else {}
    ran_testgen = "testgen" in event.command and bool(Access(event).testgen)
    if changed := after_shell(task, ran_testgen=ran_testgen):
        return event.tell_agent(
            f"only TestGen's commands change {', '.join(changed)}. Undo that with {_RESTORE}."
        )
    return _locked_files(event, task) or _early(event, task)


def _locked_files(event: HookEvent, task: WatchedTask) -> Reply:
    if not (changed := ", ".join(changed_locked_files(task)[:10])):
        return {}
    if may_mend_tests(task):
        return event.tell_agent(
            f"{changed} changed since the lock. Run `testgen lock` again before any code."
        )
    return event.tell_agent(
        f"locked files have changed: {changed}. Unless that was only formatting, the verdict "
        f"fails until `testgen lock --restore` brings them back. If a test is wrong, run {CONTEST}."
    )


def _early(event: HookEvent, task: WatchedTask) -> Reply:
    if changed := changed_early(task):
        return event.tell_agent(
            f"{', '.join(changed[:10])} changed before the lock. If that was you, undo it with {_RESTORE}, and "
            "change the source after `testgen lock`."
        )
    return {}
