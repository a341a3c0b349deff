"""The configuration in force, its history, and any two side by side with the reasons for their differences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from types import SimpleNamespace

from testgen.dashboard.fields import Query, shown_model
from testgen.experiments.evolution.configs import (
    OF_VETTING,
    PROMPTS,
    describe,
    diff,
    next_to_undo,
    resolve,
    shown,
    values_of,
)
from testgen.store import GLOBAL, VETTING, ConfigChange, Contest, Store, default_config
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks.kinds import TASK_TYPES

Step = tuple[int, ConfigChange | Contest]
"""A configuration's id, and the change or the contest that proposed it."""
_WIDE = (*PROMPTS, "category_order")
_LISTED, _CHANGES, _CONTESTS = 200, 30, 500


@dataclass(frozen=True)
class Span:
    text: str
    changed: bool


def compare(
    old: GeneratorConfig, new: GeneratorConfig, ids: tuple[int | None, int | None], steps: Sequence[Step]
) -> SimpleNamespace:
    rows, same = [], values_of(new)
    for each in diff(old, new):
        del same[each.setting]
        texts = shown(each.old), shown(each.new)
        spans = word_diff(*texts) if each.setting in PROMPTS else [[Span(text, True)] for text in texts]
        before, after = (
            {"spans": marked, "reasoning": _reasoning(steps, id, each.setting, value)}
            for marked, id, value in zip(spans, ids, (each.old, each.new), strict=True)
        )
        rows.append({"setting": each.setting, "old": before, "new": after})
    return SimpleNamespace(different=rows, same=same)


def word_diff(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Each text in full, marked where the other has other words."""
    before, after = (re.findall(r"\w+\s*|\W\s*", text) for text in (old, new))
    edits = SequenceMatcher(None, [*map(str.strip, before)], [*map(str.strip, after)]).get_opcodes()
    return (
        [
            Span("".join(before[start:end]), kind != "equal")
            for kind, start, end, _, _ in edits
            if end > start
        ],
        [Span("".join(after[start:end]), kind != "equal") for kind, _, _, start, end in edits if end > start],
    )


def _reasoning(steps: Sequence[Step], config_id: int | None, setting: str, value: object) -> str:
    """That of the latest step to choose this value, in this configuration or an earlier one."""
    chose = {
        target: step.reasoning
        for target, step in steps
        if target <= (config_id or 0) and setting in step.changes and step.changes[setting]["to"] == value
    }
    return chose[max(chose)] if chose else ""


def configs_page(store: Store, query: Query) -> SimpleNamespace:
    (model, models), scope = shown_model(store, query), query.choice("type", TASK_TYPES) or GLOBAL
    names = (query.text("a") or "default", query.text("b") or "best")
    old, new = (resolve(store, model, name, scope) for name in names)
    history, in_force = store.configs.history(model), store.configs.in_force(model, scope)
    steps, defaults = _steps(store, model, history), values_of(default_config(model))
    return SimpleNamespace(
        model=model,
        models=models,
        scope=scope,
        in_force_id=store.configs.id_of(in_force),
        settings=[
            {"name": name, "value": value, "default": defaults[name], "is_wide": name in _WIDE}
            for name, value in values_of(in_force).items()
            if name != "primary_model" and (model != VETTING or name in OF_VETTING)
        ],
        history=history[::-1][:_CHANGES],
        undoable=next_to_undo(store, model, scope),
        names=names,
        choices=_choices(steps, names),
        comparison=compare(old, new, (store.configs.id_of(old), store.configs.id_of(new)), steps),
    )


def _steps(store: Store, model: str, history: list[ConfigChange]) -> list[Step]:
    """A reset or a rollback only returns to values that were chosen earlier, so it explains none."""
    steps: list[Step] = [(each.challenger_id, each) for each in store.contests.find(model, limit=_CONTESTS)]
    steps += [(c.to_config_id, c) for c in history if c.to_config_id and c.kind in ("adopted", "set")]
    return sorted(steps, key=lambda step: step[0])


def _choices(steps: list[Step], names: tuple[str, str]) -> dict[str, str]:
    labels = {"best": "In force", "default": "Default"}
    labels |= {str(target): f"{target}: {describe(step.changes)}" for target, step in steps[::-1][:_LISTED]}
    return labels | {name: f"Configuration {name}" for name in names if name not in labels}
