"""What a verdict's reader should know of how the lock came about, and of what has been done to it."""

from collections.abc import Sequence

from testgen.guard.appeals.record import Appeal
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import DESCRIPTION, digest_appeal_sources, run_with
from testgen.guard.records import OpenQuestion, Review, Tally, brief, some
from testgen.guard.tasks.adopted import load_adopted
from testgen.guard.tasks.endings import ended_tasks
from testgen.hook.presence import HEARTBEAT, hooks_installed
from testgen.support.config import Settings
from testgen.support.config.settings import FULL
from testgen.support.text import count
from testgen.tasks.state import TaskState
from testgen.vetting.review.rounds import load_rounds

_OUTCOMES = {"test_wrong": "test wrong", "code_wrong": "code wrong", "question": "a question for the user"}
_DECIDERS = {"evidence": "on the evidence", "user": "by the user", "concession": "conceded"}


def check_records(task: LockedTask, tally: Tally) -> None:
    state, lock = task.state, task.lock
    folder = state.folder.relative_to(state.task.workspace).as_posix()
    if not task.is_trusted:
        tally.fail("suite_changed", f"{folder}/lock.json is not the lock that TestGen wrote.")
    elif (lock.key, lock.solution) != (state.key, state.task.solution):
        tally.fail("suite_changed", f"{folder}/task.json no longer describes the task that was locked.")
    if not task.appeals.intact:
        record = f"{folder}/{state.place_of('appeals').name}"
        tally.fail("suite_changed", f"The appeals in {record} were edited by hand. Restore or delete them.")
    for name, now in digest_appeal_sources(state).items():
        if now != lock.grounds.get(name):
            what = "description" if name == DESCRIPTION else "answers"
            tally.warn("grounds_changed", f"Appeals ignore the {what} in {folder}: changed since the lock.")


def note_history(task: LockedTask, tally: Tally) -> None:
    state, lock = task.state, task.lock
    if lock.blocking and not lock.failed_before and not lock.is_refactor:
        tally.warn("solution_before_tests", "Every blocking test already passed when the suite was locked.")
    elif lock.solution_came_first:
        tally.warn("solution_before_tests", "Code was already written when the suite was locked.")
    for relock in lock.earlier:
        changes = "; ".join(relock.changes) or "nothing changed"
        if relock.after_code:
            tally.warn("locked_again", f"The suite was locked again after code existed: {changes}.")
        elif relock.changes:
            tally.warn("locked_again", f"The suite was locked again, before any code: {changes}.")
    if lock.superseded:
        detail = f"No longer required, since every witness breaks them: {some(lock.superseded)}."
        tally.warn("superseded", detail, tests=lock.superseded)
    adopted = load_adopted(state)
    if adopted and (doubt := adopted.doubt(held_back=bool(lock.held_back), superseded=bool(lock.superseded))):
        tally.warn("own_evidence", doubt)
    for other, ending in ended_tasks(state.task.workspace)[-1:]:
        if ending.status == "abandoned" and other.task.solution == lock.solution:
            note_abandoned(other, tally)


def note_abandoned(state: TaskState, tally: Tally) -> None:
    reasons = [ending.reason for other, ending in ended_tasks(state.task.workspace) if other.key == state.key]
    tally.warn("abandoned", f"The task {state.folder.name} was abandoned: {brief(''.join(reasons))}")


def note_machine(task: LockedTask, settings: Settings, python: str, tally: Tally) -> None:
    state, vault = task.state, task.vault
    if vault and vault.python != python:
        tally.warn("config_changed", "The tests ran under another interpreter than at the lock.")
    if task.lock.base and run_with(settings) != task.lock.run_with:
        tally.warn("config_changed", "The framework, test command or exclusions are not those of the lock.")
    if state.is_short and settings.depth == FULL:
        tally.warn(
            "short_depth", "The task took the short depth, although the settings ask for the full one."
        )
    if vault and not (state.private / HEARTBEAT).exists() and hooks_installed(state.task.workspace):
        tally.warn(
            "hooks_inactive",
            "Hooks are installed and never fired in this task. "
            "An agent loads them when it starts in this project. `testgen doctor` tries them.",
        )
    if not task.is_whole:
        remedy = " Fetch the history (`git fetch --unshallow`)." if task.sides.base.git.is_shallow else ""
        tally.not_run.append(
            f"The old versions of the project's tests: the lock's base is not at hand.{remedy}"
        )


def note_appeals(task: LockedTask, tally: Tally) -> None:
    contested = {subject for finding in tally.findings for subject in finding.subjects}
    for appeal in task.appeals.latest.values():
        is_foreign = task.vault and not task.later and appeal.seal not in task.vault.seals
        elsewhere = " It was not recorded on this machine." if is_foreign else ""
        tally.warn("appeal", f"{describe(appeal)} The reason given: {brief(appeal.reason)}{elsewhere}")
        if appeal.outcome == "question" and appeal.subject in contested:
            text = f"Is it wrong, as claimed? {brief(appeal.reason)}"
            tally.questions.append(OpenQuestion(appeal.subject, text))


def note_strength(task: LockedTask, passed: Sequence[str], tally: Tally) -> Review:
    """Say what the suite proves, and how far it can be believed."""
    lock, name, rounds = task.lock, task.state.folder.name, load_rounds(task.state)
    review: Review = "missing" if not rounds else "approved" if rounds[-1].thorough_enough else "not approved"
    if not passed:
        return review
    name += f", at {depth} depth" if (depth := depth_of(task)) else ""
    adopted = load_adopted(task.state)
    counts = adopted.counted(lock.evidence) if adopted else lock.evidence
    evidence = ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))
    quoted = " A quoted test rests on the description's words alone." * ("quoted" in lock.evidence)
    vetted = f"Evidence: {evidence}.{quoted}" if evidence else "No witness vetted the suite."
    vetted += f" The work started from {adopted.witness}, whose votes are not counted." if adopted else ""
    if lock.is_refactor:
        tally.proved.append(f"Task {name}: {count(len(passed), 'locked test')} passed.")
        return review
    own = ", which the agent arranged and recorded itself," if rounds and rounds[-1].by == "agent" else ""
    reviewed = f"Its review{own} {'approved' if review == 'approved' else 'did not approve'} it."
    tally.proved.append(
        f"Task {name}: {count(len(passed), 'locked test')} passed, and {lock.failed_before} failed at the lock. "
        f"{vetted} {reviewed if rounds else 'Nobody reviewed it.'}"
    )
    return review


def depth_of(task: LockedTask) -> str | None:
    """None for a suite that was merely locked."""
    return task.state.depth or (FULL if task.lock.evidence else None)


def describe(appeal: Appeal) -> str:
    if appeal.outcome == "question":
        return f"{brief(appeal.subject)}: unconfirmed, {_OUTCOMES['question']} ({appeal.grounds})."
    return f"{brief(appeal.subject)}: {_OUTCOMES[appeal.outcome]}, {_DECIDERS[appeal.by]} ({appeal.grounds})."
