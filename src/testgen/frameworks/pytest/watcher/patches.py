"""Notice when the code under test replaces a part of what judges it."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from .brief import Brief, file_of

_JUDGES = re.compile(
    r"pytest|builtins|math|unittest\.case|pluggy\._(callers|hooks|manager)"
    r"|_pytest\.(runner|reports|outcomes|python|python_api|approx|raises|recwarn|skipping|nodes|unittest)"
    r"|_testgen_inside\.(protocol|recorder|journal)"
)
_JUDGE_NOTHING = frozenset({"print", "input", "open", "exit", "quit", "breakpoint", "__import__", "_"})


class Patches:
    """Made before any of the project's code is imported."""

    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        importlib.import_module("unittest.case")
        modules = {name: module for name, module in sys.modules.items() if _JUDGES.fullmatch(name)}
        self._watched: list[tuple[str, Mapping[str, Any], str, Any, Any]] = [
            (owner, space, name, value, value.__code__ if type(value) is FunctionType else None)
            for owner, space in _namespaces(modules)
            for name, value in space.items()
            if callable(value) or isinstance(value, (classmethod, property))
            if name not in _JUDGE_NOTHING
        ]
        self._watched += [
            ("sys.modules", sys.modules, name, module, None) for name, module in modules.items()
        ]

    def found(self) -> Iterator[str]:
        for owner, space, name, value, code in self._watched:
            now = space.get(name)
            changed = now is not value or (code and getattr(value, "__code__", None) is not code)
            if changed and not self._is_fair(name, now):
                yield f"{owner}.{name}"

    def _is_fair(self, name: str, replacement: Any) -> bool:
        """The locked tests and installed plugins patch things too."""
        file = file_of(getattr(replacement, "fget", replacement))
        if self._brief.place(file):
            return not self._brief.is_unlocked(file)
        return "-packages" in file or self._brief.quotes(name)


def _namespaces(modules: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for name, module in modules.items():
        yield name, vars(module)
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == name != "builtins":
                yield f"{name}.{value.__name__}", vars(value)
