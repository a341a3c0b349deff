"""Before a tool runs: refuse what plainly breaks the protocol."""

import os

from testgen.hook.access import Access
from testgen.hook.hidden import why_hidden
from testgen.hook.task import CONTEST, GIVE_UP, POINTER, Task, is_under
from testgen.hook.wire import Event, Reply

_RECORDS = (
    "lock.json",
    "task.json",
    "answers.json",
    "appeals.json",
    "verdict.json",
    "reviews.json",
    "ending.json",
)


def check(event: Event, task: Task) -> Reply:
    access = Access(event)
    if reason := _bad_read(access, task, event.subagent) or _bad_change(access, task):
        return event.refuse(reason)
    if event.command:
        from testgen.hook.copies import before_shell

        before_shell(task, runs_testgen=bool(access.testgen))
    return next(filter(None, (_oversee(args, event, task) for args in access.testgen)), {})


def _bad_read(access: Access, task: Task, subagent: str) -> str:
    for path in (*access.reads, *filter(os.path.exists, access.mentions)):
        if what := why_hidden(path, task):
            return f"{path} holds {what}, so it is off limits. Work from the task's description alone."
        if subagent.endswith("testgen-witness") and _relative(path, task) in (
            task.suite,
            f"{task.folder}/draft.py",
        ):
            return "a witness does not see the tests. Work from what `testgen witness` prints."
    return ""


def _bad_change(access: Access, task: Task) -> str:
    guarded = {os.path.realpath(task.path(path)): path for path in task.locked}
    for path in access.writes:
        if reason := _why_fixed(guarded.get(path) or _relative(path, task), task) or _why_early(path, task):
            return reason
    records = [POINTER, f"{task.folder}/task.json", *task.locked]
    for path in access.removes:
        within = (record for record in records if is_under(task.path(record), path))
        name = next(within, _relative(path, task))
        if (name in task.locked or name.startswith(".testgen/")) and (reason := _why_fixed(name, task)):
            return reason
    return ""


def _why_fixed(name: str, task: Task) -> str:
    folder, file = os.path.split(name)
    if name in task.locked or (task.is_locked and name == f"{task.folder}/task.md"):
        return f"{name} is locked. Change the solution instead. If a test is wrong, run {CONTEST}."
    if name == POINTER or (os.path.dirname(folder) == ".testgen/tasks" and file in _RECORDS):
        return f"only TestGen's commands change {name}. `testgen status` says what comes next; {GIVE_UP} gives up."
    if task.is_locked and file == "conftest.py" and is_under(f"/{task.suite}", f"/{folder}"):
        return f"a new conftest.py fails the verdict while the suite is locked. If a test is wrong, run {CONTEST}."
    return ""


def _why_early(path: str, task: Task) -> str:
    if is_under(path, os.path.realpath(task.private)):
        witnesses = os.path.realpath(os.path.join(task.private, "witnesses"))
        return "" if is_under(path, witnesses) else "only TestGen's commands change its private folder."
    if not task.is_locked and path == os.path.realpath(task.path(task.solution)):
        return (
            f"no solution before the lock. Write {task.solution} after `testgen lock`; `testgen status` says "
            "what comes next. A witness hands in its code with `testgen witness -`."
        )
    return ""


def _oversee(args: list[str], event: Event, task: Task) -> Reply:
    """TestGen commands that are the user's to give, or to know of."""
    flags = {arg.partition("=")[0] for arg in args}
    if args[:1] == ["appeal"] and "--decide" in flags:
        return event.leave_to_user("only the user decides an appeal.")
    if task.is_locked and "--force" in flags and args[0] in ("lock", "vet", "answer", "generate", "start"):
        return event.leave_to_user("this replaces a locked suite, which only the user may decide.")
    if args[:1] == ["finish"] and "--abandon" in flags:
        return event.tell_user(f"the agent is giving up on {task.name}: testgen {' '.join(args):.500}")
    return {}


def _relative(path: str, task: Task) -> str:
    return os.path.relpath(path, task.root)
