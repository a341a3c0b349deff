"""Answer a question from a task's page or a run's, as `testgen answer` does in the task's folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import testgen
from testgen.dashboard.fields import Query
from testgen.dashboard.rendering import short_path
from testgen.dashboard.tasks import UNREADABLE, Project, Work, all_work, find_work
from testgen.generation.job import load_origin
from testgen.history import ACTIVATING, entry_of
from testgen.store import Store, StoredRun
from testgen.support.errors import InputError
from testgen.support.text import count
from testgen.vetting.questions.answers import WITHDRAW
from testgen.vetting.saved import load_inputs


def answer(store: Store, form: Query) -> str:
    work = _task(form) if "task" in form.values else _task_of_run(store, form)
    question, value = form.text("question"), form.text("value")
    if question is None or value is None:
        raise InputError("The answer is empty. Choose one, or write your own.")
    with _activated(work.entry.activated):
        report = testgen.answer({question: value}, workspace=work.project.root)
    wrote = f"Wrote {report.suite} in {short_path(work.entry.workspace)}"
    return f"{'Withdrawn' if value == WITHDRAW else 'Answered'}. {wrote}: {count(report.blocking, 'blocking test')}."


def work_of(run: StoredRun) -> Work | None:
    """The task that a run of `generate` was made for."""
    if run.workspace is None:
        return None
    for work in all_work():
        if (work.entry.workspace, work.entry.name) == (run.workspace, run.task_folder) and not work.is_check:
            return work
    project = Project(run.workspace)
    return next(
        (
            Work(entry_of(s, with_branch=False), project)
            for s in project.tasks
            if s.folder.name == run.task_folder
        ),
        None,
    )


def why_unanswerable(run: StoredRun, work: Work | None) -> str | None:
    """A run is history and its workspace has moved on, so an answer must be sure to land on the same suite."""
    if run.workspace is None:
        return "This run had a temporary workspace, so there is no suite for an answer to change."
    if not Path(run.workspace).is_dir():
        return f"{short_path(run.workspace)} is gone. If it was moved, run `testgen answer` in its new place."
    if work is None:
        return "This task is no longer in progress in its workspace. Run `testgen generate` again."
    try:
        return work.why_unanswerable or _why_replaced(run, work)
    except UNREADABLE as error:
        return str(error)


def _why_replaced(run: StoredRun, work: Work) -> str | None:
    origin = load_origin(work.state)
    if origin is None:
        return "This task's records are gone from TESTGEN_HOME. Run `testgen generate` again."
    if origin.run_id != run.run_id:
        return "A later run has replaced this suite. Answer on the task's page."
    if load_inputs(work.state).policy.trust_quotes:
        return "`testgen vet` has replaced this suite. Answer on the task's page."
    return None


def _task(form: Query) -> Work:
    work = find_work(form.text("task"))
    if work is None or work.is_check:
        raise InputError("There is no such task. Reload the page.")
    if refusal := work.why_unanswerable:
        raise InputError(refusal)
    return work


def _task_of_run(store: Store, form: Query) -> Work:
    run = store.runs.get(form.text("run_id") or "")
    if run is None:
        raise InputError("There is no such run. Reload the page.")
    work = work_of(run)
    if (refusal := why_unanswerable(run, work)) or work is None:
        raise InputError(refusal)
    return work


@contextmanager
def _activated(variables: Mapping[str, str]) -> Iterator[None]:
    """The dashboard may have been started in another project's environment, where this one's tests cannot run."""
    own = {name: os.environ.pop(name) for name in ACTIVATING if name in os.environ}
    os.environ.update({name: variables[name] for name in ACTIVATING if name in variables})
    try:
        yield
    finally:
        for name in ACTIVATING:
            os.environ.pop(name, None)
        os.environ.update(own)
