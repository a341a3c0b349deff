"""Find which lines of some files each test runs."""

from __future__ import annotations

import functools
import gc
import os
import sys
import threading
from collections.abc import Iterable
from types import FrameType
from typing import Any

_STARTS_PROCESS = frozenset({"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn"})
_RUNS_NO_PYTHON = frozenset({"git", "uname", "ldconfig"})
_CACHED = type(functools.cache(len))


class _TracedFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: set[int] = set()
        self.shared: set[int] = set()
        self.blind = False
        add = self.lines.add

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            add(frame.f_lineno or 0)
            return on_line

        self.on_line = on_line


class Tracer:
    def __init__(self, root: str, paths: Iterable[str]) -> None:
        self._files = {f"{root}/{path}": _TracedFile(path) for path in paths}
        self._imported = False
        self._caches: list[Any] = []
        self._on_call = self._make_hook()
        sys.addaudithook(self._audit)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def end_loading(self) -> dict[str, Any]:
        """What ran before any test, as `end_test` gives it."""
        self._caches = [cache for cache in gc.get_objects() if type(cache) is _CACHED and self._owns(cache)]
        return self.end_test()

    def end_test(self) -> dict[str, Any]:
        """For each path: the test's lines, those shared with later tests, and whether more may have run unseen."""
        replaced = sys.gettrace() is not self._on_call
        found = {}
        for file in self._files.values():
            if file.lines or file.blind or replaced:
                shared = file.lines if self._imported else file.shared
                found[file.path] = [sorted(file.lines), sorted(shared), file.blind or replaced]
            file.lines.clear()
            file.shared.clear()
            file.blind = False
        self._imported = False
        for cache in self._caches:
            cache.cache_clear()  # or the next test would use a function without running it
        sys.settrace(self._on_call)
        return found

    def share(self) -> None:
        """What has run so far, such as a module's fixture, serves later tests too."""
        for file in self._files.values():
            file.shared |= file.lines

    def _owns(self, cache: Any) -> bool:
        return getattr(getattr(cache.__wrapped__, "__code__", None), "co_filename", "") in self._files

    def _make_hook(self) -> Any:
        hooks = {name: file.on_line for name, file in self._files.items()}

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            hook = hooks.get(frame.f_code.co_filename)
            if hook and frame.f_code.co_name == "<module>":
                self._imported = True
            return hook

        return on_call

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_PROCESS:
            if not arguments or os.path.basename(str(arguments[0])) not in _RUNS_NO_PYTHON:
                for file in self._files.values():
                    file.blind = True
        elif event == "open" and "importlib" not in sys._getframe(1).f_code.co_filename:
            # A test that reads the source may run it under another name.
            name = os.path.basename(str(arguments[0]))
            for file in self._files.values():
                file.blind |= name == os.path.basename(file.path)
