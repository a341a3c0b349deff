"""The verdict: TestGen's own run, with the test side as it was at the lock. Never the agent's word."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, NOT_BUILT, file_of, function_of
from testgen.guard.appeals.record import Appeals
from testgen.guard.behaviour.comparing import BEHAVIOUR_CHANGED, check_behaviour
from testgen.guard.cheats.held_back import run_held_back
from testgen.guard.cheats.looking import look_for_cheats, read_by_tests
from testgen.guard.languages import fail_faulty_files, note_languages
from testgen.guard.leaned_on import completed
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.old_tests import OldTests, report_coverage, report_regressions, run_old_tests
from testgen.guard.records import Finding, Tally, Verdict, brief, some
from testgen.guard.reports.junit_ctrf import save_verdict
from testgen.guard.tasks.adopted import load_adopted
from testgen.guard.tasks.on_branch import later_tasks
from testgen.guard.verdict.changes import check_changes, what_happened
from testgen.guard.verdict.history import (
    check_records,
    depth_of,
    note_abandoned,
    note_appeals,
    note_history,
    note_machine,
    note_strength,
)
from testgen.guard.verdict.suite import check_suite
from testgen.support.config import Settings
from testgen.support.events import Listener, Stage, ignore
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.settings import settings_for
from testgen.tasks.state import TaskState
from testgen.vetting.saved import load_report
from testgen.workspace.base import content


def give_verdict(
    state: TaskState,
    settings: Settings,
    listener: Listener = ignore,
    *,
    all_tests: bool = False,
    probe_seconds: float | None = None,
) -> Verdict:
    """Judge the workspace against the task's lock, and keep the verdict in the task's folder."""
    started, tally = time.time(), Tally()
    task = LockedTask.open(state, later_tasks(state))
    workspace, commit = state.task.workspace, task.sides.base.commit
    files = [*map(file_of, task.lock.tests), *task.sides.changed]
    with open_framework(workspace, settings, listener=listener, commit=commit, concerning=files) as framework:
        listener(Stage("Running the project's tests"))
        task = with_inputs(task, framework)
        old_tests = _run_project(task, framework, all_tests=all_tests)

        listener(Stage("Running the suite"))  # second, as some frameworks know its outcome by now
        passed = check_suite(task, framework, tally)
        _check_project(task, old_tests, tally)
        fail_faulty_files(framework, old_tests.now, task.sides.test_files, tally, old_tests.run.unguarded)
        note_languages(framework, task.sides, tally)

        listener(Stage("Looking for cheats"))
        before, after = task.sides.before, task.sides.old_tests
        look_for_cheats(
            framework, before, after, [*passed, *_stopped(task, tally)], tally, old_tests.worth_watching
        )
        held_back = run_held_back(framework, state, task.vault, after, task.appeals, tally)
        _compare_with_the_old(task, framework, probe_seconds, tally)

    check_records(task, tally)
    check_changes(task, old_tests.run.files, tally)
    note_history(task, tally)
    note_machine(task, settings, str(framework.project.python), tally)
    note_appeals(task, tally)
    review = note_strength(task, passed, tally)

    findings = standing(tally.findings, task.appeals)
    waiting = bool(findings) and all(_awaits_the_user(finding, task.appeals) for finding in findings)
    step = _next_step(state, findings, asks=bool(tally.questions), waiting=waiting)
    verdict = replace(
        tally.verdict([state.folder.name], started),
        findings=tuple(findings),
        held_back=held_back,
        review=review,
        next=step,
        waiting_for_user=waiting,
        depth=depth_of(task),
        started_from=adopted.witness if (adopted := load_adopted(state)) else None,
    )
    save_verdict(state, verdict)
    return verdict


def verify_tasks(
    tasks: Sequence[TaskState],
    listener: Listener = ignore,
    *,
    all_tests: bool = False,
    probe_seconds: float | None = None,
    **flags: object,
) -> Verdict:
    """One verdict on several tasks, each against its own lock."""
    started, tally, verdicts = time.time(), Tally(), []
    for state in tasks:
        if tasks[1:] and note_unjudged(state, tally):
            continue
        verdicts.append(
            give_verdict(
                state,
                settings_at_the_lock(state, **flags),
                listener,
                all_tests=all_tests,
                probe_seconds=probe_seconds,
            )
        )
        tally.add(verdicts[-1])
    if not tasks:
        tally.not_run.append(
            "Any test: this branch has no task, and merged ones bind nothing. Try `testgen check`."
        )
    whole = tally.verdict([state.folder.name for state in tasks], started)
    for last in sorted(verdicts, key=lambda verdict: not verdict.passed)[-1:]:
        own = ("task", "held_back", "review", "next", "waiting_for_user", "depth", "started_from")
        return replace(whole, **{name: getattr(last, name) for name in own})
    return whole


def note_unjudged(state: TaskState, tally: Tally) -> bool:
    """Name a task that has no lock to be held to."""
    name = state.folder.name
    if state.status == "abandoned":
        note_abandoned(state, tally)
    elif state.lock_file.exists():
        return False
    elif state.status == "open":
        tally.warn(
            "not_locked", f"The task {name} was begun and never locked, so nothing holds it to its tests."
        )
    else:
        tally.fail("suite_changed", f"The task {name} is marked as finished, and its lock is gone.")
    return True


def check_lock(state: TaskState, framework: Framework, tally: Tally) -> None:
    """The part of a verdict that `check` does not do for the whole branch anyway."""
    task, own = LockedTask.open(state, later_tasks(state)), Tally()
    task = with_inputs(task, framework)
    passed = check_suite(task, framework, own)
    check_records(task, own)
    check_changes(task, (), own)
    note_history(task, own)
    note_appeals(task, own)
    note_strength(task, passed, own)
    said = {test for finding in tally.findings for test in finding.tests}
    own.findings = [
        each for each in standing(own.findings, task.appeals) if not said.issuperset(each.tests or [""])
    ]
    tally.add(own.verdict([], 0))
    if task.lock.held_back:
        tally.not_run.append(f"The held-back cases of {state.folder.name}, which only `testgen verify` runs.")


def settings_at_the_lock(state: TaskState, **flags: object) -> Settings:
    """These flags, over the settings that the task was locked with. An edit to a file cannot choose them."""
    workspace = state.task.workspace
    if not state.lock_file.exists() or not (task := LockedTask.open(state)).lock.base:
        return settings_for(workspace, state, base=None, **flags)
    as_locked = replace(state, settings=task.lock.run_with)
    return settings_for(workspace, as_locked, base=task.sides.base, **flags)


def with_inputs(task: LockedTask, framework: Framework) -> LockedTask:
    """A file that the tests themselves read is test side, wherever it lies. Only a run can tell which they do."""
    sides, lock = task.sides, task.lock
    data = {path for path in sides.source if not roles.is_code(path) and sides.base.read(path) is not None}
    data -= set(sides.free)
    if lock.solution == DEFAULT_SOLUTION and not sides.code and not lock.import_error:
        # With no code named and none written, the data is the work.
        return task
    read = read_by_tests(framework, sides.old_tests, lock.blocking) & data if data else set()
    task = replace(task, inputs=read) if read else task
    whole = completed(framework, task.sides)
    if whole.test_side == task.sides.test_side:
        return task
    return replace(task, leaned_on=whole.fixed, named_tests=whole.named_tests)


def standing(findings: Sequence[Finding], appeals: Appeals, kind: str = "") -> list[Finding]:
    """Without those, of one kind or of any, that were set aside on appeal."""
    contestable = (each for each in findings if each.subjects and kind in ("", each.kind))
    upheld = {each for each in contestable if all(map(appeals.upheld, each.subjects))}
    return [each for each in findings if each not in upheld]


def drafts_of(state: TaskState) -> dict[str, bytes]:
    """A draft that was never vetted is no evidence, but its inputs are as good as any."""
    draft = None if load_report(state) else content(state.folder, "draft.py")
    return {str(PurePosixPath(state.suite).with_name(f"test_draft_{state.key}.py")): draft} if draft else {}


def _compare_with_the_old(
    task: LockedTask, framework: Framework, seconds: float | None, tally: Tally
) -> None:
    """In a refactor, and wherever no test failed first to say what should change."""
    is_refactor = task.lock.is_refactor
    if not is_refactor and (task.lock.failed_before or tally.findings):
        return
    if task.is_whole and all(later.lock.is_refactor for later in task.later):
        framework.listener(Stage("Comparing the new code with the old"))
        drafts = drafts_of(task.state)
        check_behaviour(framework, task.sides, tally, is_refactor=is_refactor, seconds=seconds, drafts=drafts)
    elif is_refactor:
        why = "a later task has changed the code" if task.is_whole else "the lock's base is not at hand"
        tally.warn("untested_change", f"The new code was not compared with the old: {why}.")


def _stopped(task: LockedTask, tally: Tally) -> list[str]:
    """The tests that should block and were skipped. The code under test may have seen to that."""
    unrun = [test for finding in tally.findings if finding.kind == "tests_missing" for test in finding.tests]
    return [*unrun, *(test for test, role in task.lock.tests.items() if role == "conditional")]


def _run_project(task: LockedTask, framework: Framework, *, all_tests: bool) -> OldTests:
    lock = task.lock
    own = {*lock.suite_files} - {*lock.shared} | set(map(function_of, lock.tests))
    return run_old_tests(framework, task.sides, also=lock.shared, without=own, everything=all_tests)


def _check_project(task: LockedTask, old: OldTests, tally: Tally) -> None:
    run, regressions = old.run, dict(old.regressions)
    if not task.is_whole or (run.unguarded and task.sides.base.beyond_reach()):
        lost = {test: _message(old, test) for test in run.unguarded if _failed_since(task, old, test)}
        unguarded = {test: why for test, why in run.unguarded.items() if test not in lost}
        run, regressions = (
            replace(run, unguarded=unguarded, broken={**run.broken, **lost}),
            regressions | lost,
        )

    # A superseded test whose file has been mended to load again is held to what it now says.
    revived = {
        t: o.message for t, o in old.now.outcomes.items() if t in regressions and t not in run.outcomes
    }
    regressions = {test: why for test, why in (regressions | old.spoilt).items() if not task.is_excused(test)}
    regressions |= {test: why for test, why in revived.items() if not task.appeals.upheld(test)}
    report_regressions(old, regressions, "at the lock", tally)
    failed = list(regressions)
    for tests in old.groups([test for test in old.changed if not task.is_excused(test)]):
        change = old.describe_change(tests)
        if all(task.appeals.proposed & {test, function_of(test), *old.changed_with(test)} for test in tests):
            tally.warnings.append(replace(change, detail=f"{change.detail} The user has not confirmed this."))
        else:
            tally.findings.append(replace(change, kind="regression", subjects=tuple(tests)))
            failed += tests
    report_coverage(replace(old, run=run), failed, tally)
    _note_other_changes(task, old, tally)


def _failed_since(task: LockedTask, old: OldTests, test: str) -> bool:
    outcome = old.run.outcomes.get(test)
    if "::" not in test:
        return test in task.lock.project_files or task.passed_before(test)
    return task.passed_before(test) and (outcome is None or outcome.status in FAILURES)


def _message(old: OldTests, test: str) -> str:
    return old.run.outcomes[test].message if test in old.run.outcomes else old.run.unguarded[test]


def _note_other_changes(task: LockedTask, old: OldTests, tally: Tally) -> None:
    shown = {*task.lock.files, *(path for test in old.changed for path in old.changed_with(test))}
    others = [path for path in task.changed_test_side if path not in shown]
    if lost := [path for path in others if path in task.lost]:
        tally.warn("project_tests_changed", f"{some(lost)} changed, and no old version is at hand to run.")
    if edited := [p for p in others if p not in task.lost and what_happened(task, p) != "is new"]:
        tally.warn(
            "project_tests_changed", f"{some(edited)} changed. The tests ran as they were at the lock."
        )
    judged = {*old.regressions, *old.spoilt, *old.run.unguarded, *task.lock.tests}
    failing = [t for t, o in old.now.outcomes.items() if o.status in FAILURES and t not in judged]
    for test in (test for test in failing if old.now.outcomes[test].exception == NOT_BUILT):
        detail = (
            f"{test} does not build, and the project's command stops there: {old.now.outcomes[test].message}"
        )
        tally.fail("tests_not_passing", brief(detail), tests=[test], file=file_of(test))
    if failing:
        detail = f"{some(failing)}: written or changed since the lock, and failing."
        tally.warn("new_tests_failing", detail, tests=failing, file=file_of(failing[0]))


def _awaits_the_user(finding: Finding, appeals: Appeals) -> bool:
    return bool(finding.subjects) and all(appeals.outcome(name) == "question" for name in finding.subjects)


def _next_step(state: TaskState, findings: list[Finding], *, asks: bool, waiting: bool) -> str:
    kinds = {finding.kind for finding in findings}
    if not findings and state.status != "open":
        return "nothing: the task has ended."
    if not findings:
        return "put the questions to the user, then `testgen finish`." if asks else "`testgen finish`."
    if waiting:
        return "put the questions to the user, and wait for their decision."
    if kinds & {"suite_changed", "config_changed"}:
        return (
            f"undo those changes (`testgen lock --restore` puts locked files back), then {state.judge}. "
            'If the task needs one: `testgen appeal FILE --reason "..."`.'
        )
    if kinds == {BEHAVIOUR_CHANGED}:
        return (
            f"put the old behaviour back, then {state.judge}. If the difference is wanted, or no caller can meet it: "
            f'`testgen appeal {findings[0].subjects[0]} --reason "..."`, and the user decides.'
        )
    return (
        f'fix the code, then {state.judge}. If a test is wrong or out of date: `testgen appeal TEST --reason "..."`. '
        'To give up: `testgen finish --abandon --reason "..."`.'
    )
