"""Confine this process and its descendants with Landlock, and with seccomp where Landlock has gaps."""

import errno
import os
import stat
import struct

from . import linux, seccomp
from .plan import Plan
from .seccomp import ALLOW, Rule, refuse, when

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_REMOVE_FILE, _MAKE_CHAR, _MAKE_REG, _MAKE_BLOCK = 1 << 5, 1 << 6, 1 << 8, 1 << 11
_REFER, _TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 15, 1 << 16
_RIGHTS_SINCE = {1: (1 << 13) - 1, 2: _REFER, 3: _TRUNCATE, 5: _IOCTL_DEV, 9: _RESOLVE_UNIX}
_SCOPES = 0b11  # abstract sockets and signals, from version 6

_READ = _EXECUTE | _READ_FILE | _READ_DIR
_USE = _READ_FILE | _WRITE_FILE | _TRUNCATE
_FILE_RIGHTS = _EXECUTE | _USE | _IOCTL_DEV
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")

_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 1, 5, 0xF
_AF_INET, _AF_INET6 = 2, 10
_SHARED_WITH_THE_USER = (
    *("add_key", "request_key", "keyctl", "mq_open", "mq_unlink", "shmget", "shmat", "shmctl"),
    *("semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl"),
)
_EXTENDED_ATTRIBUTES = (
    *("setxattr", "lsetxattr", "fsetxattr", "setxattrat", "file_setattr"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
)


def abi_version() -> int:
    """The kernel's version of Landlock. Raises OSError when it has none."""
    return linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)


def confine(plan: Plan, owner: int) -> None:
    """There is no way back from this call."""
    linux.forbid_new_privileges()
    _restrict_files(plan)
    linux.drop_capabilities()
    protected = (owner, os.getpgid(owner), os.getppid())
    seccomp.install(system_call_rules(plan.landlock_abi, protected, plan.network))


def _restrict_files(plan: Plan) -> None:
    handled = sum(rights for since, rights in _RIGHTS_SINCE.items() if plan.landlock_abi >= since)
    attributes = struct.pack("QQQ", handled, 0, _SCOPES if plan.landlock_abi >= 6 else 0)
    ruleset = linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    grants = {
        # Landlock itself keeps the memory, environment and open files of outside processes closed.
        **dict.fromkeys((*plan.readable, "/proc"), _READ),
        **dict.fromkeys(filter(os.path.exists, _DEVICES), _USE),
        plan.scratch: ~(_MAKE_CHAR | _MAKE_BLOCK),
    }
    if os.access("/dev/shm", os.F_OK):  # Semaphores live here. The folder cannot be listed.
        grants["/dev/shm"] = _USE | _MAKE_REG | _REMOVE_FILE
    for path, rights in grants.items():
        _grant(ruleset, path, rights & handled)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)


def _grant(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FILE_RIGHTS
    linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)


def system_call_rules(abi: int, protected: tuple[int, ...], network: bool = False) -> dict[str, Rule]:
    """What seccomp has to refuse under this version of Landlock."""
    return {
        **_socket_rules(abi, network),
        **(_signal_rules(protected) if abi < 6 else {}),
        **(_truncation_rules() if abi < 3 else {}),
        **dict.fromkeys(_SHARED_WITH_THE_USER, refuse(errno.EPERM)),
        **dict.fromkeys(_EXTENDED_ATTRIBUTES, refuse(errno.ENOTSUP)),
        "io_uring_setup": refuse(errno.ENOSYS),  # Its operations would pass by this filter.
        "prlimit64": when(0, [0], ALLOW) + refuse(errno.EPERM),
    }


def _socket_rules(abi: int, network: bool) -> dict[str, Rule]:
    closed = refuse(errno.EACCES)
    internet = when(0, [_AF_INET, _AF_INET6], ALLOW) if network else b""
    if abi >= 9:  # Landlock keeps Unix sockets from reaching anything outside.
        return dict.fromkeys(("socket", "socketpair"), internet + when(0, [_AF_UNIX], ALLOW) + closed)
    # Half of a datagram pair could still send to any address.
    connected = when(1, [_SOCK_STREAM, _SOCK_SEQPACKET], ALLOW, mask=_SOCK_TYPE_MASK) + closed
    return {"socket": internet + closed, "socketpair": when(0, [_AF_UNIX], connected) + closed}


def _signal_rules(protected: tuple[int, ...]) -> dict[str, Rule]:
    """A filter cannot tell descendants from strangers, but it can shield a few, and stop a broadcast."""
    targets = [-1, *protected, *(-pid for pid in protected if pid)]
    rule = when(0, [target for target in targets if target], refuse(errno.EPERM)) + ALLOW
    return dict.fromkeys(("kill", "tkill", "tgkill", "pidfd_open"), rule)


def _truncation_rules() -> dict[str, Rule]:
    """Opening with O_TRUNC empties a file even when it is opened only to be read."""

    def by_flags(index: int) -> Rule:
        return when(index, [os.O_TRUNC], refuse(errno.EACCES), mask=os.O_TRUNC | os.O_ACCMODE) + ALLOW

    return {"open": by_flags(1), "openat": by_flags(2), "openat2": refuse(errno.ENOSYS)}
