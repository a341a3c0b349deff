"""The one read-only view of the store that all requests share."""

import threading

from testgen.store import Store, store_path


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
