"""No process outlives its command under any back end, however the command or TestGen ends."""

import os
import pickle
import signal
import subprocess
import sys

import pytest

from tests.support.sandboxes import ENGINES, python_command, running_with, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow every daemon")

LEAVE_A_DAEMON = """
    import os, signal, sys, time
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            open(sys.argv[1], "w").close()
            time.sleep(120)
        os._exit(0)
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.01)
    print("left", flush=True)
    time.sleep(float(sys.argv[2]))
"""
OWNER = """
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sandbox, command = pickle.load(sys.stdin.buffer)
sandbox.run(command)
"""


@pytest.fixture
def token(sandbox):
    """A word that appears in the command line of every process of this test."""
    word = f"daemon-{os.urandom(8).hex()}"
    yield word
    if sandbox.name in ENGINES:
        argv = [sandbox.name, "ps", "--all", "--quiet", f"--filter=ancestor={sandbox.image}"]
        wait_until(lambda: not subprocess.check_output(argv))


def test_a_daemon_ends_with_its_command(python, token):
    done = python(LEAVE_A_DAEMON, token, 0)
    assert (done.exit_code, done.stdout, running_with(token)) == (0, "left\n", [])


def test_a_daemon_ends_at_the_timeout_and_earlier_output_is_kept(python, token):
    for seconds in (0.3, 3, 30):  # A loaded machine may need longer to get the daemon going.
        done = python(LEAVE_A_DAEMON, token, 120, limits={"seconds": seconds})
        if done.stdout:
            break
    assert (done.timed_out, done.stdout, running_with(token)) == (True, "left\n", [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_daemons_end_with_the_process_that_runs_the_sandbox(sandbox, scratch, token, number):
    command = python_command(LEAVE_A_DAEMON, scratch, token, 120)
    argv = [sys.executable, "-c", OWNER]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0) as owner:
        with owner.stdin:
            pickle.dump((sandbox, command), owner.stdin)
        wait_until(lambda: owner.poll() is not None or (scratch / token).exists())
        assert running_with(token)
        os.killpg(owner.pid, number)
    if number == signal.SIGKILL:
        wait_until(lambda: not running_with(token))
    assert (owner.returncode, running_with(token)) == (-number, [])
