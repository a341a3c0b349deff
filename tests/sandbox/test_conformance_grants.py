"""What the user grants reaches a command, and nothing else does. Every server here is the test's own."""

import select
import socket
import socketserver
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.sandbox.masking import Secrets
from testgen.support.errors import SandboxError
from tests.support.sandboxes import python_command

ASK_EACH = """
    import socket, sys
    for port in sys.argv[1:]:
        try:
            with socket.create_connection(("127.0.0.1", int(port))) as line:
                line.sendall(b"x" * 300_000)
                line.shutdown(socket.SHUT_WR)
                print(line.makefile().read())
        except OSError:
            print("closed")
"""
OPENS_ONE_PORT = ("bubblewrap", "seatbelt")


class Counter(socketserver.StreamRequestHandler):
    def handle(self):
        if size := len(self.rfile.read()):
            self.wfile.write(b"%d" % size)


@pytest.fixture
def service():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.mark.usefixtures("confining")
def test_a_service_opens_its_port_alone_or_is_refused(sandbox, python, service):
    with closing(socket.create_server(("127.0.0.1", 0))) as other:
        ports = (service, other.getsockname()[1], service)
        if sandbox.name in OPENS_ONE_PORT:
            assert python(ASK_EACH, *ports, services=[service]).stdout.split() == [
                "300000",
                "closed",
                "300000",
            ]
        else:
            with pytest.raises(SandboxError, match="cannot limit --service to one port"):
                python(ASK_EACH, *ports, services=[service])
        assert not select.select([other], [], [], 0)[0]


def test_the_network_reaches_a_port_that_was_not_named(python, service):
    assert python(ASK_EACH, service, network=True).stdout == "300000\n"


def test_a_service_that_is_down_is_an_error(python):
    with closing(socket.socket()) as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(SandboxError, match=r"the service at 127.0.0.1:\d+ is down"):
            python("", services=[silent.getsockname()[1]])


def test_variables_arrive_whole_are_on_no_command_line_and_are_masked(sandbox, scratch):
    variables = {"TOKEN": "it's $(a) long\nsecret é"}
    source = "import os; print(len(os.environ['TOKEN']), repr(os.environ['TOKEN']))"
    command = python_command(source, scratch, variables=variables, secrets=Secrets(variables))
    assert sandbox.run(command).stdout == '23 "<$TOKEN>"\n'
    assert not any("$(a) long" in word for word in sandbox.plan(command).argv)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at pg://shop:p%40ss1@db/shop", "at <$URL>"),
        ("wrong password p@ss1", "wrong password <$URL>"),
        ("assert 'sk-0123456...789abcdef' == 1", "assert '<$KEY>...<$KEY>' == 1"),
        ("assert '...789abcdef' == 1", "assert '...<$KEY>' == 1"),
        ("t.py::test_failed[sk-0123456-and-789abcdef]", "t.py::test_failed[<$KEY>]"),
        ("failed", "failed"),
        ("1 is true", "1 is true"),
    ],
)
def test_what_is_masked(text, masked):
    variables = {
        "URL": "pg://shop:p%40ss1@db/shop",
        "KEY": "sk-0123456-and-789abcdef",
        "PASS": "failed",
        "ON": "true",
    }
    assert Secrets(variables).hide({"results": [[text]]}) == {"results": [[masked]]}


@given(st.text(st.characters(codec="utf-8"), min_size=9).filter(lambda value: len(value.strip()) > 8))
def test_no_long_value_survives_being_printed(value):
    secrets = Secrets({"X": value})
    assert secrets.hide(f"got {value} here") == "got <$X> here"
