"""Split what has changed since a base into source and test side, so that either can be put back."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import MIXED, TREE_SUFFIXES, language_of
from testgen.frameworks.protocol import Framework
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
        whole = (path for path in self.changed if path not in self.free and self._is_test_side(path))
        return sorted({*whole} - {*self.mixed} | {p for p in self.mixed if self._has_other_tests(p)})

    @cached_property
    def source(self) -> list[str]:
        test_side = set(self.test_side)
        return [
            p for p in self.changed if (self._has_other_code(p) if p in self.mixed else p not in test_side)
        ]

    @cached_property
    def mixed(self) -> dict[str, tuple[bytes | None, bytes | None]]:
        """The old and new content of each changed file of source that holds tests too. It may be on both sides."""
        root = self.base.root
        paths = (path for path in self.changed if is_mixed(root, path))
        versions = {path: (self.base.read(path), content(root, path)) for path in paths}
        return {
            p: both
            for p, both in versions.items()
            if any(language_of(p).holds_inline_tests(v or b"") for v in both)
        }

    @property
    def code(self) -> list[str]:
        return list(filter(roles.is_code, self.source))

    @cached_property
    def test_files(self) -> list[str]:
        """The part of `test_side` that holds tests."""
        return [
            path
            for path in self.test_side
            if path in (*self.named_tests, *self.mixed) or self._has_tests(path)
        ]

    @cached_property
    def before(self) -> Change:
        return self.base.restore(self.changed, "base")

    @cached_property
    def old_tests(self) -> Change:
        """The new source under the old test side."""
        return self.base.restore(self.test_side, "old tests").with_files(
            {
                path: _joined(path, new, self._declaring(path, old, new))
                for path, (old, new) in self.mixed.items()
                if path in self.test_side
            }
        )

    @cached_property
    def old_source(self) -> Change:
        """The old source under the new test side."""
        return self.base.restore(self.source, "old source").with_files(
            {path: _joined(path, old, new) for path, (old, new) in self.mixed.items() if path in self.source}
        )

    def _declaring(self, path: str, old: bytes | None, new: bytes | None) -> bytes:
        return language_of(path).declaring_old_files(
            path, old or b"", new or b"", lambda file: self.base.read(file) is not None
        )

    def _has_tests(self, path: str) -> bool:
        """Node runs any file in `test/`, and Rust any module, so there the content tells."""
        root = self.base.root
        versions = (self.base.read(path), content(root, path)) if path.endswith(TREE_SUFFIXES) else ()
        is_named = roles.role(root, path) == roles.TESTS
        return is_named or any(language_of(path).list_tests(path, data) for data in versions if data)

    def _has_other_tests(self, path: str) -> bool:
        old, new = (version or b"" for version in self.mixed[path])
        return language_of(path).with_tests_of(new, old) != new

    def _has_other_code(self, path: str) -> bool:
        old, new = (version and language_of(path).code_alone(version).split() for version in self.mixed[path])
        return old != new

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


def is_mixed(root: Path, path: str) -> bool:
    """Whether it is a file of source that may hold tests too."""
    return path.endswith(MIXED) and not roles.is_test_side(root, path)


def laid(solution: Change, tests: Mapping[str, bytes], framework: Framework) -> Change:
    """With these files of tests. One that is source too keeps the solution's code."""
    mixed = [path for path in tests if is_mixed(framework.project.root, path)]
    both = {path: _joined(path, framework.read(solution, path) or b"", tests[path]) for path in mixed}
    return solution.with_files({**tests, **both})


def _joined(path: str, code: bytes | None, tests: bytes | None) -> bytes | None:
    return None if code is None else language_of(path).with_tests_of(code, tests or b"")


def _named(text: str) -> list[str]:
    words = [posixpath.normpath(word) for word in re.findall(r"[\w./-]+", text)]
    paths = [word for word in words if not word.startswith(("/", "..", "-"))]
    return [name for word in dict.fromkeys(paths) for name in _RECIPES.get(word, (word,))]
