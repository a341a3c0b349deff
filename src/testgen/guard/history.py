"""What a verdict's reader should know of how the lock came about, and of what has been done to it."""

from testgen.guard.appeals import FILE, Appeal, Appeals
from testgen.guard.endings import ended_tasks
from testgen.guard.lockfile import Lock, digest_grounds
from testgen.guard.records import OpenQuestion, Tally, brief, some
from testgen.guard.vault import Vault, last_lock
from testgen.hook.presence import HEARTBEAT, hooks_installed
from testgen.tasks.state import TaskState

_OUTCOMES = {"test_wrong": "test wrong", "code_wrong": "code wrong", "question": "a question for the user"}
_DECIDERS = {"evidence": "on the evidence", "user": "by the user", "concession": "conceded"}


def check_records(state: TaskState, lock: Lock, intact: bool, appeals: Appeals, tally: Tally) -> None:
    """A lock may come from another machine, but only as the successor of the one that was made here."""
    folder = state.folder.relative_to(state.task.workspace).as_posix()
    if not (intact and lock.follows(last_lock(state))):
        tally.fail("suite_changed", f"{folder}/lock.json is not the lock that TestGen wrote.")
    elif (lock.key, lock.solution) != (state.key, state.task.solution):
        tally.fail("suite_changed", f"{folder}/task.json no longer describes the task that was locked.")
    if not appeals.intact:
        tally.fail("suite_changed", f"{folder}/{FILE} was edited by hand. Restore it, or delete it.")
    for name, now in digest_grounds(state).items():
        if now != lock.grounds.get(name):
            tally.warn(
                "grounds_changed", f"{folder}/{name} has changed since the lock, so appeals ignore it."
            )


def note_history(state: TaskState, lock: Lock, tally: Tally) -> None:
    if not lock.failed_before:
        tally.warn("solution_before_tests", "Every blocking test already passed when the suite was locked.")
    elif lock.solution_came_first:
        tally.warn("solution_before_tests", f"{lock.solution} was already written when the suite was locked.")
    for relock in lock.earlier:
        changes = "; ".join(relock.changes) or "nothing changed"
        if relock.after_code:
            tally.warn("locked_again", f"The suite was locked again after code existed: {changes}.")
        elif relock.changes:
            tally.warn("locked_again", f"The suite was locked again, before any code: {changes}.")
    if lock.superseded:
        tally.warn(
            "superseded", f"No longer required, since every witness breaks them: {some(lock.superseded)}."
        )
    for other, ending in ended_tasks(state.task.workspace)[-1:]:
        if ending.status == "abandoned" and other.task.solution == lock.solution:
            which = "This task" if other.key == state.key else f"The last task on {lock.solution}"
            tally.warn("abandoned", f"{which} was abandoned: {brief(ending.reason)}")


def note_machine(state: TaskState, vault: Vault | None, python: str, tally: Tally) -> None:
    if vault and vault.python != python:
        tally.warn("config_changed", "The tests ran under another interpreter than at the lock.")
    if vault and not (state.private / HEARTBEAT).exists() and hooks_installed(state.task.workspace):
        tally.warn(
            "hooks_inactive", "Hooks are installed and never fired in this task. See `testgen doctor`."
        )


def note_appeals(appeals: Appeals, vault: Vault | None, tally: Tally) -> None:
    contested = {subject for finding in tally.findings for subject in finding.subjects}
    for appeal in appeals.latest.values():
        elsewhere = (
            " It was not recorded on this machine." if vault and appeal.seal not in vault.seals else ""
        )
        tally.warn("appeal", f"{describe(appeal)} The reason given: {brief(appeal.reason)}{elsewhere}")
        if appeal.outcome == "question" and appeal.subject in contested:
            tally.questions.append(
                OpenQuestion(appeal.subject, f"Is it wrong, as claimed? {brief(appeal.reason)}")
            )


def describe(appeal: Appeal) -> str:
    by = "" if appeal.outcome == "question" else f", {_DECIDERS[appeal.by]}"
    return f"{brief(appeal.subject)}: {_OUTCOMES[appeal.outcome]}{by} ({appeal.grounds})."
