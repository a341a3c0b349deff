"""Run a session's pending tasks in the order of their dependencies."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from testgen.agents import Workspace
from testgen.guard.records import Finding, Result, Verdict
from testgen.guard.reports.junit_ctrf import ctrf_json, junit_xml
from testgen.support.errors import InputError
from testgen.support.events import Listener, Notice, Stage
from testgen.support.files import try_to_lock
from testgen.workflow.executing import assignments, turns
from testgen.workflow.executing.checkpoints import Checkpoints
from testgen.workflow.executing.fix_loop import Triage
from testgen.workflow.executing.job import ExecuteOptions, Iteration, Job, TaskOutcome
from testgen.workflow.executing.missing_tests import targets_of
from testgen.workflow.executing.steps import run_steps
from testgen.workflow.executing.test_fix import run_test_fix
from testgen.workflow.executing.turns import Turn, take_turn
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import Session
from testgen.workflow.sessions.statuses import catch_up, record_status, report_file, summary_file
from testgen.workflow.sessions.tasks import SessionTask, TaskList, dependency_problems, read_tasks, waits_for
from testgen.workflow.testing import Tester
from testgen.workflow.text import one_line, render, some
from testgen.workspace import Project
from testgen.workspace.listing import list_files

_ONLY_EDIT = ("builtin", "nop")
"""These agents cannot have done the task in any other way than by changing a file."""


@dataclass(frozen=True)
class TaskRun:
    task: SessionTask
    outcome: TaskOutcome
    account: str
    """The path of its summary or its report."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Execution:
    session: Session
    runs: tuple[TaskRun, ...]
    problems: tuple[str, ...]
    """Why other tasks were not run."""

    @property
    def finished(self) -> bool:
        return not self.problems and all(run.outcome.status == "completed" for run in self.runs)


def execute(
    name: str | None, tester: Tester, open_options: Callable[[], ExecuteOptions], listener: Listener
) -> Execution:
    """`open_options` is called only if there is work, since opening a model may download it."""
    with _alone_in(tester.root) as checkpoints, ExitStack() as stack:
        for note in turns.recover(checkpoints):  # first, because the agent may have written in .workflow/
            listener(Notice(note))
        session = Sessions(tester.root).choose(name)
        catch_up(session)
        options, runs = None, list[TaskRun]()
        while task := _next_task(session, {run.task.key for run in runs}):
            if options is None:
                options = open_options()
                stack.enter_context(closing(options.agent))
            runs.append(_run(session, task, tester, options, checkpoints, listener))
        return _conclusion(session, runs)


def _next_task(session: Session, tried: set[str]) -> SessionTask | None:
    """One that is pending, was cut short, or was blocked by an earlier run of ours."""
    tasks = read_tasks(session)
    for task in tasks.leaves:
        is_ours = task.status == "blocked" and not task.summary and session.copies(report_file(task))
        is_open = not task.done and (task.status in ("pending", "active") or is_ours)
        if is_open and task.key not in tried and not waits_for(task, tasks):
            return task
    return None


def _run(
    session: Session,
    task: SessionTask,
    tester: Tester,
    options: ExecuteOptions,
    checkpoints: Checkpoints,
    listener: Listener,
) -> TaskRun:
    listener(Stage(f"{task.id}: {task.title}"))
    record_status(session, task, "active")
    try:
        job, outcome = _work(session, task, tester, options, checkpoints, listener)
    except BaseException:
        record_status(session, task, "pending")
        raise
    _write_test_reports(job, outcome)
    record_status(session, task, outcome.status, render("account", job=job, outcome=outcome))
    account = summary_file(task) if outcome.status == "completed" else report_file(task)
    return TaskRun(task, outcome, session.shown(account), tuple(job.notes))


def _work(
    session: Session,
    task: SessionTask,
    tester: Tester,
    options: ExecuteOptions,
    checkpoints: Checkpoints,
    listener: Listener,
) -> tuple[Job, TaskOutcome]:
    files = list_files(session.root)
    targets, outside = targets_of(task, session.root, files)
    # What the user grants is for the tests, and not for commands that a task file brings.
    ungranted = Project(tester.root, tester.project.python, exclude=tester.project.exclude)
    steps = run_steps(task.steps, ungranted, tester.settings.sandbox)
    notes = [f"Ignored paths that lead out of the project: {some(outside)}."] if outside else []
    notes += [*steps.notes, *(f"Left to the agent: {step}" for step in steps.for_agent)]
    job = Job(session, task, targets, steps, options, checkpoints, listener, notes)
    if steps.stopped:
        return job, TaskOutcome(reason=steps.stopped)
    tester = tester.for_files([target.file for target in targets])
    try:
        return job, (run_test_fix if task.is_test_fix else _build)(job, tester)
    except BaseException:
        for note in notes:  # no report will say what was undone, or where it is kept
            listener(Notice(note))
        raise


