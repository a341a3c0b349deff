"""A configuration as a flat set of named values, and changes to the one in force. Each can be rolled back."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from testgen.models.names import split_name
from testgen.store import GLOBAL, VETTING, ConfigChange, Store, default_config, store_path
from testgen.store.records import ChangeKind
from testgen.support.config.generator import CATEGORIES, GeneratorConfig
from testgen.support.errors import InputError

STEPS: dict[str, float] = {
    "precision_weight": 0.1,
    "witnesses": 1,
    "temperature": 0.1,
    "max_tests_per_category": 1,
    "min_tests_per_category": 1,
    "max_rounds_per_category": 1,
    "environment_weight": 0.1,
    "anti_cheat_weight": 0.1,
    "target_comprehensiveness_score": 0.5,
    "min_comprehensiveness_score": 0.5,
    "max_tokens": 256,
}
"""The furthest that one proposal may move each number."""
PROMPTS = (
    "category_prompts.correctness",
    "category_prompts.boundary",
    "reflection_prompt",
    "category_prompts.integration",
    "category_prompts.existence",
    "category_prompts.anti_cheat",
    "anti_cheat_prompt",
)
"""Those that bear on most tasks come first, and are tried first."""
TUNABLE = (*STEPS, *PROMPTS, "category_order")
"""Not the models: a configuration is measured for one model, and only a user may name a provider."""
OF_VETTING = ("precision_weight",)
_GROUPS = {"vetting": ("precision_weight", "witnesses"), "prompts": PROMPTS, "numbers": tuple(STEPS)}


@dataclass(frozen=True)
class Difference:
    setting: str
    old: Any
    new: Any

    def __str__(self) -> str:
        if self.setting in PROMPTS:
            return f"{self.setting} reworded"
        return f"{self.setting} {shown(self.old)} -> {shown(self.new)}"


def values_of(config: GeneratorConfig) -> dict[str, Any]:
    """Every setting, with each category's prompt as `category_prompts.NAME`."""
    values = config.model_dump(mode="json")
    prompts = values.pop("category_prompts")
    return values | {f"category_prompts.{name}": prompts[name] for name in CATEGORIES}


