"""Contest a test. The evidence decides, or the user does; the appellant never."""

from pathlib import Path
from typing import Literal

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.languages import MIXED, language_of
from testgen.frameworks.records import file_of, function_of
from testgen.guard.appeals.record import Appeal, record_appeals
from testgen.guard.appeals.weighing import Decision, Evidence
from testgen.guard.cheats.held_back import HARD_CODED, question_id
from testgen.guard.cheats.looking import RIGGED
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import Lock, load_lock
from testgen.guard.records import some
from testgen.guard.reports.junit_ctrf import last_findings
from testgen.guard.tasks.on_branch import branch_tasks
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks.layout import inside
from testgen.tasks.state import TaskState, active_task, require_task
from testgen.vetting.saved import load_inputs, load_report
from testgen.workspace.base import content
from testgen.workspace.listing import list_files

MAX_REASON_CHARS = 2000


def appeal(
    state: TaskState, name: str, reason: str, settings: Settings, listener: Listener = ignore
) -> list[Appeal]:
    """Weigh again each test that the name stands for, and record the outcomes. The user's word stands."""
    reason, task = checked_reason(reason), _trusted(state)
    lock, subjects = task.lock, find_subjects(task, name)
    settled = task.appeals.by_user(subjects)
    root, files = state.task.workspace, [file_of(subject) for subject in subjects if "::" in subject]
    with open_framework(root, settings, listener=listener, commit=lock.commit, concerning=files) as framework:
        evidence = {file_of(s): Evidence(task, framework, file_of(s)) for s in subjects}

        def weigh(subject: str) -> Decision:
            return (
                evidence[file_of(subject)].weigh(subject)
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
    place: str = "at a terminal",
) -> list[Appeal]:
    """Record a decision. Anyone may concede that the code is wrong; only the user may set a test aside."""
    if outcome == "test_wrong" and not by_user:
        raise InputError(
            "Only the user can decide that a test is wrong. Ask them to run this command in a terminal of their own, "
            'or propose it with --reason "..." and no --decide.'
        )
    task = _trusted(state)
    lock, appeals, subjects = task.lock, task.appeals, find_subjects(task, name)
    earlier, settled = appeals.latest, {} if by_user else appeals.by_user(subjects)
    decided = [
        Appeal(
            subject,
            reason.strip()[:MAX_REASON_CHARS] or (earlier[subject].reason if subject in earlier else "none"),
            outcome,
            f"confirmed {place}" if by_user else "not confirmed by the user",
            "user" if by_user else "concession",
            lock.files[lock.suite],
        )
        for subject in subjects
        if subject not in settled
    ]
    record_appeals(state, decided)
    return [*settled.values(), *decided]


def task_to_appeal(workspace: Path) -> TaskState:
    """The task in progress or, since a finished one binds its branch until that is merged, the branch's last."""
    locked = [] if active_task(workspace) else [s for s in branch_tasks(workspace) if s.lock_file.exists()]
    return locked[-1] if locked else require_task(workspace)


def is_old_test(state: TaskState, subject: str) -> bool:
    """Whether it is a test or a file of the project's, which the task may change once that is proposed."""
    lock, is_file = load_lock(state)[0], "." in subject
    return (
        is_file and file_of(subject) not in {*lock.suite_files} - {*lock.shared} and subject not in lock.tests
    )


def find_subjects(task: LockedTask, name: str) -> list[str]:
    """A function or a file of tests stands for those of them that fail or, if none does, for all."""
    state, lock, vault, contested = task.state, task.lock, task.vault, _contested(task.state)
    name = _in_the_suite(state, lock, name.removeprefix("./"))
    tests = list(dict.fromkeys([*lock.tests, *(s for s in contested if "::" in s)]))
    others = {HARD_CODED, RIGGED, *lock.files, *lock.settings, *contested} - {*lock.suite_files}
    if name in (*tests, *others, *map(question_id, vault.held_back if vault else ())):
        return [name]
    for known in (tests, _old_tests(task, name)):
        found = [t for t in known if any(f"::{form}".endswith(f"::{name}") for form in (t, function_of(t)))]
        if len(set(map(function_of, found))) > 1:
            raise InputError(f"{name}: more than one test has this name ({some(found)}). Give the whole id.")
        if found := found or [test for test in known if file_of(test) == name and test not in lock.tests]:
            return [test for test in found if test in contested] or found
    if name in task.sides.test_side or (inside(state.task.workspace, name) and task.sides.base.read(name)):
        return [name] if name not in lock.suite_files else list(lock.tests)
    raise InputError(f"{name}: no locked test has this name. Give an id as `testgen verify` prints it.")


def _old_tests(task: LockedTask, name: str) -> list[str]:
    """The project's test functions at the lock that the name may stand for."""
    root, word = task.state.task.workspace, function_of(name).rpartition("::")[2]
    files = [
        path
        for path in {*list_files(root), *task.sides.test_files}
        if roles.role(root, path) == roles.TESTS or path.endswith(MIXED)
    ]
    is_file = file_of(name) in files
    likely = [file_of(name)] if is_file else [p for p in files if word.encode() in (content(root, p) or b"")]
    old = {path: task.sides.base.read(path) for path in sorted({*likely, *task.sides.test_files})}
    functions = [
        t for path, data in old.items() for t in language_of(path).shapes(path, data or b"") if "::" in t
    ]
    return [name] if "[" in name and function_of(name) in functions else functions


def checked_reason(reason: str) -> str:
    if not reason.strip() or len(reason) > MAX_REASON_CHARS:
        raise InputError(f'Say why with --reason "...", in at most {MAX_REASON_CHARS:,} characters.')
    return reason.strip()


def _in_the_suite(state: TaskState, lock: Lock, name: str) -> str:
    """The vet report names a test by its node id in the draft."""
    file, separator, test = name.partition("::")
    is_drafted = separator and load_report(state) and file == load_inputs(state).draft_name
    return (
        f"{lock.suite}::{test}" if is_drafted and not roles.is_test_side(state.task.workspace, file) else name
    )


def _contested(state: TaskState) -> list[str]:
    return [subject for finding in last_findings(state) or () for subject in finding.subjects]


def _trusted(state: TaskState) -> LockedTask:
    task = LockedTask.open(state)
    if not task.is_trusted:
        raise InputError("The lock is not as TestGen wrote it. Put it back with `testgen lock --restore`.")
    return task
