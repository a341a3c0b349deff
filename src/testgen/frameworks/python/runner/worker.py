"""One warm process in the sandbox, and the pipes that lead to it."""

import json
import os
import select
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from testgen.sandbox import Command, Completed, Sandbox
from testgen.sandbox.services import take_turn
from testgen.support.errors import RunnerError

Message = dict[str, Any]
_MAX_REPLY_BYTES = 200_000_000
_SECONDS_TO_END = 10


class WorkerLostError(Exception):
    """The worker ended, or talked nonsense, after it had started well."""


class Worker:
    def __init__(self, sandbox: Sandbox, command: Command, on_ready: Callable[[Path], None]) -> None:
        self.scratch, self._on_ready = command.scratch, on_ready
        self._command = command = replace(command, takes_requests=True)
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
            self._on_ready(self.scratch)
        with take_turn(self._command, self._check_alive):
            self._send(request if job is self._job else {**request, "job": self._revealed(job)})
            self._job = job
            reply = self._receive()
        return self._masked(job, reply)

    def hang_up(self) -> None:
        """Make the worker end, whatever it is doing. Any thread may call this."""
        self._lifeline.close()

    def close(self) -> None:
        self.hang_up()
        self._thread.join(_SECONDS_TO_END)
        for descriptor in (self._requests, self._replies, self._ended):
            os.close(descriptor)

    def _masked(self, job: Message, reply: Message) -> Message:
        masked = self._command.secrets.hide(reply)
        if job.get("kind") == "observe" and masked.get("results") != reply.get("results"):
            # What a call gives may become a test's expected value, which neither the secret nor its mask can be.
            pairs = zip(reply["results"], masked["results"], strict=True)
            masked["results"] = [new if new == old else ["opaque", "object"] for old, new in pairs]
        return masked

    def _revealed(self, job: Message) -> Message:
        return (
            job | {"select": list(map(self._command.secrets.reveal, job["select"]))}
            if job.get("select")
            else job
        )

    def _check_alive(self) -> None:
        if not self._thread.is_alive():
            raise WorkerLostError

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
                f"{self._command.argv[0]}: the test runner did not start in the sandbox ({said or 'no message'}). "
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
