"""Compare the suite and its configuration with the lock, without running anything."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testgen.frameworks.languages import language_of
from testgen.frameworks.records import file_of, function_of
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.records import Tally, some
from testgen.workspace.base import content, digest
from testgen.workspace.set_up import CONFIG_FILES, folders_above, holds_settings, is_start_up, settings_in


@dataclass(frozen=True)
class Tampering:
    kind: str
    path: str
    what: str


def check_changes(task: LockedTask, old_tests: Sequence[str], tally: Tally) -> None:
    """Once a task has ended, or a change has been proposed, its configuration is only pointed out."""
    for each in find_tampering(task, old_tests):
        detail, is_suite = f"{each.path} {each.what} since the lock.", each.path in task.lock.suite_files
        if is_suite:
            tally.fail(each.kind, detail, file=each.path)
        elif task.state.status == "open" and each.path not in task.appeals.proposed:
            tally.fail(each.kind, detail, each.path, file=each.path)
        elif each.path not in task.lost and not _was_locked_later(task, each.path):
            tally.warn(each.kind, f"{detail} The locked tests ran with the old version.", file=each.path)


def find_tampering(task: LockedTask, old_tests: Sequence[str] = ()) -> Iterator[Tampering]:
    """`old_tests` are the project's test files that count, so that their configuration does too."""
    lock, root = task.lock, task.state.task.workspace
    folders = {"src", *map(str, folders_above([*lock.suite_files, *old_tests]))}
    for path in task.changed_test_side:
        now, applies = content(root, path), (posixpath.dirname(path) or ".") in folders
        if path in lock.suite_files:
            if _suite_differs(task, path, now) and not (now is None and _has_moved(task, path)):
                yield Tampering("suite_changed", path, what_happened(task, path))
        elif holds_settings(path):
            is_near = applies or "/.cargo/" in f"/{path}"
            if is_near and (what := _difference(path, task.settings_before(path), settings_in(path, now))):
                yield Tampering("config_changed", path, what)
        elif is_start_up(path):
            if path in lock.files or (applies and (now or b"").strip()):
                yield Tampering("config_changed", path, what_happened(task, path))
        elif path in lock.files or path in task.inputs:
            yield Tampering("suite_changed", path, what_happened(task, path))


def what_happened(task: LockedTask, path: str) -> str:
    if content(task.state.task.workspace, path) is None:
        return "was deleted"
    return "was edited" if path in task.lost or task.sides.base.read(path) is not None else "is new"


def _was_locked_later(task: LockedTask, path: str) -> bool:
    now = digest(content(task.state.task.workspace, path))
    return any(later.lock.files.get(path) == now for later in task.later)


def _has_moved(task: LockedTask, path: str) -> bool:
    """Once its task has ended, a suite is an ordinary file, and may be renamed."""
    locked = sorted(shape for name, shape in task.shapes.items() if file_of(name) == path)
    others = {other: content(task.state.task.workspace, other) for other in task.sides.test_files}
    shapes = (language_of(other).shapes(other, data) for other, data in others.items() if data)
    return task.state.status != "open" and any(sorted(found.values()) == locked for found in shapes)


def _suite_differs(task: LockedTask, path: str, source: bytes | None) -> bool:
    """A test that is excused may be mended. In a file that others write to, only the locked tests count."""
    locked = {name: shape for name, shape in task.shapes.items() if file_of(name) == path}
    now = language_of(path).shapes(path, source) if source is not None else {}
    tests = [test for test in task.lock.tests if file_of(test) == path]
    excused = {function_of(test) for test in tests if task.is_excused(test)}
    if not locked:
        return any(task.lock.tests[test] != "unconfirmed" and not task.is_excused(test) for test in tests)
    if excused or path in task.lock.shared or task.state.status != "open":
        required = {function_of(test) for test in tests if task.lock.tests[test] != "unconfirmed"} - excused
        if any(locked.get(function) != now.get(function) for function in required):
            return True
        has_more = bool(now.keys() - locked.keys())
        return bool(required) and not (excused or has_more) and locked.get(path, now[path]) != now[path]
    return locked != now


def _difference(path: str, before: dict[str, str] | None, after: dict[str, str] | None) -> str:
    old, new = before or {}, after or {}
    whose = "pytest's" if posixpath.basename(path) in CONFIG_FILES else "its"
    if keys := [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]:
        return f"has changed {whose} {some(keys)}"
    return "" if before == after else f"has {'lost its' if after is None else 'gained a'} pytest section"
