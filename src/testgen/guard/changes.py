"""Compare the workspace with the lock, without running anything."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from testgen.guard.configuration import hook_files, is_hook_file, read_settings, settings_in
from testgen.guard.lockfile import Lock
from testgen.guard.records import Tally, some
from testgen.guard.seals import content, digest
from testgen.guard.upstream import Upstream


@dataclass(frozen=True)
class Change:
    kind: str
    path: str
    what: str
    locked: object
    view: Callable[[bytes | None], object]
    """Gives the part of the file that is locked."""

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


def find_changes(lock: Lock, workspace: Path) -> Iterator[Change]:
    tests = [lock.suite, *lock.project_files]
    for path in dict.fromkeys([*lock.files, *hook_files(workspace, tests)]):
        locked, now = lock.files.get(path, ""), digest(content(workspace, path))
        if now != locked and path != lock.solution:
            what = "was edited" if now and locked else "is new" if now else "was deleted"
            yield Change(
                "config_changed" if is_hook_file(path) else "suite_changed", path, what, locked, digest
            )
    settings = read_settings(workspace, tests)
    for path in sorted({*settings, *lock.settings}):
        before, after = lock.settings.get(path), settings.get(path)
        if before != after:
            yield Change(
                "config_changed", path, _difference(before, after), before, partial(settings_in, path)
            )


def check_changes(lock: Lock, workspace: Path, upstream: Upstream, tally: Tally) -> list[str]:
    """Gives the files that changed through no doing of the task's."""
    fair = []
    for change in find_changes(lock, workspace):
        if change.path != lock.suite and upstream.changed(change.path, change.locked, change.view):
            tally.warn(change.kind, f"{change} upstream since the lock.")
            fair.append(change.path)
        else:
            hint = " This clone is shallow: if that came from upstream, fetch the history."
            unsure = change.path != lock.suite and upstream.is_shallow
            subjects = [change.path] if change.path != lock.suite else []
            tally.fail(change.kind, f"{change} since the lock.{hint if unsure else ''}", *subjects)
    return fair


def _difference(before: dict[str, str] | None, after: dict[str, str] | None) -> str:
    old, new = before or {}, after or {}
    keys = [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    if keys:
        return f"has changed pytest's {some(keys)}"
    return "has lost its pytest section" if after is None else "has gained a pytest section"
