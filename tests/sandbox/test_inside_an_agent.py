"""TestGen's sandboxes, inside what the agents' own sandboxes leave of the machine."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from testgen.experiments.trials.environments import choose as trials
from testgen.install.doctor.machine import check_running
from testgen.sandbox import Command, agents_own, bubblewrap, choose, open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError, SandboxError
from tests.support import require_program, unavailable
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


UNDER_AN_OUTER_PROC = """
import json, sys
from pathlib import Path
from testgen.sandbox import open_sandbox
from tests.support.sandboxes import python_command

CHANGES_MODES = '''
    import os, threading
    open("mine", "w")
    (thread := threading.Thread(target=os.chmod, args=("mine", 0o604))).start()
    thread.join()
    print(oct(os.stat("mine").st_mode), flush=True)
    os.chmod("..", 0o777)
'''
run, scratch = open_sandbox("landlock").run, Path(sys.argv[1])
modes = run(python_command(CHANGES_MODES, scratch))
greedy = run(python_command("import time; b = b'x' * 90_000_000; time.sleep(30)", scratch, limits={"memory_mb": 50}))
print(json.dumps([modes.stdout, "PermissionError" in modes.stderr, greedy.exceeded]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="namespaces are Linux's")
def test_rules_and_limits_hold_where_proc_numbers_processes_otherwise(scratch, pytestconfig):
    nested = [require_program("unshare"), "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*nested, "true"], check=False).returncode:
        unavailable("this machine allows no user namespaces")
    argv = [*nested, sys.executable, "-c", UNDER_AN_OUTER_PROC, scratch]
    done = subprocess.run(argv, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
    assert json.loads(done.stdout or "0") == ["0o100604\n", True, "memory"], done.stderr


def test_the_agents_sandbox_will_do_only_inside_it_and_only_once_the_user_has_said_so(monkeypatch, scratch):
    def nested():
        raise SandboxError("sandbox_apply: Operation not permitted")

    def go(*, inside):
        monkeypatch.setattr(agents_own, "is_closed", lambda _: inside)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(choose._BACK_ENDS, "seatbelt", nested)
    go(inside=True)
    with pytest.raises(SandboxError, match=r"doctor --rely-on-agent.*read your files"):
        open_sandbox()
    with pytest.raises(InputError, match="the user's choice"):
        agents_own.rely_on(True)
    go(inside=False)
    agents_own.rely_on(True)
    with pytest.raises(SandboxError, match="TESTGEN_SANDBOX"):
        open_sandbox()
    go(inside=True)
    assert open_sandbox().run(Command(["echo", "ran"], scratch)).stdout == "ran\n"
    agents_own.rely_on(False)
    with pytest.raises(SandboxError):
        open_sandbox()


@pytest.mark.skipif(sys.platform != "linux", reason="AppArmor is Linux's")
def test_apparmor_is_named_and_what_works_is_chosen(tmp_path, monkeypatch):
    scripts = {"bwrap": "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "podman": "exit 0"}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(trials, "_engine_problem", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path))

    sandbox, _ = check_running(tmp_path, Settings())
    assert (sandbox.status, sandbox.detail.split()[0], "AppArmor" in sandbox.remedy) == (
        "ok",
        "landlock",
        True,
    )
    without_an_image = SimpleNamespace(task=SimpleNamespace(folder=None))
    assert trials._automatic(without_an_image) == "podman"
    (tmp_path / "podman").unlink()
    with pytest.raises(SandboxError, match=r"AppArmor.*install Podman"):
        trials._automatic(without_an_image)
