"""The controls. Each takes a posted form, and returns what happened in a sentence."""

from collections.abc import Callable, Sequence
from pathlib import Path

from testgen.dashboard.fields import Query
from testgen.experiments.evolution import configs
from testgen.experiments.evolution.configs import describe
from testgen.experiments.evolution.daemon import start_daemon, stop_daemon
from testgen.experiments.evolution.measuring.tasks import scope_of
from testgen.experiments.evolution.plan import SearchPlan
from testgen.generation.job import answer_task, load_origin
from testgen.models.names import split_name
from testgen.store import GLOBAL, ConfigChange, Store, StoredRun
from testgen.support.config import load_settings
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState, active_task
from testgen.vetting.saved import load_inputs


def start(form: Query) -> str:
    runs = form.number("max_runs") if "max_runs" in form.values else SearchPlan.max_runs
    if not runs:
        raise InputError("The number of runs cannot be used. Give a whole number above zero.")
    model, scope = _target(form)
    settings = load_settings(Path.cwd(), model=model)
    start_daemon(SearchPlan(settings=settings, task_type=_one_type(scope), max_runs=runs))
    return f"Evolution started with {model}."


def stop(form: Query) -> str:
    return "Evolution stopped." if stop_daemon() else "No daemon was running."


def override(form: Query) -> str:
    model, scope = _target(form)
    values = {
        name: value.strip() for name, value in form.values.items() if name not in ("model", "task_type")
    }
    return _told("Set", configs.make_changes(lambda store: [configs.override(store, model, values, scope)]))


def rollback(form: Query) -> str:
    model, scope = _target(form)
    return _told("Rolled back", configs.make_changes(lambda store: configs.rollback(store, model, scope)))


def reset(form: Query) -> str:
    model, scope = _target(form)
    return _told("Reset", configs.make_changes(lambda store: configs.reset(store, model, _one_type(scope))))


CONTROLS: dict[str, Callable[[Query], str]] = {
    control.__name__: control for control in (start, stop, override, rollback, reset)
}


def _target(form: Query) -> tuple[str, str]:
    model = form.text("model") or SearchPlan(settings=load_settings(Path.cwd())).model
    split_name(model)
    return model, scope_of(form.text("task_type"))


def _one_type(scope: str) -> str | None:
    return None if scope == GLOBAL else scope


def _told(verb: str, changes: Sequence[ConfigChange]) -> str:
    what = "; ".join(describe(change.changes) or "the same values" for change in changes)
    return f"{verb}: {what}." if changes else "Nothing changed."


def answer(store: Store, form: Query) -> str:
    run = store.runs.get(form.text("run_id") or "")
    question, value = form.text("question"), form.text("value")
    if run is None:
        raise InputError("There is no such run. Reload the page.")
    if question is None or value is None:
        raise InputError("The answer is empty. Choose one, or write your own.")
    state = _task_of(run)
    report = answer_task(state, load_settings(state.task.workspace), {question: value})
    return f"Answered. {report.suite} is written again. Blocking tests: {report.blocking}."


def why_unanswerable(run: StoredRun) -> str | None:
    try:
        _task_of(run)
    except (InputError, OSError) as error:
        return str(error)
    return None


def _task_of(run: StoredRun) -> TaskState:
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
