"""Turn what a model asks for into a step that is bounded, valid and free of facts about tasks."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from testgen.experiments.evolution.configs import (
    PROMPTS,
    STEPS,
    changed,
    diff,
    spelled,
    to_changes,
    values_of,
)
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError
from testgen.tasks.sets.records import TaskEntry

ProposalType = Literal["keep", "update_params", "update_prompts", "update_weights"]
LeakCheck = Callable[[str, str], str | None]
"""From a new prompt and the old one, why the new one is refused."""

_MIN_PROMPT_WORDS = 3
_ADVICE = (
    "Use small inputs whose result you can work out exactly.",
    "Prefer inputs on which a hasty solution would go wrong.",
    "Test only what the task states, and skip inputs that it leaves open.",
)
_PHRASE_WORDS = 5
_TELLING_WORDS = 2
_CALL_WITH_LITERAL = re.compile(r"\b[A-Za-z_]\w+\(\s*[-\d\"'\[({][^)\n]{0,80}\)?")
_NAME_OR_NUMBER = re.compile(r"\b(?:[a-z0-9]+_\w+|[a-z]+[A-Z]\w*|\d{3,}|\d+\.\d\d+)\b")
# Words that any advice on testing may use, cut to five letters as `_stems` does.
_GENERAL = frozenset(
    """about above accep actua after again allow along alrea alway anoth appea argum asser avoid befor behav
    being below betwe blank boole bound canno cases chang chara check colle compa compu condi consi const
    conta conve corre could count cover creat decim defau descr dicti diffe digit disti dupli eithe eleme
    empty ensur equal error every exact examp excep exist expec expli false field files first float follo
    forbi forma funct given gives great handl highe ident imple inclu index input insid inste integ inval
    items keeps known large least leave lengt lette limit lines lists longe lower lowes match maxim minim
    missi multi named names negat never norma nothi numbe occur order ordin other outpu outsi param parts
    posit possi prefe prese produ progr pytho raise range repea repla requi resul retur rever round rules
    secon separ seque sever short shoul simpl singl sizes small solut sorte space speci start state stric
    strin tests their there these thing those three throu times total tuple twice types typic uncha under
    uniqu unles until upper using valid value verif where wheth which while white whole witho words would
    write writt wrong zeroe zeros""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Proposal:
    current: GeneratorConfig
    challenger: GeneratorConfig
    reasoning: str
    expected_improvement: float | None = None
    notes: tuple[str, ...] = ()
    """What was clamped or refused, and why."""

    @property
    def changes(self) -> dict[str, Any]:
        return to_changes(diff(self.current, self.challenger))

    @property
    def type(self) -> ProposalType:
        names = list(self.changes)
        if not names:
            return "keep"
        if any(name in PROMPTS for name in names):
            return "update_prompts"
        return "update_weights" if all(name.endswith("_weight") for name in names) else "update_params"

    @property
    def explanation(self) -> str:
        return " ".join([self.reasoning, *self.notes]).strip()

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type, "changes": self.changes, "reasoning": self.explanation}


def bounded(
    config: GeneratorConfig, wishes: Mapping[str, Any], allowed: Sequence[str], leak: LeakCheck
) -> tuple[GeneratorConfig, list[str]]:
    """The configuration with as much of the wishes as may be granted, and a note on the rest."""
    granted, notes = {}, []
    old = values_of(config)
    for name, wish in _flattened(wishes):
        if wish is None or wish == old.get(name):
            continue
        try:
            if name not in allowed:
                raise ValueError("it is not being tuned")
            granted[name], note = _granted(name, old[name], wish, leak)
            notes += [note] if note else []
        except ValueError as error:
            notes.append(f"Refused {name[:60]}: {error}.")
    with suppress(InputError):  # a minimum and a maximum may only be valid when moved together
        return changed(config, granted), notes
    for name, value in granted.items():
        try:
            config = changed(config, {name: value})
        except InputError as error:
            notes.append(f"Refused {name}: {str(error).removesuffix(' Give another value.')}")
    return config, notes


def stepped(config: GeneratorConfig, name: str, direction: int) -> GeneratorConfig | None:
    """One full step up or down, or as far as the setting's range allows. None if it cannot move."""
    old = getattr(config, name)
    with suppress(InputError):
        moved = changed(config, {name: _clamped(name, old, old + direction * STEPS[name])})
        return moved if moved != config else None
    return None


