"""Lock a task's suite, and put locked files back."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.languages import TREE_SUFFIXES, language_of
from testgen.frameworks.project_tests import ProjectRun, run_project_tests
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import Run, file_of, function_of
from testgen.frameworks.sides import Sides, is_mixed
from testgen.guard.lock.evidence import vetted_evidence
from testgen.guard.lock.listing import Listing, list_suite
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import Lock, Relock, digest_appeal_sources, run_with, save_lock
from testgen.guard.lock.materials import described_files, find_helpers
from testgen.guard.lock.relocking import differences, lock_in_force, renewed, work_has_begun, written_code
from testgen.guard.lock.seals import seal_of
from testgen.guard.lock.vault import Vault, load_vault, save_vault
from testgen.guard.records import brief
from testgen.guard.reports.junit_ctrf import VERDICT, last_findings
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, Stage, ignore
from testgen.support.files import read_bytes, write_atomic
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE
from testgen.tasks.state import TaskState, active_task
from testgen.vetting.saved import load_report, qualified_witnesses
from testgen.workspace import UNCHANGED
from testgen.workspace.base import Base, content, digest, take_base
from testgen.workspace.branches import branch_point, follow_upstream
from testgen.workspace.set_up import holds_settings, read_settings, start_up_files

MAX_SUITE_BYTES = 20_000_000
_MAX_LISTED = 40
"""A lock is read in review, so it lists no more files or tests than this for one purpose."""


def lock_task(
    state: TaskState,
    settings: Settings,
    *,
    editable: Collection[str] = (),
    force: bool = False,
    listener: Listener = ignore,
    saw: Callable[[Run], None] = lambda _: None,
) -> Lock:
    """Lock the task's suite, and make the task the one in progress.

    `editable` are files of the test side that the task has to change. Once code has been written, it takes
    `force` to lock anything new. Either way, every verdict from then on says so. With `force`, a task that has
    no blocking test is locked too, and the project's tests alone are guarded. A refactor needs no `force` for that.
    """
    old, vault = lock_in_force(state), load_vault(state)
    after_code = old is not None and work_has_begun(old)
    if old and after_code and not force:
        return _store(state, renewed(old), vault)
    needs_test = not (force or state.is_refactor)
    _check_suite(state, force=force)
    base = _base_to_lock(state, old)
    root = state.task.workspace
    written = [path for path in state.suite_files if (root / path).is_file()]
    with open_framework(
        root, settings, listener=listener, commit=base.commit, concerning=written
    ) as framework:
        if foreign := [path for path in written if not path.endswith(framework.suffixes)]:
            raise InputError(
                f"{foreign[0]}: {framework.name} cannot run it. Name its framework with --framework or, for any "
                "command that writes JUnit XML, give --framework junit and --test-command."
            )
        listener(Stage("Running the suite"))
        listing = _list(framework, state)
        saw(listing.run)
        if needs_test and not listing.tests:
            _refuse_unrun(framework, written)
        if needs_test and all(role == "unconfirmed" for role in listing.tests.values()):
            raise InputError(
                f"{state.suite}: it has no blocking test, so nothing would show that the task is done. "
                "Add a test, or guard the project's tests alone with `testgen lock --force`."
            )
        listener(Stage("Running the project's tests"))
        project = _run_project(framework, state, listing)
        evidence = vetted_evidence(state, framework.project)

    state.activate()
    lock = _describe(state, settings, listing, project, editable)
    lock = _with_base(state, lock, base.with_current(lock.files))
    history = [*old.lock.earlier, Relock(old.lock.seal, after_code, differences(old, lock))] if old else []
    lock = replace(
        lock, held_back=len(evidence.held_back), grounds=digest_appeal_sources(state), earlier=history
    )
    seals = vault.seals if vault else []
    return _store(state, lock, replace(evidence, seals=seals, python=str(framework.project.python)))


def restore_locked(state: TaskState) -> list[str]:
    """Put back the lock and what the suite stands on. What the files hold now is kept in `set-aside`, privately."""
    task, workspace = lock_in_force(state), state.task.workspace
    if task is None or task.vault is None:
        raise InputError("The task was not locked on this machine. Restore the files from version control.")
    blamed = [each for each in last_findings(state) or () if each.kind == "suite_changed"]
    task = replace(task, inputs=[path for each in blamed for path in each.subjects])
    restored, others = [], set(task.sides.test_files) - set(task.lock.files)
    for path, old in task.sides.old_tests.files.items():
        if old is not None and path not in others and not holds_settings(path):
            if (now := content(workspace, path)) is not None:
                write_atomic(state.private / "set-aside" / path, now)
            write_atomic(workspace / path, old)
            restored.append(path)
    if (kept := state.private / "lock.json").exists() and not _is_in_place(task):
        write_atomic(state.lock_file, read_bytes(kept, MAX_SUITE_BYTES))
    return restored


def _is_in_place(task: LockedTask) -> bool:
    with suppress(InputError):
        found = LockedTask.open(task.state)
        return found.intact and found.lock.seal == task.lock.seal
    return False


def _check_suite(state: TaskState, *, force: bool) -> None:
    """A refactor needs no suite. One that was named must still be there, since the name may be mistyped."""
    active = active_task(state.task.workspace)
    unnamed = active.suite if active else DEFAULT_SUITE
    for path in state.suite_files:
        file = state.task.workspace / path
        if file.is_file():
            language_of(path).check(path, read_bytes(file, MAX_SUITE_BYTES))
        elif not (force and state.folder.exists()) and not (state.is_refactor and path == unnamed):
            if state.is_short and path == unnamed:
                raise InputError(
                    "No test has been written since the start. Write one, or name a file with --tests."
                )
            raise InputError(
                f"{path}: there is no such suite. Write it with `testgen vet`, or name one with --tests."
            )


def _refuse_unrun(framework: Framework, files: Collection[str]) -> None:
    """To ask for a test would mislead where there are some, which the command leaves out."""
    for path in (path for path in files if path.endswith(TREE_SUFFIXES)):
        if framework.list_tests(path, framework.read(UNCHANGED, path) or b""):
            raise InputError(
                f"{path}: {framework.name} runs none of its tests. If they need a build tag, a feature or other "
                "settings, give --test-command. Otherwise move the file to where that command looks."
            )


def _base_to_lock(state: TaskState, old: LockedTask | None) -> Base:
    """The test side as it is now, over the source as the task found it. So no lock hides a regression."""
    now = take_base(state.task.workspace, None)
    origin = old.sides.base if old and old.is_whole else state.base
    if not old and origin.commit != now.commit:
        is_behind = origin.commit and now.git.ask("merge-base", origin.commit, "HEAD") == origin.commit
        record = (state.folder / "task.json").relative_to(now.root).as_posix()
        origin = follow_upstream(origin, record, made_here=True) if is_behind else now
    kept = [path for path in origin.uncommitted if origin is now]
    origin = replace(origin, copies=state.copies).with_current(kept)
    return origin.with_current(Sides(origin).test_side)


def _list(framework: Framework, state: TaskState) -> Listing:
    root, report = state.task.workspace, load_report(state)
    files = [path for path in state.suite_files if (root / path).is_file()]
    since_start = report or (state.is_short and any(state.base.read(p) != content(root, p) for p in files))
    older = state.base if since_start else Base(root)
    with suppress(InputError):
        older = older if since_start else Base(root, branch_point(older.git).commit)
    vetted = {
        function_of(test.get("suite_id") or test["id"]).partition("::")[2]
        for test in (report["tests"] if report else ())
    }
    found = {path: data for path in files if (data := older.read(path)) is not None}
    if report and not report.get("blocking"):
        files = [path for path in files if found.get(path) != content(root, path)]
    listing = list_suite(framework, files, {p: found[p] for p in files if p in found}, vetted)
    untouched = [path for path in found if path not in files]
    mixed = [path for path in files if is_mixed(root, path)]
    return replace(listing, shared=list(dict.fromkeys([*listing.shared, *untouched, *mixed])))


def _run_project(framework: Framework, state: TaskState, listing: Listing) -> ProjectRun:
    own = {*state.suite_files} - {*listing.shared} | set(map(function_of, listing.tests))
    return run_project_tests(framework, UNCHANGED, [UNCHANGED], also=state.suite_files, without=own)[0]


def _describe(
    state: TaskState, settings: Settings, listing: Listing, project: ProjectRun, editable: Collection[str]
) -> Lock:
    task, root, report = state.task, state.task.workspace, load_report(state) or {}
    sources = [*state.suite_files, *start_up_files(root, state.suite_files)]
    read, written = described_files(task)
    changed = {path for witness in qualified_witnesses(state) for path in witness.files}
    free = {*editable, *(path for path in {*written, *changed} if not roles.is_test_side(root, path))}
    locked = {*sources, *find_helpers(task, sources), *read} - free - {task.solution} | {*state.suite_files}
    files = {path: content(root, path) for path in sorted(locked)}
    functions = set(map(function_of, listing.tests))
    shapes = (language_of(path).shapes(path, data) for path, data in files.items() if data is not None)
    blocking = [test for test, role in listing.tests.items() if role != "unconfirmed"]
    return Lock(
        suite=state.suite,
        more_suites=list(state.more_suites),
        shared=listing.shared,
        solution=task.solution,
        key=state.key,
        files={path: digest(data) for path, data in files.items()},
        shapes={
            name: shape
            for some in shapes
            for name, shape in some.items()
            if name in functions or file_of(name) not in listing.shared
        },
        settings=read_settings(root, state.suite_files),
        run_with=run_with(settings),
        editable=sorted(path for path in free if path in editable or not roles.is_code(path)),
        tests=listing.tests,
        failed_before=len(set(blocking) - set(listing.run.passed)),
        import_error=brief(listing.run.collection_error),
        solution_digest=digest(content(root, task.solution)),
        solution_came_first=_solution_came_first(state),
        project_passed=sum(outcome.status == "passed" for outcome in project.outcomes.values()),
        unguarded=_shortened(dict(project.unguarded)),
        superseded=sorted(report.get("superseded", ())),
        is_refactor=state.is_refactor,
        evidence=dict(Counter(test["evidence"] for test in report.get("tests", ()) if test["blocking"])),
    )


def _shortened(unguarded: dict[str, str]) -> dict[str, str]:
    """Where they are many, a file stands for its tests."""
    if len(unguarded) <= _MAX_LISTED:
        return {test: brief(why) for test, why in unguarded.items()}
    return {file_of(test): brief(why) for test, why in unguarded.items()}


def _with_base(state: TaskState, lock: Lock, base: Base) -> Lock:
    """What the branch has committed so far is listed too, since a rebase takes those commits away."""
    name, committed = seal_of([base.commit, base.uncommitted]), []
    state.store_base(f"bases/{name}.json", base)
    with suppress(InputError):
        committed = base.git.between(branch_point(base.git).commit, base.commit)
    paths = sorted({*committed, *base.uncommitted} - set(lock.files))
    test_side = [path for path in paths if roles.is_test_side(base.root, path) or path in lock.settings]
    listed = test_side if len(test_side) <= _MAX_LISTED else []
    uncommitted = {path: digest(base.read(path)) for path in listed}
    return replace(lock, commit=base.commit, uncommitted=uncommitted, base=name)


def _solution_came_first(state: TaskState) -> bool:
    """A file of the project that the task will edit does not count, until it is edited."""
    is_default = state.task.solution == DEFAULT_SOLUTION and not state.is_refactor
    is_written = bool((content(state.task.workspace, state.task.solution) or b"").strip())
    return (is_default and is_written) or bool(written_code(state, Sides(state.base)))


def _store(state: TaskState, lock: Lock, vault: Vault | None) -> Lock:
    lock = lock.sealed()
    (state.folder / VERDICT).unlink(missing_ok=True)
    if vault is not None:
        save_vault(state, replace(vault, seals=[*vault.seals, lock.seal]))
        save_lock(state, lock, state.private / "lock.json")
    save_lock(state, lock)
    return lock
