"""Turn a forked copy of the supervisor into the program."""

import os
import resource
import signal
import sys

from .plan import Plan
from .table import MAX_THREADS, read_proc

_ADDRESS_SLACK = 1 << 30


def launch(plan: Plan, owner: int) -> None:
    """Give up what the plan says, then replace this process. Returns only by raising."""
    os.setsid()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores both, and that would be inherited.
        signal.signal(number, signal.SIG_DFL)
    if not plan.remove:
        _set_limits(plan)
    if plan.landlock_abi:
        from .landlock import confine

        confine(plan, owner)
    os.execve(plan.argv[0], plan.argv, plan.env)


def _set_limits(plan: Plan) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, plan.file_bytes)
    if sys.platform == "linux":
        from .linux import die_first

        die_first()
        # These two only cover what happens between two of the supervisor's counts. They are loose because
        # the first counts memory that is never touched, such as stacks, and the second all the user's tasks.
        _lower(resource.RLIMIT_DATA, 2 * plan.memory_bytes + _ADDRESS_SLACK)
        _lower(resource.RLIMIT_NPROC, _running_tasks() + plan.processes + MAX_THREADS)


def _running_tasks() -> int:
    fields = read_proc("loadavg").split()
    return int(fields[3].partition(b"/")[2]) if fields else MAX_THREADS


def _lower(kind: int, ceiling: int) -> None:
    current = (limit for limit in resource.getrlimit(kind) if limit != resource.RLIM_INFINITY)
    value = min((ceiling, *current))
    resource.setrlimit(kind, (value, value))
