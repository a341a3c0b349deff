"""Split what has changed since a base into source and test side, so that either can be put back."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from testgen import roles
from testgen.workspace.base import Base, content
from testgen.workspace.change import Change
from testgen.workspace.set_up import holds_settings, settings_in

_RECIPES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile", ".justfile")}
_MAX_SCRIPTS = 20


@dataclass(frozen=True)
class Sides:
    """Each `Change` here is laid over the workspace as it is now."""

    base: Base
    test_command: str | None = None
    """The scripts that it starts are test side."""
    fixed: Collection[str] = ()
    """Files that are test side wherever they lie."""
    free: Collection[str] = ()
    """Files that are source wherever they lie."""
    named_tests: Collection[str] = ()
    """Files that the project's own settings take for tests."""

    @cached_property
    def changed(self) -> list[str]:
        return self.base.changed()

    @cached_property
    def test_side(self) -> list[str]:
        return [path for path in self.changed if path not in self.free and self._is_test_side(path)]

    @cached_property
    def source(self) -> list[str]:
        test_side = set(self.test_side)
        return [path for path in self.changed if path not in test_side]

    @property
    def code(self) -> list[str]:
        return list(filter(roles.is_code, self.source))

    @cached_property
    def test_files(self) -> list[str]:
        """The part of `test_side` that holds tests."""
        root = self.base.root
        return [p for p in self.test_side if p in self.named_tests or roles.role(root, p) == roles.TESTS]

    @cached_property
    def before(self) -> Change:
        return self.base.restore(self.changed, "base")

    @cached_property
    def old_tests(self) -> Change:
        """The new source under the old test side."""
        return self.base.restore(self.test_side, "old tests")

    @cached_property
    def old_source(self) -> Change:
        """The old source under the new test side."""
        return self.base.restore(self.source, "old source")

    def _is_test_side(self, path: str) -> bool:
        root = self.base.root
        if path in (*self.fixed, *self.named_tests, *self._scripts) or roles.is_test_side(root, path):
            return True
        versions = (self.base.read(path), content(root, path)) if holds_settings(path) else (None, None)
        return settings_in(path, versions[0]) != settings_in(path, versions[1])

    @cached_property
    def _scripts(self) -> set[str]:
        """The files that the command names, and the scripts and makefiles that those name in turn."""
        found: set[str] = set()
        waiting = _named(self.test_command or "")
        while waiting and len(found) < _MAX_SCRIPTS:
            path = waiting.pop()
            if path not in found and (data := self.base.read(path)) is not None:
                found.add(path)
                named = [] if path.endswith(".py") else _named(data.decode(errors="replace"))
                waiting += filter(self._starts_tests, named)
        return found

    def _starts_tests(self, path: str) -> bool:
        """A makefile names the project's own programs too, and those are source."""
        if path.endswith(".py") and not roles.is_test_side(self.base.root, path):
            return bool(re.search(rb"\b(pytest|unittest)\b", self.base.read(path) or b""))
        return path.endswith((".sh", ".mk", "akefile"))


def _named(text: str) -> list[str]:
    words = [posixpath.normpath(word) for word in re.findall(r"[\w./-]+", text)]
    paths = [word for word in words if not word.startswith(("/", "..", "-"))]
    return [name for word in dict.fromkeys(paths) for name in _RECIPES.get(word, (word,))]
