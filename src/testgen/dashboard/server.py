"""Listen on loopback, and serve until interrupted."""

import errno
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Self

import uvicorn

from testgen.dashboard.app import create_app
from testgen.dashboard.live import Reader
from testgen.support.errors import InputError

_HOST = "127.0.0.1"
_PARTING_SECONDS = 0.5

Job = Callable[[], str]


class Dashboard:
    """Use it in a `with` block, and call `work` there.

    Pages are served from other threads. Jobs that start sandboxes run on the thread that calls `work`,
    where Ctrl-C unwinds them as it does in any other command.
    """

    def __init__(self, port: int) -> None:
        reader = Reader()  # a newer or damaged store is refused before a URL is printed
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        self.token = secrets.token_urlsafe(24)
        self._jobs: SimpleQueue[tuple[Job, Future[str]] | None] = SimpleQueue()
        self._closing = threading.Event()
        app = create_app(reader, self.token, self._submit, self._closing)
        self._server = uvicorn.Server(
            uvicorn.Config(
                app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
            )
        )
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)

    @property
    def url(self) -> str:
        """Browsers keep a fragment to themselves, so the token reaches no log and no referrer."""
        return f"http://{_HOST}:{self.port}/#token={self.token}"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._jobs.put(None)
        self._server.should_exit = True
        self._thread.join(_PARTING_SECONDS)
        self._socket.close()

    def work(self) -> None:
        """Run the jobs that requests hand over, one at a time, until the dashboard closes."""
        for job, outcome in iter(self._jobs.get, None):
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)

    def _submit(self, job: Job) -> Future[str]:
        outcome: Future[str] = Future()
        outcome.set_running_or_notify_cancel()  # a job outlasts the request that asked for it
        self._jobs.put((job, outcome))
        return outcome


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        causes = {errno.EADDRINUSE: "is in use", errno.EACCES: "needs privileges"}
        cause = causes.get(error.errno or 0, f"cannot be opened ({error.strerror})")
        raise InputError(
            f"Port {port} {cause}. Choose another with --port N, or any free one with --port 0."
        ) from None
