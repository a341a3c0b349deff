import json
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from testgen.dashboard import Dashboard
from testgen.store import StoreError, store_path
from testgen.support.errors import InputError
from tests.support.dashboard import client_of


def test_it_prints_one_document_serves_and_ends_at_ctrl_c_with_a_stream_open(workspace, testgen_home):
    command = [sys.executable, "-m", "testgen", "dashboard", "--port", "0", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        try:
            printed = json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")
            assert printed["url"] == f"http://127.0.0.1:{printed['port']}/#token={printed['token']}"
            with client_of(printed["port"]) as client, client.stream("GET", "/events"):
                assert "No tasks yet" in client.get(printed["url"]).text
                process.send_signal(signal.SIGINT)
                assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert list(testgen_home.iterdir()) == []


def test_a_port_in_use_is_refused_with_the_remedy(dashboard):
    with pytest.raises(InputError, match=f"Port {dashboard.port} is in use. .* --port 0"):
        Dashboard(dashboard.port)


def test_a_damaged_store_is_refused_before_anything_is_served():
    store_path().write_text("not a database")
    with pytest.raises(StoreError):
        Dashboard(0)
