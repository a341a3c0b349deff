"""Refuse changes to the mode, owner, times and length of files outside scratch.

Landlock does not cover these calls, and a seccomp filter cannot read a path, so the kernel puts each
one to the supervisor. That stops mistakes. It does not stop a program that sets out to swap the path
between the answer and the call.
"""

# ruff: noqa: PTH115, PTH118, PTH123
import ctypes
import errno
import os
import struct
from contextlib import suppress

from . import linux, seccomp
from .syscalls import number
from .table import OuterProcTable

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_REQUEST, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CONTINUE = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096

# Which arguments of each call hold a descriptor, a path and flags.
_Shape = tuple[int | None, int | None, int | None]
_SHAPES: dict[str, _Shape] = {
    **dict.fromkeys(("chmod", "chown", "lchown", "utime", "utimes", "truncate"), (None, 0, None)),
    **dict.fromkeys(("fchmod", "fchown"), (0, None, None)),
    **dict.fromkeys(("fchmodat", "futimesat"), (0, 1, None)),
    **dict.fromkeys(("fchmodat2", "utimensat"), (0, 1, 3)),
    "fchownat": (0, 1, 4),
}


class Gate:
    """Answers for the calls of every process that is forked after it opens."""

    def __init__(self, descriptor: int, scratch: str) -> None:
        self.descriptor = descriptor
        self._open = (scratch + "/", "/dev/shm/")
        self._outer = OuterProcTable() if OuterProcTable.is_needed() else None
        self._names = {number(name, os.uname().machine): name for name in _SHAPES}

    def answer(self) -> None:
        """Decide the call that is waiting, unless its process has been ended meanwhile."""
        request = ctypes.create_string_buffer(_REQUEST.size)
        with suppress(FileNotFoundError, InterruptedError):
            linux.call("ioctl", self.descriptor, _RECEIVE, ctypes.addressof(request))
            ticket, pid, _, call, _, _, *arguments = _REQUEST.unpack(request.raw)
            verdict = (0, _CONTINUE) if self._allows(pid, self._names[call], arguments) else (-errno.EPERM, 0)
            linux.call("ioctl", self.descriptor, _SEND, _RESPONSE.pack(ticket, 0, *verdict))

    def _allows(self, pid: int, name: str, arguments: list[int]) -> bool:
        try:
            entry = self._outer.entry_of(pid) if self._outer else pid
            return (_target(entry, name, arguments) + "/").startswith(self._open)
        except (OSError, OverflowError, RecursionError):
            return False


def open_gate(scratch: str) -> Gate | None:
    """None where something else already listens, as under WSL 2: the kernel allows only one listener."""
    linux.forbid_new_privileges()
    try:
        rules = dict.fromkeys(_SHAPES, seccomp.ASK_LISTENER)
        return Gate(seccomp.install(rules, seccomp.NEW_LISTENER), scratch)
    except OSError as error:
        if error.errno == errno.EBUSY:
            return None
        raise


def _target(pid: int, name: str, arguments: list[int]) -> str:
    """The real path of the file that a call would change."""
    descriptor, address, flags = (None if at is None else arguments[at] for at in _SHAPES[name])
    descriptor = _AT_FDCWD if descriptor is None else ctypes.c_int(descriptor).value
    start = f"/proc/{pid}/cwd" if descriptor == _AT_FDCWD else f"/proc/{pid}/fd/{descriptor}"
    if not (path := _read_path(pid, address) if address else ""):
        return os.readlink(start)
    path = os.path.join(start, path)
    if path.startswith("/proc/self/"):
        path = path.replace("self", str(pid), 1)
    folder, last = os.path.split(path)
    if (name == "lchown" or (flags or 0) & _AT_SYMLINK_NOFOLLOW) and last not in ("", ".", ".."):
        return os.path.join(os.path.realpath(folder), last)
    return os.path.realpath(path)


def _read_path(pid: int, address: int) -> str:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0])
