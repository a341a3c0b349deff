"""One read-only view of the store for all requests, and whatever changes as server-sent events."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from testgen.dashboard.tasks import Watch
from testgen.experiments.evolution.daemon import daemon_status
from testgen.store import Store, store_path
from testgen.support.errors import TestGenError

DAEMON_CHANGED, TASKS_CHANGED = "testgen_daemon_changed", "testgen_tasks_changed"
_POLL_SECONDS = 0.15


class Reader:
    """Opening the store checks the file, which is too slow to do for each request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file, self._store = _file_id(), Store()

    def store(self) -> Store:
        with self._lock:
            # An open connection would go on showing a file that was deleted or replaced.
            if (file := _file_id()) != self._file:
                self._file, self._store = file, Store()
            return self._store


def _file_id() -> int | None:
    try:
        return store_path().stat().st_ino
    except OSError:
        return None


class Feed:
    """What one client has yet to hear."""

    def __init__(self, reader: Reader, after: int | None) -> None:
        self._reader, self._store = reader, reader.store()
        latest = event.id if (event := self._store.events.latest()) else 0
        self._seen = latest if after is None else min(after, latest)
        self._daemon, self._tasks = daemon_status(), Watch()

    def news(self) -> str:
        if (store := self._reader.store()) is not self._store:  # another file numbers its events afresh
            self._store, self._seen = store, 0
        messages = []
        for event in store.events.after(self._seen):
            messages.append(f"id: {event.id}\n{_message(event.kind, event.payload)}")
            self._seen = event.id
        # A daemon that is killed logs nothing, so its process is watched instead.
        if (daemon := daemon_status()) != self._daemon:
            messages.append(_message(DAEMON_CHANGED, {"running": daemon.running}))
            self._daemon = daemon
        if self._tasks.has_changed():
            messages.append(_message(TASKS_CHANGED, {}))
        return "".join(messages)


async def stream(feed: Feed, closing: threading.Event) -> AsyncIterator[str]:
    yield "retry: 500\n\n"
    while not closing.is_set():
        try:
            if news := await run_in_threadpool(feed.news):
                yield news
        except TestGenError:
            return  # the store cannot be read just now, and the page keeps reconnecting until it can
        await asyncio.sleep(_POLL_SECONDS)


def _message(kind: str, payload: object) -> str:
    return f"event: {kind}\ndata: {json.dumps(payload)}\n\n"
