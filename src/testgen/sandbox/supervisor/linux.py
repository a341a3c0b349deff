"""System calls that Python does not wrap."""

import ctypes
import os
import signal
import struct
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call the C library, passing integers as whole words, and raise what it reports."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}({arguments[0]!r}) failed: {os.strerror(number)}")
    return result


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_first() -> None:
    """End when the parent does, and before anything else when the machine runs out of memory."""
    call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    _try_to_set("oom_score_adj", b"1000")


def run_first() -> None:
    """Get a processor ahead of other processes, by whichever means this user is allowed."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, -20)
    _try_to_set(
        "autogroup", b"-20"
    )  # Priority counts only within a session, and a process can start its own.


def forbid_new_privileges() -> None:
    """From here on no program gains anything by being started, not even as root."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_capabilities() -> None:
    """Empty the effective, permitted and inheritable sets."""
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))


def _try_to_set(setting: str, value: bytes) -> None:
    with suppress(OSError), open(f"/proc/self/{setting}", "wb", buffering=0) as file:  # noqa: PTH123
        file.write(value)
