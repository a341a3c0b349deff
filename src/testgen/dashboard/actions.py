"""The controls. Each takes a posted form, and returns what happened in a sentence."""

from collections.abc import Callable, Sequence
from pathlib import Path

from testgen.dashboard.fields import Fields
from testgen.experiments import evolution
from testgen.experiments.evolution.pool import scope_of
from testgen.models.names import split_name
from testgen.store import GLOBAL, Change
from testgen.support.config import load_settings
from testgen.support.errors import InputError


def start(form: Fields) -> str:
    runs = form.number("max_runs") if "max_runs" in form.values else evolution.Plan.max_runs
    if not runs:
        raise InputError("The number of runs cannot be used. Give a whole number above zero.")
    model, scope = _target(form)
    settings = load_settings(Path.cwd(), model=model)
    evolution.start_daemon(evolution.Plan(settings=settings, task_type=_one_type(scope), max_runs=runs))
    return f"Evolution started with {model}."


def stop(form: Fields) -> str:
    return "Evolution stopped." if evolution.stop_daemon() else "No daemon was running."


def override(form: Fields) -> str:
    model, scope = _target(form)
    values = {
        name: value.strip() for name, value in form.values.items() if name not in ("model", "task_type")
    }
    return _told(
        "Set", evolution.make_changes(lambda store: [evolution.override(store, model, values, scope)])
    )


def rollback(form: Fields) -> str:
    model, scope = _target(form)
    return _told(
        "Rolled back", evolution.make_changes(lambda store: [evolution.rollback(store, model, scope)])
    )


def reset(form: Fields) -> str:
    model, scope = _target(form)
    return _told(
        "Reset", evolution.make_changes(lambda store: evolution.reset(store, model, _one_type(scope)))
    )


CONTROLS: dict[str, Callable[[Fields], str]] = {
    control.__name__: control for control in (start, stop, override, rollback, reset)
}


def _target(form: Fields) -> tuple[str, str]:
    model = form.text("model") or evolution.Plan(settings=load_settings(Path.cwd())).model
    split_name(model)
    return model, scope_of(form.text("task_type"))


def _one_type(scope: str) -> str | None:
    return None if scope == GLOBAL else scope


def _told(verb: str, changes: Sequence[Change]) -> str:
    what = "; ".join(evolution.describe(change.changes) or "the same values" for change in changes)
    return f"{verb}: {what}." if changes else "Nothing changed."