def changed(config: GeneratorConfig, changes: Mapping[str, Any]) -> GeneratorConfig:
    """The configuration with new values, which may be given as text."""
    values = values_of(config) | {known(name, values_of(config)): value for name, value in changes.items()}
    values["category_prompts"] = {name: values.pop(f"category_prompts.{name}") for name in CATEGORIES}
    if isinstance(order := values["category_order"], str):
        values["category_order"] = re.findall(r"\w+", order.lower())
    try:
        return GeneratorConfig(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "These settings do not fit together"
        raise InputError(
            f"{where}: {fault['msg'].removeprefix('Value error, ')}. Give another value."
        ) from None


def diff(old: GeneratorConfig, new: GeneratorConfig) -> list[Difference]:
    before, after = values_of(old), values_of(new)
    return [Difference(name, before[name], after[name]) for name in before if before[name] != after[name]]


def to_changes(differences: Iterable[Difference]) -> dict[str, Any]:
    """Differences as the store keeps them."""
    return {each.setting: {"from": each.old, "to": each.new} for each in differences}


def describe(changes: Mapping[str, Any]) -> str:
    """Stored changes in a line."""
    return ", ".join(str(Difference(name, move["from"], move["to"])) for name, move in changes.items())


def shown(value: object) -> str:
    return ",".join(value) if isinstance(value, list) else str(value)


def tunable(choices: Iterable[str]) -> tuple[str, ...]:
    """The settings that `--tune` names, singly or by group. With none, all."""
    names = [known(name, [*TUNABLE, *_GROUPS]) for choice in choices for name in choice.split(",")]
    return tuple(dict.fromkeys(each for name in names for each in _GROUPS.get(name, (name,)))) or TUNABLE


def spelled(name: str) -> str:
    """`max_tokens`, from `maxTokens` or `MAX-TOKENS`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name.strip()).lower()


def known(name: str, names: Iterable[str]) -> str:
    choices = list(names)
    if spelled(name) in choices:
        return spelled(name)
    close = difflib.get_close_matches(spelled(name), choices, n=1)
    remedy = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(choices)}."
    raise InputError(f"{name!r} is not a setting that can be changed here. {remedy}")


def make_changes(act: Callable[[Store], Iterable[ConfigChange | None]]) -> list[ConfigChange]:
    """Run some of the controls below on the user's store, and return what they changed."""
    if not store_path().exists():  # a refused or empty change should not leave a new database behind
        with Store("copy") as rehearsal:
            if not any(act(rehearsal)):
                return []
    with Store("write") as store:
        return [change for change in act(store) if change]


def override(
    store: Store, model: str, values: Mapping[str, Any], task_type: str = GLOBAL
) -> ConfigChange | None:
    """Set some values. None if they were in force already."""
    with store.transaction():
        config = changed(store.configs.in_force(model, task_type), values)
        return use(store, model, config, task_type)


def use(store: Store, model: str, config: GeneratorConfig, task_type: str = GLOBAL) -> ConfigChange | None:
    """Put a whole configuration in force. None if it was already."""
    if model != VETTING:
        split_name(config.reflection_model)
    elif idle := [
        each.setting for each in diff(default_config(model), config) if each.setting not in OF_VETTING
    ]:
        raise InputError(f"{idle[0]}: `vet` calls no model, so only {OF_VETTING[0]} applies to it. Set that.")
    if config.primary_model != model:
        raise InputError(
            f"Configurations are kept for each model, and this one is for {config.primary_model}, not {model}. "
            "Choose the model with --model or TESTGEN_MODEL."
        )
    with store.transaction():
        if config == store.configs.in_force(model, task_type):
            return None
        return store.configs.apply(move(store, "set", model, task_type, config, "Set by the user."))


def reset(store: Store, model: str, task_type: str | None = None) -> list[ConfigChange]:
    """Remove one task type's override or, with no type, return to the default for every type."""
    with store.transaction():
        moves = []
        for best in reversed(store.configs.bests(model)):
            target = None if best.is_override else default_config(model)
            if task_type in (None, best.task_type) and store.configs.get(best.config_id).config != target:
                moves.append(move(store, "reset", model, best.task_type, target, "Reset by the user."))
        return [*map(store.configs.apply, moves)] if task_type else store.configs.apply_as_one(moves)


def rollback(
    store: Store, model: str, task_type: str = GLOBAL, only: int | None = None
) -> list[ConfigChange]:
    """Undo the latest change that has not been undone. With `only`, refuse if that is another."""
    with store.transaction():
        if not (undone := next_to_undo(store, model, task_type)):
            raise _nothing_to_undo(store, model, task_type)
        if only not in (None, undone[0].id):
            raise InputError(
                f"Change {only} is no longer the latest: change {undone[0].id} is "
                f"({describe(undone[0].changes) or 'the same values'}). Nothing was rolled back. Look at it first."
            )
        made = []
        for last in undone:
            target = store.configs.get(last.from_config_id).config if last.from_config_id else None
            change = move(store, "rollback", model, last.task_type, target, f"Undoes change {last.id}.")
            made.append(store.configs.apply(change))
        return made


def next_to_undo(store: Store, model: str, task_type: str = GLOBAL) -> list[ConfigChange]:
    """One change or, latest first, the parts of a reset of every type that nothing has changed since."""
    latest = [standing[-1] for standing in _standing_changes(store, model).values() if standing]
    own = [c for c in latest if c.task_type == task_type or (task_type == GLOBAL and c.whole_reset)]
    own.sort(key=lambda change: -change.id)
    return [c for c in own if c is own[0] or (c.whole_reset and c.whole_reset == own[0].whole_reset)]


def last_change(store: Store, model: str, task_type: str = GLOBAL) -> ConfigChange:
    if standing := _standing_changes(store, model)[task_type]:
        return standing[-1]
    raise _nothing_to_undo(store, model, task_type)


def _nothing_to_undo(store: Store, model: str, task_type: str) -> InputError:
    scope = model if task_type == GLOBAL else f"{model} on {task_type} tasks"
    overridden = [best.task_type for best in store.configs.bests(model) if best.is_override]
    remedy = (
        f"For an override, add --task-type {' or '.join(overridden)}."
        if overridden and task_type == GLOBAL
        else "See `testgen config --history`."
    )
    return InputError(f"No change to the configuration of {scope} is left to undo. {remedy}")


def resolve(store: Store, model: str, name: str, task_type: str = GLOBAL) -> GeneratorConfig:
    """A configuration by its id, or `default`, `best`, `previous`, or `start`: before the latest adoptions."""
    name = name.strip().lower()
    if name.isdecimal() and len(name) < 19:
        return store.configs.get(int(name)).config
    if name == "default":
        return default_config(model)
    if name in ("best", "current"):
        return store.configs.in_force(model, task_type)
    if name == "previous":
        return _before(store, last_change(store, model, task_type))
    if name == "start":
        config = store.configs.in_force(model, task_type)
        for change in reversed(_standing_changes(store, model)[task_type]):
            if change.kind != "adopted":
                break
            config = _before(store, change)
        return config
    raise InputError(f"{name!r} names no configuration. Give an id, or default, best, previous or start.")


def move(
    store: Store, kind: ChangeKind, model: str, task_type: str, target: GeneratorConfig | None, reasoning: str
) -> ConfigChange:
    """The change, not yet applied, from what is in force to `target`. None removes an override."""
    old = store.configs.in_force(model, task_type)
    had_own = task_type == GLOBAL or store.configs.best(model, task_type)
    return ConfigChange(
        kind=kind,
        model=model,
        task_type=task_type,
        from_config_id=store.configs.save(old) if had_own else None,
        to_config_id=store.configs.save(target) if target else None,
        changes=to_changes(diff(old, target or store.configs.in_force(model))),
        reasoning=reasoning,
    )


def _standing_changes(store: Store, model: str) -> defaultdict[str, list[ConfigChange]]:
    """By task type."""
    standing = defaultdict[str, list[ConfigChange]](list)
    for change in store.configs.history(model):
        if change.kind == "rollback":
            del standing[change.task_type][-1:]
        else:
            standing[change.task_type].append(change)
    return standing


def _before(store: Store, change: ConfigChange) -> GeneratorConfig:
    if change.from_config_id:
        return store.configs.get(change.from_config_id).config
    return store.configs.in_force(change.model)
