"""Real servers on the loopback interface, for the length of a test."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import require_program, unavailable
from tests.support.sandboxes import wait_until


def postgres_program(name):
    """Debian keeps them off PATH."""
    found = [*Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), *filter(None, [shutil.which(name)])]
    return str(found[0]) if found else unavailable("PostgreSQL is not installed")


@contextmanager
def postgres(user, password):
    """The port of a new server, which asks for the password."""
    as_owner = {"user": "postgres"} if os.getuid() == 0 else {}  # It refuses to run as root.
    initdb, port = postgres_program("initdb"), _free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if as_owner:
            shutil.chown(folder, "postgres")
        options = ["-U", user, "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run([initdb, "data", *options], cwd=folder, check=True, capture_output=True, **as_owner)
        start = [
            postgres_program("postgres"),
            "-F",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            folder,
        ]
        ask = [postgres_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
        with _serving(start, ask, cwd=folder, **as_owner):
            yield port


@contextmanager
def redis():
    port = str(_free_port())
    start = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with _serving(start, [require_program("redis-cli"), "-p", port, "ping"]):
        yield int(port)


@contextmanager
def _serving(start, ask, **options):
    with subprocess.Popen(start, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            wait_until(lambda: subprocess.run(ask, capture_output=True, check=False).returncode == 0)
            yield
        finally:
            server.send_signal(signal.SIGINT)


def _free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]
