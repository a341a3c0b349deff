"""Before a tool runs: refuse what plainly breaks the protocol."""

import os

from testgen.hook.access import Access
from testgen.hook.consent import ask_user
from testgen.hook.hidden import why_hidden
from testgen.hook.source import HOLD_TESTS, is_guarded, may_mend_tests
from testgen.hook.task import CONTEST, GIVE_UP, POINTER, WatchedTask, checkout_of, home, is_under
from testgen.hook.wire import HookEvent, Reply

_RECORDS = (
    "lock.json",
    "task.json",
    "answers.json",
    "appeals.json",
    "verdict.json",
    "reviews.json",
    "ending.json",
)


def check(event: HookEvent, task: WatchedTask) -> Reply:
    access = Access(event)
    if (
        reason := _bad_read(access, task, event.subagent)
        or _bad_change(access, task)
        or _too_early(event, access, task)
    ):
        return event.refuse(reason)
    if any(words[:1] == ["hook"] and "--restore" not in words for _, words in access.testgen):
        return event.refuse("only the agent program sends events to `testgen hook`.")
    if event.command:
        from testgen.hook.copies import before_shell

        before_shell(task, runs_testgen=bool(access.testgen))
    return ask_user(event, access, task) or _giving_up(event, access, task)


def _bad_read(access: Access, task: WatchedTask, subagent: str) -> str:
    for path in (*access.reads, *filter(os.path.exists, access.mentions)):
        if what := why_hidden(path, task):
            return f"{path} holds {what}, so it is off limits. Work from the task's description alone."
        name = _relative(path, task)
        is_test = name == task.suite or name.startswith(f"{task.folder}/draft")
        if is_test and subagent.endswith("testgen-witness"):
            return "a witness does not see the tests. Work from what `testgen witness` prints."
    return ""


def _bad_change(access: Access, task: WatchedTask) -> str:
    guarded = {os.path.realpath(task.path(path)): path for path in task.locked}
    for path in access.writes:
        if guarded.get(path) in task.suite_files and may_mend_tests(task):
            continue
        if reason := _why_fixed(guarded.get(path) or _relative(path, task), task) or _why_private(path, task):
            return reason
    records = [POINTER, f"{task.folder}/task.json", *task.locked]
    for path in access.removes:
        within = (record for record in records if is_under(task.path(record), path))
        name = next(within, _relative(path, task))
        if (name in task.locked or name.startswith(".testgen/")) and (reason := _why_fixed(name, task)):
            return reason
    return ""


def _why_fixed(name: str, task: WatchedTask) -> str:
    folder, file = os.path.split(name)
    if name in task.locked or (task.is_locked and name == f"{task.folder}/task.md"):
        return f"{name} is locked. Change the source instead. If a test is wrong, run {CONTEST}."
    if name == POINTER or (os.path.dirname(folder) == ".testgen/tasks" and file in _RECORDS):
        return f"only TestGen's commands change {name}. `testgen status` says what comes next; {GIVE_UP} gives up."
    if task.is_locked and file == "conftest.py" and is_under(f"/{task.suite}", f"/{folder}"):
        return f"a new conftest.py fails the verdict while the suite is locked. If a test is wrong, run {CONTEST}."
    return ""


def _why_private(path: str, task: WatchedTask) -> str:
    if is_under(path, os.path.realpath(os.path.join(task.private, "witnesses"))):
        return ""
    private = (task.private, os.path.join(home(), "grants"), os.path.join(home(), "asked"))
    if any(is_under(path, os.path.realpath(folder)) for folder in private):
        return "only TestGen's commands change its private folder."
    return ""


def _too_early(event: HookEvent, access: Access, task: WatchedTask) -> str:
    """What cannot be told here is told after the call, when the source is compared with the base."""
    if task.is_locked or not (name := _first_source(access, task)):
        return ""
    if task.is_short:
        return f"no change to the source before the lock. Write the failing tests, run `testgen lock`, and then {name}."
    # A witness edits a copy, where files have the paths that they have in the project.
    if not (name := _first_source(Access(event, event.workdir() or os.devnull), task)):
        return ""
    return (
        f"no change to the source before the lock. Write {name} after `testgen lock`; `testgen status` says what "
        f"comes next. Drafts and notes go in {task.folder}/, and a witness hands in its work with `testgen witness`."
    )


def _first_source(access: Access, task: WatchedTask) -> str:
    for path in access.writes:
        name, exists = _relative(path, task), os.path.isfile(path)
        may_be_tests = task.is_short and exists and name.endswith(HOLD_TESTS)
        if (
            is_guarded(task, name, exists=exists)
            and not may_be_tests
            and checkout_of(path) == checkout_of(task.root)
        ):
            return name
    return ""


def _giving_up(event: HookEvent, access: Access, task: WatchedTask) -> Reply:
    for _, words in access.testgen:
        if words[:1] == ["finish"] and "--abandon" in words:
            return event.tell_user(f"the agent is giving up on {task.name}: testgen {' '.join(words):.500}")
    return {}


def _relative(path: str, task: WatchedTask) -> str:
    return os.path.relpath(path, task.root)
