"""The controls. Each takes a posted form, and returns what happened in a sentence."""

from collections.abc import Callable, Sequence
from pathlib import Path

from starlette.exceptions import HTTPException

from testgen.dashboard.fields import Query
from testgen.dashboard.starting import builtin_types, download_warning
from testgen.experiments.evolution import configs
from testgen.experiments.evolution.configs import describe
from testgen.experiments.evolution.daemon import start_daemon, stop_daemon
from testgen.experiments.evolution.measuring.tasks import scope_of
from testgen.experiments.evolution.plan import SearchPlan
from testgen.models.names import split_name
from testgen.store import GLOBAL, VETTING, ConfigChange
from testgen.support.config import load_settings
from testgen.support.errors import InputError


def start(form: Query) -> str:
    runs = form.number("max_runs") if "max_runs" in form.values else SearchPlan.max_runs
    if not runs:
        raise InputError("The number of runs cannot be used. Give a whole number above zero.")
    model, scope = _target(form)
    if model == VETTING:
        raise InputError(
            f"{model} is tuned on recordings. Run `testgen evolve --recorded FOLDER`, or name a model."
        )
    if scope not in (GLOBAL, *builtin_types()):
        raise InputError(f"No built-in task has the type {scope}. Choose from {', '.join(builtin_types())}.")
    if form.text("ask_first") and (warning := download_warning(model)):
        raise HTTPException(409, f"{warning} Go on?")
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
    only = form.number("change")
    if form.text("change") and only is None:
        raise InputError("The change to roll back is not a number. Give the one that the history shows.")
    return _told(
        "Rolled back", configs.make_changes(lambda store: configs.rollback(store, model, scope, only))
    )


def reset(form: Query) -> str:
    model, scope = _target(form)
    return _told("Reset", configs.make_changes(lambda store: configs.reset(store, model, _one_type(scope))))


CONTROLS: dict[str, Callable[[Query], str]] = {
    control.__name__: control for control in (start, stop, override, rollback, reset)
}


def _target(form: Query) -> tuple[str, str]:
    model = form.text("model") or SearchPlan(settings=load_settings(Path.cwd())).model
    if model != VETTING:
        split_name(model)
    return model, scope_of(form.text("task_type"))


def _one_type(scope: str) -> str | None:
    return None if scope == GLOBAL else scope


def _told(verb: str, changes: Sequence[ConfigChange]) -> str:
    what = "; ".join(
        (describe(change.changes) or "the same values")
        + f" on {change.task_type} tasks" * (change.task_type != GLOBAL)
        for change in changes
    )
    return f"{verb}: {what}." if changes else "Nothing changed."
