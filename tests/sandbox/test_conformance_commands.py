"""Every back end runs ordinary programs, and reports truly how they ended."""

import json
from pathlib import Path

import pytest

from testgen.sandbox import Command
from testgen.sandbox.entry import STARTED
from testgen.sandbox.landlock import kernel_abi
from testgen.support.errors import SandboxError
from tests.support import require_program
from tests.support.sandboxes import OLDEST_LANDLOCK, python_command


def test_streams_and_exit_code_come_back(python):
    source = """
        import sys
        sys.stdout.buffer.write(sys.stdin.buffer.read() + b"\\xff")
        print(sys.argv[1:], file=sys.stderr)
        sys.exit(7)
    """
    done = python(source, "a b", "$HOME", "", stdin="é".encode() * 200_000)
    assert (done.exit_code, done.stderr) == (7, "['a b', '$HOME', '']\n")
    assert done.stdout == "é" * 200_000 + "\ufffd"
    assert (done.timed_out, done.truncated, done.exceeded) == (False, False, None)


@pytest.mark.parametrize(("script", "code"), [("exit 125", 125), ("exit 127", 127), ("kill -TERM $$", 143)])
def test_a_failing_command_is_data_whatever_its_code(sandbox, scratch, script, code):
    assert sandbox.run(Command(["sh", "-c", script], scratch, stdin=bytes(500_000))).exit_code == code


def test_the_start_marker_is_ordinary_output_afterwards(sandbox, scratch):
    done = sandbox.run(Command(["sh", "-c", 'printf %s "$0" >&2', STARTED.decode()], scratch))
    assert done.stderr == STARTED.decode()


def test_a_command_that_cannot_start_raises(sandbox, scratch):
    with pytest.raises(SandboxError, match="no such program"):
        sandbox.run(Command(["/nowhere/python"], scratch))
    with pytest.raises(SandboxError, match="gone"):
        sandbox.run(Command(["sh"], scratch, cwd=scratch / "gone"))
    with pytest.raises(SandboxError, match="cannot be used as scratch"):
        sandbox.run(Command(["sh"], scratch / "gone"))


def test_the_environment_is_fresh(python, scratch, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "canary")
    monkeypatch.setenv("https_proxy", "canary")
    source = """
        import json, locale, os, tempfile
        print(json.dumps([dict(os.environ), locale.getencoding(), tempfile.gettempdir()]))
    """
    env, encoding, temporary = json.loads(python(source, env={"GIVEN": "a=b\n'c'"}).stdout)
    assert "canary" not in env.values()
    assert (env["GIVEN"], encoding) == ("a=b\n'c'", "UTF-8")
    assert "/usr/bin" in env["PATH"].split(":")
    assert Path(env["HOME"]).parent == Path(temporary).parent == scratch


def test_the_command_may_replace_the_path(sandbox, scratch):
    (scratch / "tool").write_text('#!/bin/sh\necho "$PATH"')
    (scratch / "tool").chmod(0o755)
    assert sandbox.run(Command(["tool"], scratch, env={"PATH": str(scratch)})).stdout == f"{scratch}\n"


def test_paths_may_be_links_and_hold_odd_characters(sandbox, tmp_path):
    data, work = tmp_path / 'my "data", é', tmp_path / "my work:1"
    (work / "deep").mkdir(parents=True)
    data.mkdir()
    (data / "a").write_text("folder ")
    (tmp_path / "b").write_text("file")
    (tmp_path / "hop").symlink_to(data.name)
    (tmp_path / "data link").symlink_to(tmp_path / "hop")
    (tmp_path / "work link").symlink_to(work)
    readable = [tmp_path / "data link", tmp_path / "b", tmp_path / "missing"]
    source = "import sys; open('out', 'w').write(open(sys.argv[1] + '/a').read() + open(sys.argv[2]).read())"
    link = tmp_path / "work link"
    done = sandbox.run(python_command(source, link, *readable, readable=readable, cwd=link / "deep"))
    assert done.stderr == ""
    assert (work / "deep/out").read_text() == "folder file"


def test_scratch_stays_writable_inside_and_around_readable_folders(python, scratch):
    (scratch / "inner").mkdir()
    python("open('inner/out', 'w')", readable=[scratch.parent, scratch / "inner"])
    assert (scratch / "inner/out").exists()


def test_ordinary_python_works(python):
    source = """
        import asyncio, multiprocessing, os, shutil, subprocess, tempfile, threading
        from concurrent.futures import ThreadPoolExecutor

        barrier = threading.Barrier(64)
        with ThreadPoolExecutor(64) as pool:
            assert len(list(pool.map(lambda _: barrier.wait(), range(64)))) == 64
        assert asyncio.run(asyncio.to_thread(abs, -1)) == 1
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]
        assert subprocess.check_output("echo hi >/dev/null; echo ho >/dev/stdout", shell=True) == b"ho\\n"
        assert len(open("/dev/urandom", "rb").read(4)) == 4
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
            os.fchmod(file.fileno(), 0o600)
            open(folder + "/a", "w").close()
            os.chmod(folder + "/a", 0o750)
            os.utime(folder + "/a", (5, 5))
            os.symlink("/usr/bin/env", folder + "/link")
            shutil.copytree(folder, "copy", symlinks=True)
        assert (os.stat("copy/a").st_mode & 0o777, os.stat("copy/a").st_mtime) == (0o750, 5)
    """
    done = python(source)
    assert (done.exit_code, done.stderr) == (0, "")


def test_processes_of_one_command_can_meet_at_a_unix_socket(python, back_end_name):
    if back_end_name == OLDEST_LANDLOCK or (back_end_name == "landlock" and kernel_abi() < 9):
        pytest.skip("this version of Landlock cannot tell one socket from another")
    source = """
        import socket
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind("meet"); server.listen(); client.connect("meet"); client.send(b"hi")
        print(server.accept()[0].recv(2))
    """
    assert python(source).stdout == "b'hi'\n"


def test_numpy_works_under_a_small_memory_limit(python):
    done = python("import numpy as n; print((n.ones((99, 99)) @ n.ones(99))[0])", limits={"memory_mb": 256})
    assert done.stdout == "99.0\n"


def test_node_works(sandbox, scratch):
    node = Path(require_program("node")).resolve()
    script = "new WebAssembly.Memory({initial: 1}); console.log(6 * 7)"
    assert sandbox.run(Command([str(node), "-e", script], scratch, readable=[node])).stdout == "42\n"


def test_git_works(sandbox, scratch, back_end_name):
    if back_end_name == OLDEST_LANDLOCK:
        pytest.skip("this version of Landlock cannot move a file to another folder")
    require_program("git")
    script = """git init -q . && echo 1 >a && git add a &&
        git -c user.name=a -c user.email=a@example.invalid commit -qm first && git log --format=%s"""
    assert sandbox.run(Command(["sh", "-c", script], scratch)).stdout == "first\n"
