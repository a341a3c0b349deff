"""One warm process in the sandbox, and the pipes that lead to it."""

import json
import os
import select
import threading
from typing import Any

from testgen.sandbox import Command, Completed, Sandbox
from testgen.support.errors import RunnerError

Message = dict[str, Any]
_MAX_REPLY_BYTES = 200_000_000
_SECONDS_TO_END = 10


class WorkerLostError(Exception):
    """The worker ended, or talked nonsense, after it had started well."""


class Worker:
    def __init__(self, sandbox: Sandbox, command: Command) -> None:
        self.scratch = command.scratch
        self._program = command.argv[0]
        self._requests, self._replies = self._pipe("requests"), self._pipe("replies")
        self._lifeline = os.fdopen(self._pipe("lifeline"), "wb")
        self._ended, self._running = os.pipe()
        self._ending: Completed | Exception | None = None
        self._ready = False
        self._job: Message | None = None
        self._thread = threading.Thread(target=self._run, args=(sandbox, command), daemon=True)
        self._thread.start()

    def ask(self, job: Message, request: Message) -> Message:
        """The reply to a request. What its whole batch shares is sent only once."""
        if not self._ready:
            self._await_start()
        self._send(request if job is self._job else {**request, "job": job})
        self._job = job
        return self._receive()

    def hang_up(self) -> None:
        """Make the worker end, whatever it is doing. Any thread may call this."""
        self._lifeline.close()

    def close(self) -> None:
        self.hang_up()
        self._thread.join(_SECONDS_TO_END)
        for descriptor in (self._requests, self._replies, self._ended):
            os.close(descriptor)

    def _pipe(self, name: str) -> int:
        """Opened both ways, so that opening never waits for the other side."""
        os.mkfifo(self.scratch / name)
        return os.open(self.scratch / name, os.O_RDWR | os.O_NONBLOCK)

    def _run(self, sandbox: Sandbox, command: Command) -> None:
        try:
            self._ending = sandbox.run(command)
        except Exception as error:
            self._ending = error
        finally:
            os.close(self._running)

    def _await_start(self) -> None:
        try:
            self._ready = bool(self._receive())
        except WorkerLostError:
            if isinstance(self._ending, Exception):
                raise self._ending from None
            said = self._ending.stderr.strip()[-500:] if self._ending else ""
            raise RunnerError(
                f"{self._program}: the test runner did not start in the sandbox ({said or 'no message'}). "
                "It needs Python 3.9 or later; choose another interpreter with --python."
            ) from None

    def _send(self, message: Message) -> None:
        data = memoryview(json.dumps(message).encode() + b"\n")
        while data:
            self._wait(self._requests, select.POLLOUT)
            data = data[os.write(self._requests, data) :]

    def _receive(self) -> Message:
        data = bytearray()
        while not data.endswith(b"\n") and len(data) <= _MAX_REPLY_BYTES:
            self._wait(self._replies, select.POLLIN)
            data += os.read(self._replies, 1 << 16)
        try:
            reply = json.loads(data)
        except (ValueError, RecursionError):
            raise WorkerLostError from None
        if not isinstance(reply, dict):
            raise WorkerLostError
        return reply

    def _wait(self, descriptor: int, event: int) -> None:
        poll = select.poll()
        poll.register(descriptor, event)
        poll.register(self._ended, select.POLLIN)
        if descriptor not in dict(poll.poll()):
            raise WorkerLostError
