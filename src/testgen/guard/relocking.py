"""Locking again. It is always possible and never silent."""

from dataclasses import replace

from testgen.guard.changes import find_changes
from testgen.guard.configuration import is_hook_file
from testgen.guard.lockfile import Lock, Relock, load_lock
from testgen.guard.materials import is_test_code
from testgen.guard.records import some
from testgen.guard.seals import content, digest, seal_of
from testgen.guard.vault import Vault, last_lock
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import NewerFormatError
from testgen.workspace.copying import take_snapshot


def lock_in_force(state: TaskState) -> Lock | None:
    """Deleting or editing the lock does not make the next one the first."""
    remembered = last_lock(state)
    if not state.lock_file.exists():
        return remembered
    try:
        lock, intact = load_lock(state)
    except InputError as error:
        if remembered is None or isinstance(error, NewerFormatError):
            raise
        return remembered
    if not intact and remembered is None:
        return replace(
            lock, files=lock.files | {state.suite: "edited with the lock"}, solution_digest="unknown"
        )
    return lock if intact and lock.follows(remembered) else remembered


def work_has_begun(state: TaskState, old: Lock, vault: Vault | None) -> bool:
    """The work may lie in any Python file, and not only in the one that is called the solution."""
    workspace = state.task.workspace
    if old.solution_came_first or digest(content(workspace, old.solution)) != old.solution_digest:
        return True
    return vault is None or vault.code != code_digest(state, old)


def code_digest(state: TaskState, lock: Lock) -> str:
    workspace = state.task.workspace
    names = (entry.name for entry in take_snapshot(workspace, lock.files).entries)
    code = [name for name in names if name.endswith(".py") and not _is_test_material(name)]
    return seal_of({name: digest(content(workspace, name)) for name in code})


def _is_test_material(path: str) -> bool:
    return is_test_code(path) or is_hook_file(path) or "draft" in path or "witness" in path


def renewed(state: TaskState, old: Lock) -> Lock:
    """The same lock again: the project's tests are still held to how they went before the work."""
    changes = [str(change) for change in find_changes(old, state.task.workspace)]
    changes += [f"the suite would be {state.suite}"] * (state.suite != old.suite)
    changes += [f"the solution would be {state.task.solution}"] * (state.task.solution != old.solution)
    if changes:
        raise InputError(
            f"Code has been written since the lock, and {some(changes)}. Undo that (`testgen lock --restore`) "
            "and contest a test with `testgen appeal`, or lock again with --force, which every verdict will show."
        )
    return replace(old, earlier=[*old.earlier, Relock(old.seal, after_code=True, changes=[])])


def differences(old: Lock, new: Lock) -> list[str]:
    before, after = old.files | old.settings, new.files | new.settings
    changes = [f"{path} changed" for path in sorted({*before, *after}) if before.get(path) != after.get(path)]
    if dropped := sorted({*old.blocking, *old.project_tests} - {*new.blocking, *new.project_tests}):
        changes.append(f"no longer required: {some(dropped)}")
    if excused := sorted(set(new.superseded) - set(old.superseded)):
        changes.append(f"now superseded: {some(excused)}")
    return changes
