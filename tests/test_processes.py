import os
import subprocess
import sys

import pytest

from testgen.support import processes
from testgen.support.errors import AgentError
from testgen.support.processes import Finished, run_process


def shell(script, cwd, stdin="", timeout=120, **options):
    env = {"PATH": os.environ["PATH"]}
    return run_process(["sh", "-c", script], stdin=stdin, cwd=cwd, env=env, timeout=timeout, **options)


@pytest.fixture
def fifo(tmp_path):
    """Reading it to the end waits until every process that holds it has died."""
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def test_input_output_and_exit_code_pass_through(tmp_path):
    text = "é" * 200_000
    assert shell("cat; echo oops >&2; exit 3", tmp_path, text) == Finished(3, text, "oops\n")


def test_a_program_that_hangs_is_stopped(tmp_path):
    assert shell("sleep 600", tmp_path, timeout=0.1).stopped == "timed out"


def test_a_cancelled_program_keeps_what_it_printed(tmp_path):
    finished = shell("echo begun; touch ready; sleep 600", tmp_path, cancelled=(tmp_path / "ready").exists)
    assert (finished.stopped, finished.stdout) == ("was cancelled", "begun\n")


def test_a_flood_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "MAX_OUTPUT_BYTES", 1000)
    finished = shell("while :; do echo more; done", tmp_path)
    assert (finished.stopped, len(finished.stdout)) == ("flooded its output", 1000)


def test_a_child_left_behind_is_killed(tmp_path, fifo):
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as held:
        shell("exec 3>fifo; (sleep 60; echo survived >&3) &", tmp_path)
        os.set_blocking(held.fileno(), True)
        assert held.read() == ""


def test_nothing_outlives_a_caller_that_is_killed(tmp_path, fifo):
    code = """
import os
from testgen.support.processes import run_process
script = "exec 3>fifo; sleep 60; echo survived >&3"
run_process(["sh", "-c", script], stdin="", cwd=".", env=os.environ, timeout=600)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as caller, fifo.open() as held:
        caller.kill()
        assert held.read() == ""


def test_a_program_that_cannot_start_is_an_error(tmp_path):
    with pytest.raises(AgentError, match="cannot be started"):
        run_process([str(tmp_path / "missing")], stdin="", cwd=tmp_path, env={}, timeout=1)
