"""Compile once, before forking, the files that every child would compile again.

No bytecode is kept in the copy, where one solution could leave it for the next. Entries are checked
against the source, so they cannot go stale, and children only say which files they compiled.
"""

from __future__ import annotations

import _imp
import contextlib
import json
import marshal
import os
import sys
from collections.abc import Collection
from importlib.machinery import SourceFileLoader
from signal import ITIMER_PROF, setitimer
from types import CodeType
from typing import Any

from .channel import Message
from .journal import Journal
from .tree import Tree

_MAX_ENTRIES = 3000
_REWRITER = "_pytest.assertion.rewrite"
_KEPT, _WANTED = "kept.marshal", "wanted.json"
_compile_module = SourceFileLoader.source_to_code


class Bytecode:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[bytes, CodeType]] = {}
        self._missed: list[list[str]] = []
        self._journal: Journal | None = None

    def recall(self, shared: str, scratch: str, tree: Tree) -> None:
        """Take up what earlier commands compiled, add what the last one lacked, and leave it all in `scratch`."""
        kept, wanted = {}, []
        with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
            wanted = json.loads(_read(f"{shared}/{_WANTED}"))
            kept = marshal.loads(_read(f"{shared}/{_KEPT}"))
        grew, loaded = False, set(sys.modules)
        for kind, name in wanted[:_MAX_ENTRIES]:
            source = tree.read(name)
            if source is not None and kept.get((kind, name), [None])[0] != source:
                with contextlib.suppress(Exception):
                    code = _compile(kind, f"{tree.root}/{name}", source)
                    kept.pop((kind, name), None)
                    kept[kind, name], grew = (source, code), True
        for name in (
            sys.modules.keys() - loaded
        ):  # pytest may depend on the project, of which there is no copy yet
            del sys.modules[name]
        if grew:
            kept = dict(list(kept.items())[-_MAX_ENTRIES // 2 :])
            with contextlib.suppress(OSError), open(f"{scratch}/{_KEPT}", "wb") as file:
                file.write(marshal.dumps(kept))
        for (kind, name), (source, code) in kept.items():
            _imp._fix_co_filename(code, f"{tree.root}/{name}")  # type: ignore[attr-defined]
            self._entries[kind, f"{tree.root}/{name}"] = source, code

    def take_note(self, reply: Message) -> Message:
        """Note the files that a reply's children compiled, for `learn`."""
        self._missed = reply.get("compiled", [])
        return reply

    def learn(self, root: str, overlay: Collection[str]) -> None:
        """Compile what the last children had to, except the files that differ for each solution."""
        changing = {f"{root}/{name}" for name in overlay}
        missed, self._missed = self._missed, []
        for kind, path in missed:
            if path not in changing and len(self._entries) < _MAX_ENTRIES:
                with contextlib.suppress(Exception):
                    source = _read(path)
                    self._entries[kind, path] = (source, _compile(kind, path, source))

    def forget(self, root: str, names: Collection[str]) -> None:
        """Files that the next children will not load are not worth compiling for them."""
        idle = {f"{root}/{name}" for name in names}
        self._missed = [[kind, path] for kind, path in self._missed if path not in idle]

    def report_to(self, journal: Journal) -> None:
        self._journal = journal

    def install(self) -> None:
        """Answer this process's imports from the entries."""

        def source_to_code(loader: Any, data: bytes, path: str, *more: Any, **options: Any) -> CodeType:
            code = None if options else self._look_up("module", str(path), data)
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

            def rewrite_test(path: Any, config: Any) -> Any:
                code = self._look_up("test", str(path), _read(path))
                return (os.stat(path), code) if code else rewrite(path, config)

            rewriter._rewrite_test = rewrite_test

    def _look_up(self, kind: str, path: str, source: bytes) -> CodeType | None:
        known, code = self._entries.get((kind, path), (None, None))
        if known == source:
            return code
        if self._journal:
            self._journal.offer("compiled", [(kind, path)])
        return None


def _compile(kind: str, path: str, source: bytes) -> CodeType:
    if kind == "module":
        return compile(source, path, "exec", dont_inherit=True)
    import ast

    from _pytest.assertion.rewrite import rewrite_asserts

    tree = ast.parse(source, path)
    rewrite_asserts(tree, source, path)
    return compile(tree, path, "exec", dont_inherit=True)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
