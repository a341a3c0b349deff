"""Hold work to its tests: a task's life, the lock, the verdict and the appeal. Nothing here prints.

Names load on first use, because `verify` needs few of them and start-up time counts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from testgen.guard.appealing import appeal, decide
    from testgen.guard.appeals import Appeal
    from testgen.guard.endings import task_to_verify
    from testgen.guard.life import abandon_task, finish_task, start_task, task_to_lock
    from testgen.guard.lockfile import Lock
    from testgen.guard.locking import lock_task, restore_locked
    from testgen.guard.records import Finding, Verdict
    from testgen.guard.reports import ctrf_json, junit_xml
    from testgen.guard.status import Status, task_status
    from testgen.guard.verdict import give_verdict

__all__ = [
    "Appeal",
    "Finding",
    "Lock",
    "Status",
    "Verdict",
    "abandon_task",
    "appeal",
    "ctrf_json",
    "decide",
    "finish_task",
    "give_verdict",
    "junit_xml",
    "lock_task",
    "restore_locked",
    "start_task",
    "task_status",
    "task_to_lock",
    "task_to_verify",
]

_MODULES = {
    "appealing": ("appeal", "decide"),
    "appeals": ("Appeal",),
    "endings": ("task_to_verify",),
    "life": ("abandon_task", "finish_task", "start_task", "task_to_lock"),
    "lockfile": ("Lock",),
    "locking": ("lock_task", "restore_locked"),
    "records": ("Finding", "Verdict"),
    "reports": ("ctrf_json", "junit_xml"),
    "status": ("Status", "task_status"),
    "verdict": ("give_verdict",),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
