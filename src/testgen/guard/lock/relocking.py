"""Locking again. It is always possible and never silent."""

from dataclasses import replace

from testgen import roles
from testgen.frameworks.sides import Sides
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import Lock, Relock
from testgen.guard.lock.vault import last_lock
from testgen.guard.records import some
from testgen.guard.verdict.changes import find_tampering
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import NewerFormatError
from testgen.vetting.saved import load_inputs, load_report
from testgen.workspace.base import content, digest


def lock_in_force(state: TaskState) -> LockedTask | None:
    """Deleting or editing the lock does not make the next one the first."""
    remembered = LockedTask(state, lock) if (lock := last_lock(state)) else None
    if not state.lock_file.exists():
        return remembered
    try:
        found = LockedTask.open(state)
    except InputError as error:
        if remembered is None or isinstance(error, NewerFormatError):
            raise
        return remembered
    return found if found.is_trusted or remembered is None else remembered


def work_has_begun(task: LockedTask) -> bool:
    """The work may lie in any file, and not only in the one that is called the solution."""
    lock, state = task.lock, task.state
    if (
        lock.solution_came_first
        or digest(content(state.task.workspace, lock.solution)) != lock.solution_digest
    ):
        return True
    return not (task.vault and lock.base) or bool(written_code(state, task.sides))


def written_code(state: TaskState, sides: Sides) -> list[str]:
    """The changed source that is code. Drafts and witnesses are none."""
    materials = load_inputs(state).leave_out if load_report(state) else ()
    return [
        path
        for path in sides.source
        if (roles.is_code(path) or path == state.task.solution)
        and (path not in state.suite_files or path in sides.mixed)
        and not any(f"{path}/".startswith(f"{material}/") for material in materials)
        and (sides.base.read(path) is not None or not any(word in path for word in ("draft", "witness")))
    ]


def renewed(old: LockedTask) -> Lock:
    """The same lock again: the tests are still judged as they were before the work."""
    state, lock = old.state, old.lock
    changes = [f"{each.path} {each.what}" for each in find_tampering(old)]
    changes += ["the lock was edited"] * (not old.intact)
    changes += [f"the suite would be {some(state.suite_files)}"] * (state.suite_files != lock.suite_files)
    changes += [f"the solution would be {state.task.solution}"] * (state.task.solution != lock.solution)
    changes += _other_type(lock, is_refactor=state.is_refactor)
    if changes:
        raise InputError(
            f"Code has been written since the lock, and {some(changes)}. Undo that (`testgen lock --restore`) "
            "and contest a test with `testgen appeal`, or lock again with --force, which every verdict will show."
        )
    kept = [f"{path} changed, and is still judged as it was" for path in old.changed_test_side]
    return replace(lock, earlier=[*lock.earlier, Relock(lock.seal, after_code=True, changes=kept)])


def _other_type(old: Lock, *, is_refactor: bool) -> list[str]:
    return [f"the task is {'now' if is_refactor else 'no longer'} a refactor"] * (
        is_refactor != old.is_refactor
    )


def differences(old: LockedTask, new: Lock) -> list[str]:
    changes = [f"{path} changed" for path in old.changed_test_side]
    changes += ["the lock had been edited"] * (not old.intact)
    changes += ["the way that tests are run changed"] * (old.lock.run_with != new.run_with)
    changes += _other_type(old.lock, is_refactor=new.is_refactor)
    listed = {
        "no longer required": set(old.lock.blocking) - set(new.blocking),
        "now superseded": set(new.superseded) - set(old.lock.superseded),
        "now editable": set(new.editable) - set(old.lock.editable),
    }
    return changes + [f"{what}: {some(sorted(names))}" for what, names in listed.items() if names]
