"""What watched files call as they load. It only takes notes."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from types import FunctionType
from typing import Any
from unittest import SkipTest

from .brief import Brief
from .comparisons import Sites
from .decoys import Decoys
from .patches import Patches

_SKIPS = ("Skipped", "XFailed", "SkipTest")


class Watch:
    """Made before any changed source has run."""

    def __init__(self) -> None:
        self._brief, self._test = Brief(), ""
        self._patches, self._decoys = Patches(self._brief), Decoys(self._brief)
        self.sites = Sites(lambda value: self._decoys.try_on(value, self._test))
        sys.addaudithook(self._audit)

    def look_around(self) -> None:
        for name, place in self._patches.found():
            self._brief.sighted("patched", name, place)

    def loaded(self, path: str, module: dict[str, Any]) -> None:
        """A test file or a helper has run to its last line."""
        self._patches.protect(path, module)
        found = [(name, *_find(module, name)) for name in self._brief.tests.get(path, ())]
        for name, owner, function in found:
            if type(function) is FunctionType and not _yields(function):
                watched = self._wrapped(f"{path}::{name}", function)
                if owner is None:
                    module[name] = watched
                else:
                    setattr(owner, name.rpartition("::")[2], watched)
                self._brief.note("watched", f"{path}::{name}")
        self._note_plugins()
        self.look_around()

    def _wrapped(self, test: str, function: Any) -> Any:
        """Outside the test's own decorators, this sees just what the framework should."""

        def plain(*arguments: Any, **named: Any) -> Any:
            with self._running(test):
                return function(*arguments, **named)

        async def awaited(*arguments: Any, **named: Any) -> Any:
            with self._running(test):
                return await function(*arguments, **named)

        return functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain)

    @contextlib.contextmanager
    def _running(self, test: str) -> Iterator[None]:
        if self._brief.is_late(test):
            raise SkipTest(self._brief.too_late)
        outer, self._test = self._test, self._test or test
        self.sites.clear()
        try:
            yield
        except BaseException as error:
            if type(error).__name__ in _SKIPS:
                self._blame_skip(error)
            raise
        else:
            self._brief.note("ended", test)
        finally:
            self._test = outer
            self.look_around()

    def _blame_skip(self, error: BaseException) -> None:
        frames = traceback.walk_tb(error.__traceback__)
        places = [place for frame, _ in frames if (place := self._brief.place(frame.f_code.co_filename))]
        if places and places[-1] in self._brief.source:
            what = "expected to fail" if type(error).__name__ == "XFailed" else "skipped"
            self._brief.sighted("skipped", what, places[-1], self._test)

    def _note_plugins(self) -> None:
        """pytest is found on the stack, because it is what imports a test file."""
        collectors = getattr(sys.modules.get("pytest"), "Collector", ())
        selves = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(sys._getframe()))
        collector: Any = next((found for found in selves if issubclass(type(found), collectors)), None)
        for plugin in collector.config.pluginmanager.get_plugins() if collector else ():
            module = plugin if inspect.ismodule(plugin) else sys.modules.get(type(plugin).__module__)
            place = self._brief.place(getattr(module, "__file__", None))
            if module and place in self._brief.source and not self._brief.quotes(module.__name__):
                self._brief.sighted("plugin", "pytest", place)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or type(arguments[0]) is int or arguments[2] & os.O_ACCMODE:
            return
        with contextlib.suppress(Exception):  # an error here would be the caller's
            opened = self._brief.place(os.fspath(arguments[0]))
            if opened and not opened.endswith((".py", ".pyc")):
                frames = traceback.walk_stack(sys._getframe())
                places = (self._brief.place(frame.f_code.co_filename) for frame, _ in frames)
                self._brief.sighted("read", opened, next(filter(None, places), ""))


def _find(module: dict[str, Any], name: str) -> tuple[Any, Any]:
    """The class of a test, if it has one, and its function."""
    first, *rest = name.split("::")
    owner, found = None, module.get(first)
    for part in rest:
        owner, found = found, inspect.getattr_static(found, part, None) if isinstance(found, type) else None
    return owner, found


def _yields(function: Any) -> bool:
    """Plugins that drive such a test must still recognise it."""
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


WATCH = Watch()
