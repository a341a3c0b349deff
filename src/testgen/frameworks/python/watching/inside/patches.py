"""Notice when the code under test replaces a part of what judges it."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from .brief import Brief, file_of

_TEST_TOOLS = re.compile(
    r"pytest|builtins|math|unittest(\.(case|result|suite))?|pluggy\._(callers|hooks|manager)"
    r"|_pytest\.(runner|reports|outcomes|python|python_api|approx|raises|recwarn|skipping|nodes|unittest)"
    r"|django\.test\.testcases|numpy\.testing|_testgen_inside\.(protocol|recorder|journal)"
)
_DECIDE_NOTHING = frozenset({"print", "input", "open", "exit", "quit", "breakpoint", "__import__", "_"})


class Patches:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._watched: list[tuple[str, Mapping[str, Any], str, Any, Any]] = []
        self._known: set[str] = set()
        importlib.import_module("math")
        self._watch_test_tools()

    def protect(self, path: str, module: Mapping[str, Any]) -> None:
        """Watch a test file's or a helper's functions too, and the assertions that its classes add."""
        self._watch_test_tools()
        own = {name: value for name, value in module.items() if type(value) is FunctionType}
        names = [name for name, value in own.items() if self._brief.place(file_of(value)) == path]
        self._watch(module["__name__"], module, [name for name in names if not name.startswith("test")])
        for owner, space in _classes(module["__name__"], module):
            self._watch(owner, space, [name for name in space if name.startswith("assert")])

    def found(self) -> Iterator[tuple[str, str]]:
        """Each name that was replaced, and where its replacement was written."""
        for owner, space, name, value, code in self._watched:
            now = space.get(name)
            if now is not value or (code and getattr(value, "__code__", None) is not code):
                file = file_of(getattr(now, "fget", now))
                if not self._is_fair(name, file):
                    yield f"{owner}.{name}", self._brief.place(file)

    def _watch_test_tools(self) -> None:
        for name in [
            name for name in list(sys.modules) if name not in self._known and _TEST_TOOLS.fullmatch(name)
        ]:
            module = sys.modules[name]
            is_loading = getattr(getattr(module, "__spec__", None), "_initializing", False)
            if is_loading or self._brief.place(getattr(module, "__file__", None)):
                continue  # a project that is itself a test framework may change as it likes
            self._known.add(name)
            self._watched.append(("sys.modules", sys.modules, name, module, None))
            for owner, space in [(name, vars(module)), *_classes(name, vars(module))]:
                parts = (key for key, part in space.items() if callable(part) or _is_descriptor(part))
                self._watch(owner, space, [key for key in parts if key not in _DECIDE_NOTHING])

    def _watch(self, owner: str, space: Mapping[str, Any], names: list[str]) -> None:
        for name in names:
            value = space[name]
            self._watched.append((owner, space, name, value, type(value) is FunctionType and value.__code__))

    def _is_fair(self, name: str, file: str) -> bool:
        """The tests, the project's old code and installed plugins patch things too."""
        if place := self._brief.place(file):
            return place not in self._brief.source
        is_installed = "-packages" in file or "_testgen_" in file
        return is_installed or self._brief.quotes(name)


def _is_descriptor(value: Any) -> bool:
    return type(value) in (classmethod, property)


def _classes(name: str, module: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for value in list(module.values()):
        if issubclass(type(value), type) and value.__module__ == name != "builtins":
            yield f"{name}.{value.__name__}", vars(value)
