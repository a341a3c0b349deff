"""Two configurations side by side, with the reasoning behind each value in which they differ."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from testgen.experiments.evolution import diff, values_of
from testgen.experiments.evolution.knobs import PROMPTS, shown
from testgen.store import Change, Contest
from testgen.support.config.generator import GeneratorConfig

Step = tuple[int, Change | Contest]
"""A configuration's id, and the change or the contest that proposed it."""


@dataclass(frozen=True)
class Span:
    text: str
    changed: bool


@dataclass(frozen=True)
class Side:
    spans: list[Span]
    reasoning: str


@dataclass(frozen=True)
class Row:
    setting: str
    old: Side
    new: Side


@dataclass(frozen=True)
class Comparison:
    different: list[Row]
    same: dict[str, object]


def compare(
    old: GeneratorConfig, new: GeneratorConfig, ids: tuple[int | None, int | None], steps: Sequence[Step]
) -> Comparison:
    rows, same = [], values_of(new)
    for each in diff(old, new):
        del same[each.setting]
        before, after = (word_diff if each.setting in PROMPTS else _whole)(shown(each.old), shown(each.new))
        old_side = Side(before, _reasoning(steps, ids[0], each.setting, each.old))
        new_side = Side(after, _reasoning(steps, ids[1], each.setting, each.new))
        rows.append(Row(each.setting, old_side, new_side))
    return Comparison(rows, same)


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


def _whole(old: str, new: str) -> tuple[list[Span], list[Span]]:
    return [Span(old, True)], [Span(new, True)]


def _reasoning(steps: Sequence[Step], config_id: int | None, setting: str, value: object) -> str:
    """That of the latest step to choose this value, in this configuration or an earlier one."""
    chose = {
        target: step.reasoning
        for target, step in steps
        if target <= (config_id or 0) and setting in step.changes and step.changes[setting]["to"] == value
    }
    return chose[max(chose)] if chose else ""
