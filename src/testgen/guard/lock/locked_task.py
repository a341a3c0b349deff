"""A task with its lock, and the workspace as it compares with that."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from testgen.frameworks.languages import is_reformatted, language_of
from testgen.frameworks.records import file_of, function_of
from testgen.frameworks.sides import Sides
from testgen.guard.appeals.record import Appeals, load_appeals
from testgen.guard.lock.lockfile import Lock, load_lock
from testgen.guard.lock.vault import Vault, load_vault
from testgen.tasks.state import TaskState
from testgen.workspace.base import Base, content, digest, take_base
from testgen.workspace.branches import follow_upstream
from testgen.workspace.git import Git
from testgen.workspace.set_up import read_settings, settings_in, start_up_files


@dataclass(frozen=True)
class LockedTask:
    state: TaskState
    lock: Lock
    intact: bool = True
    """Whether the lock is as TestGen wrote it."""
    later: Collection["LockedTask"] = ()
    """The branch's later tasks, which may have replaced this one's tests."""
    inputs: Collection[str] = field(default=())
    """Files outside the test folders that the suite was seen to read."""
    leaned_on: Collection[str] = field(default=())
    """Other files there that belong to the test side."""
    named_tests: Collection[str] = field(default=())

    @classmethod
    def open(cls, state: TaskState, later: Collection[TaskState] = ()) -> "LockedTask":
        return cls(state, *load_lock(state), [cls.open(each) for each in later if each.lock_file.exists()])

    @cached_property
    def vault(self) -> Vault | None:
        return load_vault(self.state)

    @cached_property
    def appeals(self) -> Appeals:
        own = load_appeals(self.state, self.lock)
        theirs = {name: appeal for task in self.later for name, appeal in task.appeals.latest.items()}
        return replace(own, latest=theirs | own.latest)

    @property
    def is_trusted(self) -> bool:
        """A lock may come from another machine, but only as the successor of one that was made here."""
        return self.intact and (self.vault is None or not set(self.vault.seals).isdisjoint(self.lock.lineage))

    @cached_property
    def superseded(self) -> set[str]:
        return {test for task in (self, *self.later) for test in task.lock.superseded}

    def is_excused(self, test: str) -> bool:
        """Whether a test no longer has to pass."""
        was_replaced = any(test in task.appeals.proposed for task in self.later)
        return was_replaced or self.appeals.upheld(test) or bool({test, function_of(test)} & self.superseded)

    @cached_property
    def sides(self) -> Sides:
        """What has changed since the lock. A file of which no old version is at hand is taken as it is."""
        base = replace(self._base, copies=None).with_current(self.lost) if self.lost else self._base
        return self._split(replace(base, copies=self._base.copies)) if self.lost else self._all_changes

    @cached_property
    def lost(self) -> list[str]:
        return [path for path in self._all_changes.test_side if not self._base.has(path)]

    @cached_property
    def changed_test_side(self) -> list[str]:
        """Formatting aside."""
        return [path for path in self._all_changes.test_side if not self._is_reformatted(path)]

    @cached_property
    def is_whole(self) -> bool:
        """Whether the source as it was is at hand, so that a failure can be tried on it."""
        # A file that holds both is taken as it is, source and all, so what fails now would fail on the base too.
        is_mixed_lost = any(path in self._all_changes.mixed for path in self.lost)
        return (self._stored is not None or self._has_commit) and not is_mixed_lost

    def passed_before(self, test: str) -> bool:
        """By the lock's own account, for where the base is not at hand."""
        if not self.lock.base:
            return test in self.lock.project_tests
        return not {test, file_of(test)} & set(self.lock.unguarded)

    def settings_before(self, path: str) -> dict[str, str] | None:
        return self.lock.settings.get(path) if path in self.lost else settings_in(path, self._base.read(path))

    @cached_property
    def shapes(self) -> dict[str, str]:
        """Format 1 stored none, so there they come from the old files."""
        if self.lock.shapes:
            return self.lock.shapes
        old = {path: self._base.read(path) for path in self.lock.files if self._base.has(path)}
        found = (language_of(path).shapes(path, data or b"") for path, data in old.items())
        return {name: shape for some in found for name, shape in some.items()}

    def _is_reformatted(self, path: str) -> bool:
        now = content(self._base.root, path)
        if self._base.has(path) or now is None:
            return is_reformatted(path, self._base.read(path), now)
        locked = {name: shape for name, shape in self.shapes.items() if file_of(name) == path}
        return locked == language_of(path).shapes(path, now)

    @cached_property
    def _all_changes(self) -> Sides:
        return self._split(self._base)

    def _split(self, base: Base) -> Sides:
        lock = self.lock
        upheld = [name for name in self.appeals.latest if self.appeals.upheld(name)]
        free = {*lock.editable, lock.solution, *upheld} - set(lock.suite_files)
        fixed = {*lock.files, *self.inputs, *self.leaned_on}
        return Sides(base, lock.run_with.get("test_command"), fixed, free, self.named_tests)

    @cached_property
    def _stored(self) -> Base | None:
        return self.state.stored_base(f"bases/{self.lock.base}.json") if self.lock.base else None

    @cached_property
    def _has_commit(self) -> bool:
        return bool(self.lock.commit and Git(self.state.task.workspace).commit(self.lock.commit))

    @cached_property
    def _base(self) -> Base:
        state, lock, root = self.state, self.lock, self.state.task.workspace
        pinned = lock.project_files | lock.uncommitted | lock.files
        base = self._stored or Base(root, lock.commit, pinned, state.copies)
        record = state.lock_file.relative_to(root).as_posix()
        base = follow_upstream(base, record, made_here=self.vault is not None)
        if base.commit and base.git.commit(base.commit):
            return base
        if self._stored and not base.commit:
            return base
        return self._without_history(pinned)

    def _without_history(self, pinned: dict[str, str]) -> Base:
        """Only what the lock itself names can be told from what is here now."""
        lock, root = self.lock, self.state.task.workspace
        now, settings = take_base(root, None), read_settings(root, lock.suite_files)
        changed = {p for p in {*settings, *lock.settings} if settings.get(p) != lock.settings.get(p)}
        known = dict.fromkeys(start_up_files(root, lock.suite_files), "") | pinned
        known |= {path: "unknown" if path in lock.settings else "" for path in changed}
        known |= {path: "unknown" for path in changed if path.endswith(("pyproject.toml", "setup.cfg"))}
        if (original := self.state.original_solution) is not None or not self.state.solution_existed:
            known.setdefault(lock.solution, digest(original))
        return Base(root, now.commit, {**now.uncommitted, **known}, self.state.copies)
