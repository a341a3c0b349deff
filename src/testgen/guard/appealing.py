"""Contest a test. The evidence decides, or the user does; the appellant never."""

from typing import Literal

from testgen.guard.appeals import Appeal, load_appeals, record_appeals
from testgen.guard.held_back import HARD_CODED, question_id
from testgen.guard.lockfile import Lock, load_lock
from testgen.guard.locking import fingerprint
from testgen.guard.records import some
from testgen.guard.refereed import file_of, function_of, open_runner
from testgen.guard.reports import last_findings
from testgen.guard.suite_check import RIGGED
from testgen.guard.vault import last_lock, load_vault
from testgen.guard.weighing import Ruling, Scales
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks.state import TaskState
from testgen.vetting.saved import load_inputs, load_report

MAX_REASON_CHARS = 2000


def appeal(
    state: TaskState, name: str, reason: str, settings: Settings, listener: Listener = ignore
) -> list[Appeal]:
    """Weigh again each test that the name stands for, and record the outcomes. The user's word stands."""
    reason, lock, vault = checked_reason(reason), _trusted_lock(state), load_vault(state)
    subjects = find_subjects(state, name)
    settled = load_appeals(state, lock).by_user(subjects)
    undisturbed = bool(vault and vault.fingerprint == fingerprint(state, settings))
    with open_runner(state.task.workspace, settings, listener) as runner:
        scales = {file_of(s): Scales(state, lock, vault, runner, file_of(s), undisturbed) for s in subjects}

        def weigh(subject: str) -> Ruling:
            return (
                scales[file_of(subject)].weigh(subject)
                if "::" in subject
                else ("question", "only a person can judge it")
            )

        new = [
            Appeal(s, reason, *weigh(s), "evidence", lock.files[lock.suite])
            for s in subjects
            if s not in settled
        ]
    record_appeals(state, new)
    return [*settled.values(), *new]


def decide(
    state: TaskState,
    name: str,
    outcome: Literal["test_wrong", "code_wrong"],
    reason: str = "",
    *,
    by_user: bool,
) -> list[Appeal]:
    """Record a decision. Anyone may concede that the code is wrong; only the user may set a test aside."""
    if outcome == "test_wrong" and not by_user:
        raise InputError(
            "Only the user can decide that a test is wrong. Ask them to run this command in a terminal of their own."
        )
    lock = _trusted_lock(state)
    appeals, subjects = load_appeals(state, lock), find_subjects(state, name)
    earlier, settled = appeals.latest, {} if by_user else appeals.by_user(subjects)
    decided = [
        Appeal(
            subject,
            reason.strip()[:MAX_REASON_CHARS] or (earlier[subject].reason if subject in earlier else "none"),
            outcome,
            "decided at a terminal" if by_user else "given without a terminal",
            "user" if by_user else "concession",
            lock.files[lock.suite],
        )
        for subject in subjects
        if subject not in settled
    ]
    record_appeals(state, decided)
    return [*settled.values(), *decided]


def find_subjects(state: TaskState, name: str) -> list[str]:
    """A function or a file of tests stands for those of them that fail or, if none does, for all."""
    (lock, _), vault, contested = load_lock(state), load_vault(state), _contested(state)
    tests = list(dict.fromkeys([*lock.tests, *lock.project_tests, *(s for s in contested if "::" in s)]))
    others = {HARD_CODED, RIGGED, *lock.files, *lock.settings, *contested} - {lock.suite}
    if name in (*tests, *others, *map(question_id, vault.held_back if vault else ())):
        return [name]
    name = _in_the_suite(state, lock, name)
    found = [
        test for test in tests if any(f"::{form}".endswith(f"::{name}") for form in (test, function_of(test)))
    ]
    if len(set(map(function_of, found))) > 1:
        raise InputError(f"{name}: more than one test has this name ({some(found)}). Give the whole id.")
    found = found or [test for test in lock.project_tests if file_of(test) == name]
    if not found:
        raise InputError(f"{name}: no locked test has this name. Give an id as `testgen verify` prints it.")
    return [test for test in found if test in contested] or found


def checked_reason(reason: str) -> str:
    if not reason.strip() or len(reason) > MAX_REASON_CHARS:
        raise InputError(f'Say why with --reason "...", in at most {MAX_REASON_CHARS:,} characters.')
    return reason.strip()


def _in_the_suite(state: TaskState, lock: Lock, name: str) -> str:
    """The vet report names a test by its node id in the draft."""
    file, separator, test = name.partition("::")
    is_drafted = separator and load_report(state) and file == load_inputs(state).draft_name
    return f"{lock.suite}::{test}" if is_drafted and file not in lock.project_files else name


def _contested(state: TaskState) -> list[str]:
    return [subject for finding in last_findings(state) or () for subject in finding.subjects]


def _trusted_lock(state: TaskState) -> Lock:
    lock, intact = load_lock(state)
    if not (intact and lock.follows(last_lock(state))):
        raise InputError("The lock is not as TestGen wrote it. Put it back with `testgen lock --restore`.")
    return lock
