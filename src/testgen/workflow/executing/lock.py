"""Hold a task to the test side as it was, by the rule that `verify` uses. Only the source may change."""

import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import is_reformatted, language_of
from testgen.frameworks.sides import Sides, is_mixed
from testgen.frameworks.trees.language import TreeLanguage
from testgen.guard.cheats.looking import read_by_tests
from testgen.guard.lock.materials import find_helpers
from testgen.guard.lock.seals import seal_of
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.records import Task
from testgen.workflow.paths import holding_tests
from testgen.workflow.testing import Tester
from testgen.workspace import UNCHANGED, Change
from testgen.workspace.base import Base, content, digest
from testgen.workspace.listing import list_files
from testgen.workspace.set_up import CONFIG_FILES, holds_settings, is_start_up, settings_in

_PACKAGE_KEYS = ("jest", "vitest", "babel")


@dataclass(frozen=True)
class LockedTests:
    """What has changed since the lock is worked out once. `now()` looks again."""

    tester: Tester
    base: Base
    targets: Sequence[str]
    """The files that the task is about. They are never taken for helpers or data of the tests."""

    def now(self) -> "LockedTests":
        return replace(self)

    def accepting(self) -> "LockedTests":
        """With the test side as it is now. The source stays as it was, so its changes stay under suspicion."""
        return replace(self, base=self.base.with_current({*self._sides.test_side, *self.changed}))

    @cached_property
    def changed(self) -> list[str]:
        """The test side that is new, edited or gone. Formatting is no change."""
        base = self.base
        paths = {*self._sides.test_side, *self._helpers(), *self._inputs()}
        return sorted(
            p for p in paths if not is_reformatted(p, base.read(p), content(base.root, p)) or not base.has(p)
        )

    def is_new(self, path: str) -> bool:
        return self.base.has(path) and self.base.read(path) is None

    def only_asks_for_more(self, path: str) -> bool:
        """Whether a change is a new file of tests, or new modules of tests in a file of source."""
        root = self.base.root
        if self.is_new(path):
            return bool(holding_tests(root, [path]))
        return is_mixed(root, path) and keeps_inline_tests(path, self.base.read(path), content(root, path))

    def source_before(self, commit: str | None) -> Change:
        """The source as it was at the lock, and the targets as they were at `commit`, before the work began."""
        earlier = {
            path: (self.base.git.read(commit, path) if commit else None) or b"" for path in self.targets
        }
        return self._sides.old_source.with_files(earlier)

    @cached_property
    def _sides(self) -> Sides:
        base, command = self.base, self.tester.settings.test_command
        changed = base.changed()
        settings = [
            path
            for path in filter(holds_settings, changed)
            if _other_settings(path, base.read(path)) != _other_settings(path, content(base.root, path))
        ]
        reports = [word.removeprefix("./") for word in re.findall(r"[\w./-]+\.(?:xml|json)\b", command or "")]
        return Sides(
            base, command, fixed=settings, free=reports, named_tests=self.tester.claimed_tests(changed)
        )

    def _helpers(self) -> set[str]:
        """Those that lie beside the source."""
        root = self.base.root
        if not (loose := {path for path in self._sides.code if "/" not in path and path not in self.targets}):
            return set()
        task = Task("", " ".join(self.targets), root, next(iter(self.targets), ""))
        return loose.intersection(find_helpers(task, holding_tests(root, list_files(root))))

    def _inputs(self) -> set[str]:
        """A file that the tests themselves read is test side, wherever it lies. Only a run can tell which they do."""
        data = {path for path in self._sides.source if not roles.is_code(path) and not self.is_new(path)}
        if not (data := data.difference(self.targets)):
            return set()
        with self.tester.open_for([DEFAULT_SUITE]) as framework:  # only Python's are seen to read files
            files = {path: framework.read(UNCHANGED, path) or b"" for path in framework.test_files()}
            tests = [test for path, source in files.items() for test in framework.list_tests(path, source)]
            # With the old files back, since a test may write a golden file anew where it finds none.
            return data & read_by_tests(framework, self.base.restore(data, "old data"), tests)


def new_tests(root: Path, added: Collection[str]) -> list[str]:
    """Those of some new files that are tests or their data. Set-up would decide the fate of the old tests too."""
    own = (path for path in added if roles.is_test_side(root, path))
    return [path for path in own if not (roles.is_set_up(path) or is_start_up(path))]


def keeps_inline_tests(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Each module of tests must be as it was, since one more function in it could shadow the code under test."""
    language = language_of(path)
    if new is None or not isinstance(language, TreeLanguage):
        return False
    before, after = (
        Counter(b"".join((node.text or b"").split()) for node in language.test_side(path, data))
        for data in (old or b"", new)
    )
    # Any other attribute could switch an old module off.
    marks = {item for item in after - before if item.startswith(b"#[")}
    return before <= after and marks <= {b"#[cfg(test)]", b"#[test]"}


def changed_since_listed(root: Path, seals: Mapping[str, str]) -> list[str]:
    """For format 1, whose lock is a digest for each file, or for the tests' part of it."""

    def is_sealed_in_part(path: str) -> bool:
        return posixpath.basename(path) in (*CONFIG_FILES, "package.json")

    def seal(path: str) -> str | None:
        data = content(root, path)
        if not is_sealed_in_part(path):
            return digest(data) or None
        part = _other_settings(path, data) if path.endswith(".json") else settings_in(path, data)
        return None if part is None else seal_of(part)

    paths = {*seals, *(path for path in list_files(root) if is_start_up(path) or is_sealed_in_part(path))}
    return sorted(path for path in paths if seals.get(path) != seal(path))


def _other_settings(path: str, data: bytes | None) -> object:
    """What a file says about running tests, apart from pytest's section: Node's settings, and TestGen's own."""
    try:
        if data and path == "pyproject.toml":
            return tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get("testgen")
        if not data or not path.endswith("package.json"):
            return None
        package = json.loads(data)
        scripts = {name: text for name, text in package.get("scripts", {}).items() if "test" in name}
        return scripts | {key: package[key] for key in _PACKAGE_KEYS if key in package} or None
    except (ValueError, AttributeError, RecursionError):
        return digest(data)
