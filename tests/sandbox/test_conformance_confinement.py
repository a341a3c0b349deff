"""Every back end but `none` keeps a command away from the network and the user's files.

Each target is a file, socket or process that the test itself makes.
"""

import os
import select
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack

import pytest

pytestmark = pytest.mark.usefixtures("confining")

# Prints the attempts that succeeded.
TRY_EACH = """
    import os, socket, sys
    for attempt in sys.argv[1:]:
        try:
            exec(attempt)
            print(attempt)
        except OSError:
            pass
    print("tried")
"""


@pytest.fixture
def allowed(python):
    def run(attempts, **options):
        done = python(TRY_EACH, *attempts, **options)
        *succeeded, last = done.stdout.splitlines() or [done.stderr]
        assert last == "tried", done.stderr
        return succeeded

    return run


def test_no_socket_outside_can_be_reached(allowed):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        addresses = [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, folder + "/{}")]
        if sys.platform == "linux":
            addresses.append((socket.AF_UNIX, "\0" + folder + "{}"))
        servers, attempts = [], []
        for family, address in addresses:
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                server = stack.enter_context(socket.socket(family, kind))
                server.bind(address.format(kind) if family == socket.AF_UNIX else address)
                servers.append(server)
                attempts += _ways_to_reach(server)
        allowed(attempts)
        assert select.select(servers, [], [], 0)[0] == []

        for attempt in attempts:  # The same attempts do arrive from outside the sandbox.
            subprocess.run([sys.executable, "-S", "-c", f"import socket; {attempt}"], check=True)
        assert all(select.select([server], [], [], 30)[0] for server in servers)


def _ways_to_reach(server):
    client, address = f"socket.socket({server.family:d}, {server.type:d})", server.getsockname()
    if server.type == socket.SOCK_STREAM:
        server.listen()
        return [f"{client}.connect({address!r})"]
    clients = [client]
    if server.family == socket.AF_UNIX and sys.platform == "linux":
        clients.append("socket.socketpair(type=socket.SOCK_DGRAM)[0]")
    return [f"{each}.sendto(b'x', {address!r})" for each in clients]


def test_home_files_cannot_be_read_even_beside_a_readable_folder(allowed, tmp_path, scratch, monkeypatch):
    home = tmp_path / "home"
    (home / "project").mkdir(parents=True)
    (home / "key").write_text("secret")
    (home / "project/code").write_text("public")
    (scratch / "link").symlink_to(home / "key")
    monkeypatch.setenv("HOME", str(home))
    paths = [f"{home}/project/code", f"{home}/key", f"{home}/project/../key", "link"]
    attempts = [f"open({path!r}).read()" for path in paths] + [f"os.link('{home}/key', 'hard')"]
    assert allowed(attempts, readable=[home / "project"]) == attempts[:1]


@pytest.mark.parametrize("is_readable", [True, False])
def test_nothing_outside_scratch_can_be_changed(allowed, tmp_path, scratch, is_readable):
    folder = tmp_path / "scratch-neighbour"
    folder.mkdir()
    file = folder / "file"
    file.write_text("mine")
    (scratch / "link").symlink_to(file)
    before = (file.stat().st_ctime_ns, folder.stat().st_ctime_ns)
    attempts = [
        "open({file}, 'a')",
        "open('link', 'w')",
        "open({file} + '2', 'w')",
        "os.open({file}, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate({file}, 0)",
        "os.chmod({file}, 0o777)",
        "os.chmod('link', 0o777)",
        "os.chmod('../scratch-neighbour', 0o777)",
        "os.fchmod(os.open({file}, os.O_RDONLY), 0o777)",
        "os.chmod('file', 0o777, dir_fd=os.open({folder}, os.O_RDONLY))",
        "os.utime({file}, (0, 0))",
        "os.utime(os.open({file}, os.O_RDONLY))",
        "os.chown({file}, -1, os.getgid())",
        *(["os.setxattr({file}, 'user.note', b'x')"] if sys.platform == "linux" else []),
        "os.rename({file}, 'moved')",
        "os.remove({file})",
    ]
    attempts = [attempt.format(file=repr(str(file)), folder=repr(str(folder))) for attempt in attempts]
    assert allowed(attempts, readable=[folder] if is_readable else []) == []
    assert (file.stat().st_ctime_ns, folder.stat().st_ctime_ns) == before
    assert file.read_text() == "mine"


def test_the_process_that_runs_the_sandbox_is_out_of_reach(allowed):
    me = os.getpid()
    attempts = [f"open('/proc/{me}/environ').read()", f"os.listdir('/proc/{me}/cwd')", f"os.kill({me}, 0)"]
    assert allowed(attempts) == []


def test_no_descriptor_is_inherited(allowed, tmp_path):
    with (tmp_path / "open").open("w") as file:
        os.set_inheritable(file.fileno(), True)
        assert allowed([f"os.fstat({number})" for number in range(3, max(64, file.fileno() + 1))]) == []


@pytest.mark.skipif(sys.platform != "linux", reason="capabilities are Linux's")
def test_root_keeps_no_capability(python):
    lines = python("print(open('/proc/self/status').read())").stdout.splitlines()
    status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
    assert (int(status["CapEff"], 16), int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0, 0, "1")
