"""Lock a task's suite, and put locked files back."""

import stat
from collections.abc import Collection
from dataclasses import replace

from testgen.frameworks.python.runner import Runner
from testgen.guard.configuration import hook_files, read_settings
from testgen.guard.evidence import qualified_witnesses, vetted_evidence
from testgen.guard.listing import list_tests
from testgen.guard.lockfile import Lock, Relock, digest_grounds, save_lock
from testgen.guard.materials import find_helpers, find_inputs
from testgen.guard.records import brief
from testgen.guard.refereed import file_of, open_runner, run_project
from testgen.guard.relocking import code_digest, differences, lock_in_force, renewed, work_has_begun
from testgen.guard.reports import VERDICT
from testgen.guard.seals import content, digest
from testgen.guard.shadows import top_level_modules
from testgen.guard.vault import Vault, keep_copies, kept_copy, last_lock, load_vault, save_vault
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, Stage, ignore
from testgen.support.files import read_text, write_atomic
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.state import TaskState
from testgen.vetting.draft import Draft
from testgen.vetting.saved import load_report
from testgen.workspace import Change
from testgen.workspace.copying import take_snapshot

MAX_SUITE_BYTES = 50_000_000


def lock_task(
    state: TaskState,
    settings: Settings,
    *,
    editable: Collection[str] = (),
    force: bool = False,
    listener: Listener = ignore,
) -> Lock:
    """Lock the task's suite, and make the task the one in progress.

    `editable` are files that the suite reads and the task has to change. Once code has been written,
    it takes `force` to lock anything new. Either way, every verdict from then on says so.
    """
    old, vault = lock_in_force(state), load_vault(state)
    after_code = old is not None and work_has_begun(state, old, vault)
    if old and after_code and not force:
        return _store(state, renewed(state, old), vault)
    suite = read_suite(state, state.suite)
    with open_runner(state.task.workspace, settings, listener) as runner:
        lock = _observe(state, suite, runner, editable)
        evidence = vetted_evidence(state, runner.project, suite)
    history = [*old.earlier, Relock(old.seal, after_code, differences(old, lock))] if old else []
    state.activate()
    keep_copies(state, [*lock.files, *lock.project_files])
    evidence = replace(
        evidence,
        seals=vault.seals if vault else [],
        python=str(runner.project.python),
        fingerprint=fingerprint(state, settings),
        code=code_digest(state, lock),
    )
    lock = replace(lock, held_back=len(evidence.held_back), grounds=digest_grounds(state), earlier=history)
    return _store(state, lock, evidence)


def restore_locked(state: TaskState) -> list[str]:
    """Put back the lock and the files that it covers. What they hold now is kept in `set-aside`, privately."""
    workspace, lock = state.task.workspace, last_lock(state)
    if lock is None:
        raise InputError("The task was not locked on this machine. Restore the files from version control.")
    copies = {path: kept_copy(state, wanted) for path, wanted in lock.files.items()}
    restored = []
    for path, copy in copies.items():
        now = content(workspace, path)
        if copy is not None and digest(now) != digest(copy):
            if now is not None:
                write_atomic(state.private / "set-aside" / path, now)
            write_atomic(workspace / path, copy)
            restored.append(path)
    save_lock(state, lock)
    return restored


def read_suite(state: TaskState, path: str) -> Draft:
    if not (state.task.workspace / path).is_file():
        raise InputError(
            f"{path}: there is no such suite. Write it with `testgen vet`, or name one with --tests."
        )
    return Draft(read_text(state.task.workspace / path, MAX_SUITE_BYTES), path, state.task.description)


def fingerprint(state: TaskState, settings: Settings) -> str:
    """Changes with anything that a witness could be affected by."""
    with open_runner(state.task.workspace, settings, ignore, [state.task.solution]) as runner:
        return runner.fingerprint


def _observe(state: TaskState, suite: Draft, runner: Runner, editable: Collection[str]) -> Lock:
    task, workspace = state.task, state.task.workspace
    existing = {
        entry.name for entry in take_snapshot(workspace, ()).entries if stat.S_ISREG(entry.status.st_mode)
    }
    sources = [state.suite, *hook_files(workspace, [state.suite])]
    sources += find_helpers(task, sources, existing)

    runner.listener(Stage("Running the suite"))
    listing = list_tests(runner, suite, task.solution, sources)
    blocking = [test for test, role in listing.tests.items() if role != "unconfirmed"]
    if not blocking:
        raise InputError(f"{state.suite}: it has no blocking test, so there is nothing to lock. Add a test.")

    runner.listener(Stage("Running the project's tests"))
    passed = run_project(runner, Change("project", {state.suite: None}), None, runner.test_timeout).passed
    passed = [test for test in passed if file_of(test) in existing]
    test_files = sorted(set(map(file_of, passed)))

    inputs = find_inputs(task, sources, existing, listing.read)
    free = {
        *editable,
        task.solution,
        *(path for witness in qualified_witnesses(state) for path in witness.files),
    }
    locked = {*sources, *inputs} - free | {state.suite, *hook_files(workspace, [state.suite, *test_files])}
    return Lock(
        suite=state.suite,
        solution=task.solution,
        key=state.key,
        files={path: digest(content(workspace, path)) for path in sorted(locked - {task.solution})},
        settings=read_settings(workspace, [state.suite, *test_files]),
        tests=listing.tests,
        failed_before=len(set(blocking) - set(listing.run.passed)),
        import_error=brief(listing.run.collection_error),
        solution_digest=digest(content(workspace, task.solution)),
        solution_came_first=_solution_came_first(state),
        project_tests=passed,
        project_files={path: digest(content(workspace, path)) for path in test_files},
        superseded=sorted(set(passed) & set((load_report(state) or {}).get("superseded", ()))),
        plugins=listing.plugins,
        modules=top_level_modules(workspace, state.suite),
        held_back=0,
        grounds={},
        earlier=[],
    )


def _solution_came_first(state: TaskState) -> bool:
    """A file of the project that the task will edit does not count, until it is edited."""
    now = content(state.task.workspace, state.task.solution)
    if not (now or b"").strip():
        return False
    return state.task.solution == DEFAULT_SOLUTION or digest(now) != digest(state.original_solution)


def _store(state: TaskState, lock: Lock, vault: Vault | None) -> Lock:
    (state.folder / VERDICT).unlink(missing_ok=True)
    if vault is not None:
        save_vault(state, replace(vault, seals=[*vault.seals, lock.seal]))
        save_lock(state, lock, state.private / "lock.json")
    save_lock(state, lock)
    return lock
