"""TestGen's sandboxes, inside what the agents' own sandboxes leave of the machine."""

import subprocess
import sys

import pytest

from testgen.support.errors import SandboxError
from tests.support import unavailable
from tests.support.sandboxes import open_back_end

WITHOUT_SOCKETS = """
import errno
from pathlib import Path
from testgen.sandbox import Command, Limits, open_sandbox
from testgen.sandbox.supervisor import linux, seccomp

linux.forbid_new_privileges()
seccomp.install(dict.fromkeys(("socket", "socketpair"), seccomp.refuse(errno.EPERM)))
command = Command(["/bin/sh", "-c", "cat; sleep 60"], Path.cwd(), stdin=b"heard", limits=Limits(seconds=1))
done = open_sandbox("landlock").run(command)
print(done.stdout, done.timed_out)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_a_command_is_started_and_stopped_without_a_socket(scratch):
    try:
        open_back_end("landlock")
    except SandboxError as error:
        unavailable(str(error))
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_SOCKETS], cwd=scratch, capture_output=True, text=True, check=False
    )
    assert done.stdout == "heard True\n", done.stderr
