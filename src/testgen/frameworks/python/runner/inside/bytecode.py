"""Compile once, before forking, the files that every child would compile again.

No bytecode is kept on disk, where one solution could leave it for the next. Entries are checked
against the source, so they cannot go stale, and children only say which files they compiled.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection
from importlib.machinery import SourceFileLoader
from signal import ITIMER_PROF, setitimer
from types import CodeType
from typing import Any

from .channel import Message
from .journal import Journal

_MAX_ENTRIES = 3000
_REWRITER = "_pytest.assertion.rewrite"
_compile_module = SourceFileLoader.source_to_code


class Bytecode:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[bytes, Any]] = {}
        self._missed: list[list[str]] = []
        self._journal: Journal | None = None

    def take_note(self, reply: Message) -> Message:
        """Remove from a reply the files that its children compiled, for `learn`."""
        self._missed = reply.pop("compiled", [])
        return reply

    def learn(self, root: str, overlay: Collection[str]) -> None:
        """Compile what the last children had to, except the files that differ for each solution."""
        changing = {f"{root}/{name}" for name in overlay}
        missed, self._missed = self._missed, []
        for kind, path in missed:
            if path not in changing and len(self._entries) < _MAX_ENTRIES:
                with contextlib.suppress(Exception):
                    self._entries[kind, path] = (_read(path), _compile(kind, path))

    def forget(self, root: str, names: Collection[str]) -> None:
        """Files that the next children will not load are not worth compiling for them."""
        idle = {f"{root}/{name}" for name in names}
        self._missed = [[kind, path] for kind, path in self._missed if path not in idle]

    def report_to(self, journal: Journal) -> None:
        self._journal = journal

    def install(self) -> None:
        """Answer this process's imports from the entries."""

        def source_to_code(loader: Any, data: bytes, path: str, *more: Any, **options: Any) -> CodeType:
            code: CodeType | None = None if options else self._look_up("module", str(path), data)
            if code:
                return code
            # Compiling is the price of the copy, so it does not count against a test's time.
            left = setitimer(ITIMER_PROF, 0)[0]
            try:
                return _compile_module(loader, data, path, *more, **options)
            finally:
                setitimer(ITIMER_PROF, left)

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]
        rewriter: Any = sys.modules.get(_REWRITER)
        rewrite = getattr(rewriter, "_rewrite_test", None)
        if rewrite:
            rewriter._rewrite_test = lambda path, config: (
                self._look_up("test", str(path), _read(path)) or rewrite(path, config)
            )

    def _look_up(self, kind: str, path: str, source: bytes) -> Any:
        known, code = self._entries.get((kind, path), (None, None))
        if known == source:
            return code
        if self._journal:
            self._journal.offer("compiled", [(kind, path)])
        return None


def _compile(kind: str, path: str) -> Any:
    if kind == "module":
        return compile(_read(path), path, "exec", dont_inherit=True)
    from pathlib import Path

    return sys.modules[_REWRITER]._rewrite_test(Path(path), None)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
