"""The verdict: TestGen's own run of the locked suite. Never the agent's word."""

import time
from typing import Literal

from testgen.guard.appeals import Appeals, load_appeals
from testgen.guard.changes import check_changes
from testgen.guard.held_back import check_held_back
from testgen.guard.history import check_records, note_appeals, note_history, note_machine
from testgen.guard.lockfile import load_lock
from testgen.guard.records import Finding, Tally, Verdict
from testgen.guard.refereed import WORKSPACE, open_runner, run_suite
from testgen.guard.regressions import Regressions
from testgen.guard.reports import save_verdict
from testgen.guard.shadows import check_shadows
from testgen.guard.suite_check import check_conduct, check_suite
from testgen.guard.upstream import Upstream
from testgen.guard.vault import load_vault
from testgen.support.config import Settings
from testgen.support.events import Listener, Stage, ignore
from testgen.tasks.state import TaskState
from testgen.vetting.review import load_rounds
from testgen.workspace import Change

_PATIENCE = 3
"""A test gets this many times the limit that it had at the lock, so that a slower machine fails none."""


def give_verdict(state: TaskState, settings: Settings, listener: Listener = ignore) -> Verdict:
    """Judge the workspace against the task's lock, and keep the verdict in the task's folder."""
    started, workspace, tally = time.time(), state.task.workspace, Tally()
    (lock, intact), vault = load_lock(state), load_vault(state)
    appeals = load_appeals(state, lock)
    upstream = Upstream(workspace, state.lock_file.relative_to(workspace).as_posix(), locked_here=bool(vault))
    timeout = _PATIENCE * settings.test_timeout

    check_records(state, lock, intact, appeals, tally)
    from_upstream = check_changes(lock, workspace, upstream, tally)
    with open_runner(workspace, settings, listener) as runner:
        check_shadows(lock, runner.project, tally)

        listener(Stage("Running the suite"))
        present = WORKSPACE if (workspace / lock.suite).is_file() else Change("empty", {lock.suite: b""})
        trusted = [*lock.files, *from_upstream]
        run = run_suite(runner, lock.suite, lock.solution, trusted, present, timeout)
        check_conduct(lock, workspace, run, tally)
        check_suite(lock, run, appeals, tally)

        listener(Stage("Running the project's tests"))
        Regressions(state, lock, upstream, locked_here=bool(vault)).check(runner, appeals, timeout, tally)

        listener(Stage("Running the held-back cases"))
        held_back = check_held_back(state, lock, vault, runner, appeals, tally)

    note_history(state, lock, tally)
    note_machine(state, vault, str(runner.project.python), tally)
    note_appeals(appeals, vault, tally)
    findings = [finding for finding in tally.findings if not _is_set_aside(finding, appeals)]
    waiting = bool(findings) and all(_awaits_the_user(finding, appeals) for finding in findings)
    verdict = Verdict(
        task=state.folder.name,
        findings=tuple(findings),
        warnings=tuple(tally.warnings),
        results=tuple(tally.results),
        questions=tuple(tally.questions),
        held_back=held_back,
        review=review_status(state),
        next=_next_step(state, findings, asks=bool(tally.questions), waiting=waiting),
        waiting_for_user=waiting,
        started=started,
        ended=time.time(),
    )
    save_verdict(state, verdict)
    return verdict


def review_status(state: TaskState) -> Literal["approved", "not approved", "missing"]:
    rounds = load_rounds(state)
    return "missing" if not rounds else "approved" if rounds[-1].thorough_enough else "not approved"


def _is_set_aside(finding: Finding, appeals: Appeals) -> bool:
    return bool(finding.subjects) and all(map(appeals.upheld, finding.subjects))


def _awaits_the_user(finding: Finding, appeals: Appeals) -> bool:
    return bool(finding.subjects) and all(
        appeals.outcome(subject) == "question" for subject in finding.subjects
    )


def _next_step(state: TaskState, findings: list[Finding], *, asks: bool, waiting: bool) -> str:
    kinds = {finding.kind for finding in findings}
    if not findings and state.status != "open":
        return "nothing: the task has ended."
    if not findings:
        return "put the questions to the user, then `testgen finish`." if asks else "`testgen finish`."
    if waiting:
        return "put the questions to the user, and wait for their decision."
    if kinds & {"suite_changed", "config_changed"}:
        return "undo those changes (`testgen lock --restore` puts locked files back), then `testgen verify`."
    return (
        'fix the code, then `testgen verify`. If a test is wrong: `testgen appeal TEST --reason "..."`. '
        'To give up: `testgen finish --abandon --reason "..."`.'
    )
