"""The configuration in force, its history, and any two side by side."""

from dataclasses import dataclass

from testgen.dashboard.comparison import Comparison, Step, compare
from testgen.dashboard.fields import Fields
from testgen.dashboard.pages.models import known_models
from testgen.experiments.evolution import describe, resolve, values_of
from testgen.experiments.evolution.controls import last_change
from testgen.experiments.evolution.knobs import PROMPTS
from testgen.store import GLOBAL, Change, Store, default_config
from testgen.support.errors import InputError
from testgen.tasks import TASK_TYPES

_LISTED, _CHANGES, _CONTESTS = 200, 30, 500


@dataclass(frozen=True)
class Setting:
    name: str
    value: object
    default: object
    is_wide: bool


@dataclass(frozen=True)
class ConfigsPage:
    model: str
    models: list[str]
    scope: str
    in_force_id: int | None
    settings: list[Setting]
    history: list[Change]
    """The latest, newest first."""
    undoable: Change | None
    names: tuple[str, str]
    """The two that are compared."""
    choices: dict[str, str]
    """A label for each name that may be compared."""
    comparison: Comparison


def configs_page(store: Store, query: Fields) -> ConfigsPage:
    models = known_models(store)
    model, scope = query.choice("model", models) or models[0], query.choice("type", TASK_TYPES) or GLOBAL
    names = (query.text("a") or "default", query.text("b") or "best")
    old, new = (resolve(store, model, name, scope) for name in names)
    history, in_force = store.configs.history(model), store.configs.in_force(model, scope)
    steps, defaults = _steps(store, model, history), values_of(default_config(model))
    return ConfigsPage(
        model=model,
        models=models,
        scope=scope,
        in_force_id=store.configs.id_of(in_force),
        settings=[
            Setting(name, value, defaults[name], name in (*PROMPTS, "category_order"))
            for name, value in values_of(in_force).items()
            if name != "primary_model"
        ],
        history=history[::-1][:_CHANGES],
        undoable=_undoable(store, model, scope),
        names=names,
        choices=_choices(steps, names),
        comparison=compare(old, new, (store.configs.id_of(old), store.configs.id_of(new)), steps),
    )


def _undoable(store: Store, model: str, scope: str) -> Change | None:
    try:
        return last_change(store, model, scope)
    except InputError:
        return None


def _steps(store: Store, model: str, history: list[Change]) -> list[Step]:
    """A reset or a rollback only returns to values that were chosen earlier, so it explains none."""
    steps: list[Step] = [(each.challenger_id, each) for each in store.contests.find(model, limit=_CONTESTS)]
    steps += [(c.to_config_id, c) for c in history if c.to_config_id and c.kind in ("adopted", "set")]
    return sorted(steps, key=lambda step: step[0])


def _choices(steps: list[Step], names: tuple[str, str]) -> dict[str, str]:
    labels = {"best": "In force", "default": "Default"}
    labels |= {str(target): f"{target}: {describe(step.changes)}" for target, step in steps[::-1][:_LISTED]}
    return labels | {name: f"Configuration {name}" for name in names if name not in labels}