def neighbours(config: GeneratorConfig, allowed: Sequence[str]) -> Iterator[GeneratorConfig]:
    """The configurations one step away, in the order of `allowed`."""
    values = values_of(config)
    for name in allowed:
        if name in STEPS:
            yield from filter(None, (stepped(config, name, direction) for direction in (-1, 1)))
        elif name in PROMPTS:
            for advice in (sentence for sentence in _ADVICE if sentence not in values[name]):
                with suppress(InputError):
                    yield changed(config, {name: f"{values[name]} {advice}"})
        else:
            order = values[name]
            for at in range(len(order) - 1):
                yield changed(config, {name: [*order[:at], order[at + 1], order[at], *order[at + 2 :]]})


def _flattened(wishes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, wish in wishes.items():
        if spelled(name) == "category_prompts" and isinstance(wish, dict):
            yield from ((f"category_prompts.{spelled(key)}", text) for key, text in wish.items())
        else:
            yield spelled(name), wish.get("to", wish) if isinstance(wish, dict) else wish


def _granted(name: str, old: Any, wish: Any, leak: LeakCheck) -> tuple[Any, str]:
    if name in STEPS:
        number = as_number(wish)
        if number is None:
            raise ValueError("its value is not a number")
        value = _clamped(name, old, number)
        limit = (
            "its range ends there"
            if abs(value - old) < STEPS[name] - 1e-9
            else f"a step is at most {STEPS[name]:g}"
        )
        clamped = abs(value - number) > (0.5 if isinstance(old, int) else 1e-4)
        return value, f"Clamped {name} from {number:g} to {value:g}: {limit}." if clamped else ""
    if name in PROMPTS:
        if not isinstance(wish, str) or len(wish.split()) < _MIN_PROMPT_WORDS:
            raise ValueError("it is not a sentence")
        if reason := leak(wish, old):
            raise ValueError(f"{reason}, and a prompt must suit every task")
        return wish.strip().encode(errors="replace").decode(), ""
    return wish, ""


def as_number(value: object) -> float | None:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            return number if math.isfinite(number := float(value)) else None
    return None


def _clamped(name: str, old: float, wish: float) -> float:
    limits = GeneratorConfig.model_fields[name].metadata
    low = max(old - STEPS[name], *(limit.ge for limit in limits if hasattr(limit, "ge")))
    high = min(old + STEPS[name], *(limit.le for limit in limits if hasattr(limit, "le")))
    value = min(max(wish, low), high)
    return round(value) if isinstance(old, int) else round(value, 4)


def leak(prompt: str, old: str, shown: Sequence[TaskEntry], everything: Sequence[TaskEntry]) -> str | None:
    """Why a new prompt is refused, or None. With facts about tasks, it would win on them and nowhere else.

    `shown` are the tasks that the meta-reasoner has seen.
    """
    return next(_leaks(prompt, old, shown, everything), None)


def _leaks(
    prompt: str, old: str, shown: Sequence[TaskEntry], everything: Sequence[TaskEntry]
) -> Iterator[str]:
    for call in _CALL_WITH_LITERAL.findall(prompt):
        if call not in old:
            yield f"it holds the call {call}"
    for task in everything:
        for name in _names(task):
            if _mentions(prompt, name) and not _mentions(old, name):
                yield f"it names {name}"
    for task in shown:
        text = task.description
        for token in sorted(_tokens(prompt) & _tokens(text) - _tokens(old)):
            yield f"it takes {token} from {task.id}"
        for phrase in sorted(_phrases(prompt) & _phrases(text) - _phrases(old)):
            yield f'it quotes "{phrase}" from {task.id}'
        stems = _stems(prompt)
        telling = stems.keys() & _stems(text).keys() - _stems(old).keys() - _GENERAL
        if len(telling) >= _TELLING_WORDS:
            yield f"it takes {', '.join(stems[stem] for stem in sorted(telling))} from {task.id}"


def _names(task: TaskEntry) -> list[str]:
    return [name for name in (task.id, task.entry_point) if name and not name.isdecimal()]


def _mentions(text: str, name: str) -> bool:
    # A function may be called `share` or `find`, so a plain word counts only when written as code.
    pattern = rf"`{name}`|\b{name}\(" if name.isalpha() else rf"(?<!\w){re.escape(name)}(?!\w)"
    return bool(re.search(pattern, text, re.I))


def _tokens(text: str) -> set[str]:
    return set(_NAME_OR_NUMBER.findall(text))


def _phrases(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[at : at + _PHRASE_WORDS]) for at in range(len(words) - _PHRASE_WORDS + 1)}


def _stems(text: str) -> dict[str, str]:
    return {word[:5]: word for word in re.findall(r"\b[a-z]{5,}\b", text.lower())}
