"""The parts that serve systems on which this suite may never run."""

import errno
import os
import struct
import subprocess
from pathlib import Path

import pytest

from testgen.sandbox.paths import VisiblePaths
from testgen.sandbox.seatbelt import seatbelt_argv
from testgen.sandbox.supervisor.landlock import system_call_rules
from testgen.sandbox.supervisor.seccomp import assemble
from testgen.sandbox.supervisor.syscalls import ARCHITECTURES, number
from testgen.sandbox.supervisor.table import PsTable

ALLOWED = 0x7FFF0000


def test_the_seatbelt_profile_denies_by_default_and_opens_only_scratch():
    profile = seatbelt_argv(VisiblePaths(Path("/s"), (Path("/usr"),), ()))[2]
    lines = profile.splitlines()
    assert lines[:2] == ["(version 1)", "(deny default)"]
    assert all(line.count("(") == line.count(")") for line in lines)
    opening = [line for line in lines if "file-write*" in line or "network" in line]
    assert len(opening) == 3
    assert all('(subpath (param "SCRATCH"))' in line for line in opening)
    assert all("unix-socket" in line for line in opening if "network" in line)


def test_no_path_becomes_part_of_the_seatbelt_profile():
    odd = '/a")) (allow default'
    _, _, profile, *parameters = seatbelt_argv(VisiblePaths(Path("/my work"), (Path(odd),), ()))
    assert "allow default" not in profile
    assert '(allow file-read* file-map-executable (subpath (param "READABLE_0")))' in profile
    assert parameters == ["-DSCRATCH=/my work", f"-DREADABLE_0={odd}", "--"]


def test_ps_gives_a_child_with_its_parent_and_group():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as child:
        [row] = [row for row in PsTable().rows() if row.pid == child.pid]
    assert (row.parent, row.group) == (os.getpid(), child.pid)


def test_a_refused_ps_costs_only_the_count(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(subprocess, "Popen", refuse)
    assert list(PsTable().rows()) == []


@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_filter_decides_alike_on_each_processor(machine):
    program = assemble(system_call_rules(abi=5, protected=(40,)), machine)

    def decide(name, *arguments):
        return _evaluate(program, number(name, machine), ARCHITECTURES[machine], arguments)

    assert [decide("socket", family) for family in (1, 2, 10)] == [_refused(errno.EACCES)] * 3
    assert decide("socketpair", 1, 1 | 0o2000000) == ALLOWED
    assert decide("socketpair", 1, 2) == _refused(errno.EACCES)
    assert [decide("kill", pid) for pid in (-1, 40, -40)] == [_refused(errno.EPERM)] * 3
    assert decide("kill", 41) == decide("openat") == decide("prlimit64", 0) == ALLOWED
    assert decide("prlimit64", 41) == decide("keyctl") == _refused(errno.EPERM)
    assert decide("io_uring_setup") == _refused(errno.ENOSYS)
    assert _evaluate(program, 1, architecture=0x40000003) == _refused(errno.ENOSYS)
    assert _evaluate(program, 0x40000029, ARCHITECTURES[machine]) == _refused(errno.ENOSYS)


def _refused(error):
    return 0x00050000 | error


def _evaluate(program, call, architecture, arguments=()):
    """Run a filter as the kernel would."""
    data = struct.pack("IIQ6q", call, architecture, 0, *(*arguments, *[0] * 6)[:6])
    steps, at, value = list(struct.iter_unpack("HBBI", program)), 0, 0
    while True:
        code, if_true, if_false, operand = steps[at]
        at += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            [value] = struct.unpack_from("I", data, operand)
        elif code == 0x54:
            value &= operand
        else:
            at += if_true if {0x15: value == operand, 0x35: value >= operand}[code] else if_false
