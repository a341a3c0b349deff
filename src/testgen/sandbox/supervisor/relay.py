"""Join ports on a sandbox's own loopback interface to the same ports of this machine.

The first program in the sandbox runs `LISTEN`: it opens the listening sockets there, hands them out over `DESCRIPTOR`
and keeps neither. The supervisor accepts on them. Where it connects to comes from the plan, never from inside.
"""

import os
import socket
import threading
from contextlib import suppress

DESCRIPTOR = 3
LISTEN = f"""\
import os, signal, socket, sys
with socket.socket(fileno={DESCRIPTOR}) as line:
    for port in sys.argv[1].split(","):
        with socket.create_server(("127.0.0.1", int(port)), backlog=128) as door:
            socket.send_fds(line, [b"."], [door.fileno()])
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[2], sys.argv[2:])
"""
_MAX_CONNECTIONS = 200
"""More wait their turn. Each takes two of the 1,024 descriptors that a process usually gets."""


class Relay:
    def __init__(self, ports: tuple[int, ...]) -> None:
        self._ports = ports
        self._line, self._far_end = socket.socketpair()
        self._room = threading.Semaphore(_MAX_CONNECTIONS)

    def hand_over(self) -> None:
        """For the forked child, which becomes the sandbox."""
        os.dup2(self._far_end.fileno(), DESCRIPTOR)
        os.set_inheritable(DESCRIPTOR, True)

    def start(self) -> None:
        """For the supervisor, once it has forked."""
        self._far_end.close()
        threading.Thread(target=self._receive_doors, daemon=True).start()

    def _receive_doors(self) -> None:
        for port in self._ports:
            for door in socket.recv_fds(self._line, 1, 1)[1]:
                threading.Thread(
                    target=self._accept, args=(socket.socket(fileno=door), port), daemon=True
                ).start()
        self._line.close()

    def _accept(self, door: socket.socket, port: int) -> None:
        while self._room.acquire():
            threading.Thread(target=self._join, args=(door.accept()[0], port), daemon=True).start()

    def _join(self, inner: socket.socket, port: int) -> None:
        with suppress(OSError), inner, socket.create_connection(("127.0.0.1", port)) as outer:
            answers = threading.Thread(target=_pump, args=(outer, inner), daemon=True)
            answers.start()
            _pump(inner, outer)
            answers.join()
        self._room.release()


def _pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