def _conclusion(session: Session, runs: list[TaskRun]) -> Execution:
    tasks = read_tasks(session)
    faults = [*tasks.problems, *dependency_problems(tasks)]
    if not runs and (faults or not tasks.tasks):
        remedy = "Correct the task files." if faults else "Make one with `testgen workflow task-generate`."
        raise InputError(f"{session.id}: {' '.join(faults) or 'it has no task.'} {remedy}")
    tried = {run.task.key for run in runs}
    left = [
        _why_left(task, tasks)
        for task in tasks.leaves
        if not tasks.is_settled(task) and task.key not in tried
    ]
    return Execution(session, tuple(runs), (*faults, *left))


def _why_left(task: SessionTask, tasks: TaskList) -> str:
    if waiting := waits_for(task, tasks):
        return f"{task.id} waits for {some(waiting)}."
    return f"{task.id} is {task.written_status}. Set its status to pending to have it run."


@contextmanager
def _alone_in(root: Path) -> Iterator[Checkpoints]:
    """Two runs in one working tree would undo each other's changes."""
    checkpoints = Checkpoints(root)
    if not (held := try_to_lock(checkpoints.folder / "lock")):
        raise InputError(f"{root}: another `testgen workflow execute` is at work here. Wait for it.")
    with held:
        try:
            yield checkpoints
        finally:
            if not turns.is_open(checkpoints):
                checkpoints.forget()


def _build(job: Job, tester: Tester) -> TaskOutcome:
    """Any task but a test-fix one: the agent does the work, and it stays if it breaks no test."""
    job.listener(Stage("Running the tests"))
    triage, outcome = Triage(tester, lambda results: results), TaskOutcome()
    before = tester.run()
    named = " ".join([*job.task.requirements, *job.task.approach, *job.task.targets, *job.task.focus_paths])
    for number in range(1, job.options.max_iterations + 1):
        job.listener(Stage(f"Working as {job.task.agent or 'the agent'}"))
        assignment = assignments.to_build(job, outcome.iterations)
        with take_turn(
            job.checkpoints, job.options.agent, assignment, Workspace(tester.root), job.notes, named
        ) as turn:
            if discarded := [path for path in turn.changed if path in turn.reverted and path not in named]:
                turn.put_back(discarded)
                job.notes.append(f"Put back uncommitted changes that the agent discarded: {some(discarded)}.")
            if failure := _failure(job, turn):
                turn.undo()
                return TaskOutcome(reason=failure, iterations=outcome.iterations)
            can_tell = turn.changed and not before.unavailable
            after = triage.run_all(known=before.having("failed")) if can_tell else before
            after = tester.watch(turn.undone, after, job.notes)
            harm = triage.harm(before, after, tests_may_go=True) if can_tell else ""
            if not harm:
                said = turn.attempt.summary
                return TaskOutcome(
                    "completed", "", after, iterations=outcome.iterations, changed=turn.changed, said=said
                )
            outcome.iterations.append(Iteration(number, tuple(turn.changed), "undone", harm))
            turn.undo()
    outcome.reason = f"Every try was undone. {outcome.iterations[-1].why}"
    return outcome


def _failure(job: Job, turn: Turn) -> str:
    attempt = turn.attempt
    if attempt.timed_out:
        return f"The agent did not finish in {job.options.agent_seconds:g} s (--agent-timeout)."
    if attempt.exit_code:
        return f"The agent exited with {attempt.exit_code}. {one_line(attempt.output[-400:])}".strip()
    return "The agent changed no file." if not turn.changed and job.options.agent.name in _ONLY_EDIT else ""


def _write_test_reports(job: Job, outcome: TaskOutcome) -> None:
    """A task's last run as JUnit XML and CTRF, for CI."""
    tests = outcome.results.tests if outcome.results else {}
    verdict = Verdict(
        task=job.task.id,
        findings=(Finding("blocked", outcome.reason, tuple(tests)),) if outcome.reason else (),
        warnings=tuple(Finding("flaky", test) for test in outcome.flaky),
        results=tuple(
            Result(test, "project", result.status, result.message) for test, result in tests.items()
        ),
        questions=(),
        started=job.started,
        ended=time.time(),
    )
    job.session.write(f".process/{job.task.id}-junit.xml", junit_xml(verdict))
    job.session.write(f".process/{job.task.id}-ctrf.json", ctrf_json(verdict))
