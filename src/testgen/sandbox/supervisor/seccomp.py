"""Assemble and install seccomp filters. A rule is a piece of classic BPF that decides one system call."""

import ctypes
import errno
import os
import struct

from . import linux
from .syscalls import ARCHITECTURES, number

Rule = bytes
NEW_LISTENER = 8

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_X32_BIT = 0x40000000
_SET_MODE_FILTER = 1
_STEP_BYTES = 8
_WORD = 0xFFFFFFFF


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> Rule:
    return struct.pack("HBBI", code, if_true, if_false, value & _WORD)


ALLOW = _step(_RETURN, 0x7FFF0000)
ASK_LISTENER = _step(_RETURN, 0x7FC00000)


def refuse(error: int) -> Rule:
    """Fail the call with this error number."""
    return _step(_RETURN, 0x00050000 | error)


def when(argument: int, values: list[int], then: Rule, mask: int = _WORD) -> Rule:
    """Apply `then` if a 32-bit argument has one of the values. Otherwise go on to what follows."""
    load = _step(_LOAD, _ARGUMENTS_AT + 8 * argument) + _step(_AND, mask)
    return load + b"".join(_if_equal(value, then) for value in values)


def assemble(rules: dict[str, Rule], machine: str) -> bytes:
    """A filter that allows whatever the rules do not name."""
    # The 32-bit interfaces number their calls differently, so they would slip past every rule.
    unknown = refuse(errno.ENOSYS)
    program = _step(_LOAD, _ARCHITECTURE_AT) + _step(_JUMP_IF_EQUAL, ARCHITECTURES[machine], 1) + unknown
    program += _step(_LOAD, _NUMBER_AT) + _step(_JUMP_IF_AT_LEAST, _X32_BIT, 0, 1) + unknown
    for name, rule in rules.items():
        if (call := number(name, machine)) is not None:
            program += _if_equal(call, rule)
    return program + ALLOW


def install(rules: dict[str, Rule], flags: int = 0) -> int:
    """Filter this process and its descendants. With NEW_LISTENER, returns the descriptor to listen on."""
    machine = os.uname().machine
    program = assemble(rules, machine)
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _STEP_BYTES, ctypes.addressof(buffer))
    return linux.call("syscall", number("seccomp", machine), _SET_MODE_FILTER, flags, header)


def _if_equal(value: int, then: Rule) -> Rule:
    return _step(_JUMP_IF_EQUAL, value, 0, len(then) // _STEP_BYTES) + then
