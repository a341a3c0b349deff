"""Answer a run's question, in the workspace that the run was made for."""

from pathlib import Path

from testgen.dashboard.fields import Fields
from testgen.generation.job import answer_task
from testgen.generation.saving import load_origin
from testgen.store import Run, Store
from testgen.support.config import load_settings
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, active_task
from testgen.vetting.saved import load_inputs


def answer(store: Store, form: Fields) -> str:
    run, question, value = (
        store.runs.get(form.text("run_id") or ""),
        form.text("question"),
        form.text("value"),
    )
    if run is None:
        raise InputError("There is no such run. Reload the page.")
    if question is None or value is None:
        raise InputError("The answer is empty. Choose one, or write your own.")
    state = _task_of(run)
    report = answer_task(state, load_settings(state.task.workspace), {question: value})
    return f"Answered. {report.suite} is written again. Blocking tests: {report.blocking}."


def why_unanswerable(run: Run) -> str | None:
    try:
        _task_of(run)
    except (InputError, OSError) as error:
        return str(error)
    return None


def _task_of(run: Run) -> TaskState:
    """A run is history and its workspace has moved on, so an answer must be sure to land on the same suite."""
    if run.workspace is None:
        raise InputError("This run had a temporary workspace, so there is no suite for an answer to change.")
    if not Path(run.workspace).is_dir():
        raise InputError(f"{run.workspace} is gone. If it was moved, run `testgen answer` in its new place.")
    state = active_task(Path(run.workspace))
    if state is None or state.folder.name != run.task_folder:
        raise InputError("This task is no longer in progress in its workspace. Run `testgen generate` again.")
    origin = load_origin(state)
    if origin is None:
        raise InputError("This task's records are gone from TESTGEN_HOME. Run `testgen generate` again.")
    if origin.run_id != run.run_id:
        raise InputError("A later run has replaced this suite. Answer on that run's page.")
    if load_inputs(state).policy.trust_quotes:
        raise InputError("`testgen vet` has replaced this suite. Run `testgen answer` in its workspace.")
    if state.lock_file.exists():
        raise InputError("The suite is locked. Contest a test with `testgen appeal`.")
    return state
