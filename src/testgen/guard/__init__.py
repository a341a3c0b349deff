"""Hold work to its tests: the lock, the verdict, the appeal, and `check` for a branch. Nothing here prints.

Names load on first use, because a command needs few of them and start-up time counts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from testgen.guard.appeals.appealing import appeal as appeal
    from testgen.guard.appeals.appealing import decide as decide
    from testgen.guard.appeals.appealing import is_old_test as is_old_test
    from testgen.guard.appeals.appealing import task_to_appeal as task_to_appeal
    from testgen.guard.appeals.record import Appeal as Appeal
    from testgen.guard.check.branch import CheckPolicy as CheckPolicy
    from testgen.guard.check.branch import check_branch as check_branch
    from testgen.guard.lock.lockfile import Lock as Lock
    from testgen.guard.lock.locking import lock_task as lock_task
    from testgen.guard.lock.locking import restore_locked as restore_locked
    from testgen.guard.records import Finding as Finding
    from testgen.guard.records import Verdict as Verdict
    from testgen.guard.reports.junit_ctrf import ctrf_json as ctrf_json
    from testgen.guard.reports.junit_ctrf import junit_xml as junit_xml
    from testgen.guard.reports.summary import markdown as markdown
    from testgen.guard.tasks.lifecycle import abandon_task as abandon_task
    from testgen.guard.tasks.lifecycle import finish_task as finish_task
    from testgen.guard.tasks.lifecycle import start_task as start_task
    from testgen.guard.tasks.lifecycle import task_to_lock as task_to_lock
    from testgen.guard.tasks.on_branch import tasks_to_verify as tasks_to_verify
    from testgen.guard.tasks.status import Status as Status
    from testgen.guard.tasks.status import task_status as task_status
    from testgen.guard.verdict.verify import give_verdict as give_verdict
    from testgen.guard.verdict.verify import settings_at_the_lock as settings_at_the_lock
    from testgen.guard.verdict.verify import verify_tasks as verify_tasks

_MODULES = {
    "testgen.guard.appeals.appealing": ("appeal", "decide", "is_old_test", "task_to_appeal"),
    "testgen.guard.appeals.record": ("Appeal",),
    "testgen.guard.tasks.on_branch": ("tasks_to_verify",),
    "testgen.guard.check.branch": ("CheckPolicy", "check_branch"),
    "testgen.guard.tasks.lifecycle": ("abandon_task", "finish_task", "start_task", "task_to_lock"),
    "testgen.guard.lock.lockfile": ("Lock",),
    "testgen.guard.lock.locking": ("lock_task", "restore_locked"),
    "testgen.guard.records": ("Finding", "Verdict"),
    "testgen.guard.reports.junit_ctrf": ("ctrf_json", "junit_xml"),
    "testgen.guard.tasks.status": ("Status", "task_status"),
    "testgen.guard.reports.summary": ("markdown",),
    "testgen.guard.verdict.verify": ("give_verdict", "settings_at_the_lock", "verify_tasks"),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
