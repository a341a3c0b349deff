"""A configuration as a flat set of named values: read them, change them, and compare two sets."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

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
