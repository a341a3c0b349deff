"""Find which lines of one file each test runs."""

from __future__ import annotations

import functools
import gc
import sys
import threading
from types import FrameType
from typing import Any

_STARTS_PROCESS = frozenset({"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn"})
_CACHED = type(functools.cache(len))


class Tracer:
    def __init__(self, file: str) -> None:
        self._file = file
        self._lines: set[int] = set()
        self._shared: set[int] = set()
        self._blind = self._imported = False
        self._caches: list[Any] = []
        self._on_call = self._make_hook()
        sys.addaudithook(self._audit)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def end_loading(self) -> list[int]:
        """The lines that ran before any test."""
        self._caches = [cache for cache in gc.get_objects() if type(cache) is _CACHED and self._owns(cache)]
        lines = sorted(self._lines)
        self.end_test()
        return lines

    def end_test(self) -> dict[str, list[int] | None]:
        """The test's `lines` (None if they cannot be known), and those `shared` with later tests."""
        blind = self._blind or sys.gettrace() is not self._on_call
        lines = sorted(self._lines)
        shared = lines if self._imported else sorted(self._shared)
        self._lines.clear()
        self._shared.clear()
        self._blind = self._imported = False
        for cache in self._caches:
            cache.cache_clear()  # or the next test would use a function without running it
        sys.settrace(self._on_call)
        return {"lines": None if blind else lines, "shared": shared}

    def share(self) -> None:
        """What has run so far, such as a module's fixture, serves later tests too."""
        self._shared |= self._lines

    def _owns(self, cache: Any) -> bool:
        return getattr(getattr(cache.__wrapped__, "__code__", None), "co_filename", "") == self._file

    def _make_hook(self) -> Any:
        file, add = self._file, self._lines.add

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            add(frame.f_lineno or 0)
            return on_line

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_code.co_filename != file:
                return None
            self._imported |= frame.f_code.co_name == "<module>"
            return on_line

        return on_call

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        # A test that reads the source may run it under another name.
        opens = event == "open" and str(arguments[0]).rpartition("/")[2] == self._file.rpartition("/")[2]
        if event in _STARTS_PROCESS or (opens and not _is_import(sys._getframe(1))):
            self._blind = True


def _is_import(frame: FrameType) -> bool:
    return "importlib" in frame.f_code.co_filename
