"""Compile in the server, once, the files that every child would compile again.

No bytecode is kept on disk, where one solution could leave it for the next. Entries are keyed by
content, so they cannot go stale, and children only say which files they compiled.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Collection
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

_MAX_ENTRIES = 3000
_compile_module = SourceFileLoader.source_to_code


class Bytecode:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[bytes, Any]] = {}

    def learn(self, missed: list[list[str]], changing: Collection[str]) -> None:
        """In the server: compile what the last child had to, except files that differ for each."""
        for kind, path in missed:
            if path not in changing and len(self._entries) < _MAX_ENTRIES:
                with contextlib.suppress(Exception):
                    self._entries[kind, path] = (_read(path), _compile(kind, path))

    def install(self, report: Callable[[list[tuple[str, str]]], None]) -> None:
        """In a child: answer imports from the entries."""

        def lookup(kind: str, path: str, source: bytes) -> Any:
            known, code = self._entries.get((kind, path), (None, None))
            if known == source:
                return code
            report([(kind, path)])
            return None

        def source_to_code(loader: Any, data: bytes, path: str, *more: Any, **options: Any) -> CodeType:
            code = None if options else lookup("module", str(path), data)
            return code or _compile_module(loader, data, path, *more, **options)

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]
        rewriter: Any = sys.modules.get("_pytest.assertion.rewrite")
        rewrite = getattr(rewriter, "_rewrite_test", None)
        if rewrite:
            rewriter._rewrite_test = lambda path, config: (
                lookup("test", str(path), _read(path)) or rewrite(path, config)
            )


def _compile(kind: str, path: str) -> Any:
    if kind == "module":
        return compile(_read(path), path, "exec", dont_inherit=True)
    from pathlib import Path

    return sys.modules["_pytest.assertion.rewrite"]._rewrite_test(Path(path), None)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
