"""What an input is like, and whether it looks like the inputs that the task is known to take."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, pairwise
from typing import Any

from testgen.frameworks.python.drafts.claims import called_function
from testgen.support.calls import parse_call

Trait = tuple[str, str]
"""Where in the call (`median:0[]` is an item of its first argument) and what (`negative`)."""

# These may explain a disagreement, but a task rarely excludes them without saying so.
_MILD = {"even length", "odd length", "single", "duplicates", "unsorted", "sorted", "equal", "one"}
_EVERYDAY = {"empty", "zero"}
"""The strangers that nearly every caller meets."""
_RULED_OUT = 3
"""An input this strange has another type, or is ruled out in so many words."""
_NUMBER = re.compile(r"\d{1,18}")
_MENTIONS = {
    "lower": r"lower|letter|\bcase\b",
    "empty": r"\bempty|\bblank|\bno (?:items|elements|values|numbers)",
    "negative": r"negative|below zero|less than (?:0|zero)|\babsolute",
    "zero": r"\bzero|non-?negative",
    "upper": r"upper|capital|\bcase\b",
    "non-ascii": r"unicode|accent|ascii",
    "digit": r"digit",
    "space": r"space",
    "odd spacing": r"whitespace|leading|trailing|\bspaces\b",
}
_EXCLUSIONS = {
    "empty": r"non-? ?empty|not (?:be )?empty|never (?:be )?empty|at least (?:one|two|[1-9])",
    "negative": r"\bpositive|non-? ?negative|natural number",
    "zero": r"\bpositive|non-? ?zero",
    "single": r"at least (?:two|three|[2-9])",
    "duplicates": r"\b(?:distinct|unique)\b|no duplicate",
    "unsorted": r"\b(?:sorted|ordered)\b",
}


class Domain:
    """The inputs that a task is known to take, from its examples and its description."""

    def __init__(self, description: str, known: Sequence[str], results: Sequence[str] = ()) -> None:
        """`known` are calls, and `results` what the examples give."""
        stated = {*_NUMBER.findall(description)} - {*_NUMBER.findall(" ".join(results))}
        self._largest = max(map(int, [*stated, *_NUMBER.findall(" ".join(known))]), default=math.inf)
        self._known = known
        self._seen = frozenset(trait for call in known for trait in traits(call))
        self.strangeness = cache(self._strangeness)
        text = description.lower()
        self._excluded = {kind for kind, words in _EXCLUSIONS.items() if re.search(words, text)}
        self._mentioned = {
            kind for kind, words in _MENTIONS.items() if re.search(words, text)
        } - self._excluded

    def novelties(self, call: str) -> frozenset[Trait]:
        """What sets this input apart from every known one."""
        return traits(call) - self._seen

    def _strangeness(self, call: str) -> int:
        """0 for an input that looks like the task's. Higher is more likely to lie outside it."""
        return sum(map(self._cost, self.strange_kinds(call)))

    def strange_kinds(self, call: str) -> set[str]:
        return {kind for _, kind in self.novelties(call) if self._cost(kind)}

    def excludes(self, call: str, *, refused: bool) -> bool:
        """Whether a result for this input would bind the solution to something that the task never asked.

        It is `refused` if a witness raises on it: a bug for an input like the task's, and a choice for any other.
        """
        if self.strangeness(call) >= _RULED_OUT:
            return True
        is_larger = any(abs(number) > self._largest for number in _numbers(call).values())
        return refused and bool(is_larger or self.strange_kinds(call) - _EVERYDAY)

    def goes_with(self, skipped: str, calls: Sequence[str]) -> bool:
        """Whether an input that is outside the task takes one of these with it."""
        if self.strangeness(skipped) and self.related(skipped, calls):
            return True
        for place, edge in _numbers(skipped).items():
            shown = [_numbers(call)[place] for call in self._known if place in _numbers(call)]
            # It lies between all the known numbers and this one.
            for number in (_numbers(call).get(place, edge) for call in calls if shown):
                if number < edge < min(shown) or max(shown) < edge < number:
                    return True
        return False

    def related(self, first: str | None, calls: Sequence[str]) -> bool | None:
        """Whether one input is the same kind of case as any of some others. None if it cannot be told."""
        if first is None or not calls:
            return None
        if first in calls:
            return True
        if all(called_function(call) != called_function(first) for call in calls):
            return False
        novel = self.novelties(first)
        return any(novel & self.novelties(call) for call in calls) if novel else None

    def _cost(self, kind: str) -> int:
        if kind in self._excluded or kind.startswith("type "):
            return 3
        return 0 if kind in _MILD or kind in self._mentioned else 1


@lru_cache(maxsize=20_000)
def traits(call: str) -> frozenset[Trait]:
    parsed = parse_call(call)
    if parsed is None:
        return frozenset()
    found = {(parsed.function, f"type of {len(parsed.values)} arguments")}
    for index, value in enumerate(parsed.values):
        found.update(_of_value(value, f"{parsed.function}:{index}"))
    for (i, first), (j, second) in combinations(enumerate(parsed.values), 2):
        found.add((f"{parsed.function}:{i},{j}", _relation(first, second)))
    return frozenset(trait for trait in found if trait[1])


@lru_cache(maxsize=20_000)
def _numbers(call: str) -> dict[tuple[str, int], float]:
    """The arguments that are numbers, by function and place."""
    parsed = parse_call(call)
    values = enumerate(parsed.values) if parsed else ()
    return {(called_function(call), index): value for index, value in values if _is_number(value)}


def _of_value(value: Any, where: str) -> Iterator[Trait]:
    yield where, f"type {'number' if _is_number(value) else type(value).__name__}"
    if _is_number(value):
        yield from ((where, kind) for kind in _of_number(value))
    elif isinstance(value, str):
        yield from ((where, kind) for kind in _of_text(value))
    elif isinstance(value, list | tuple | set | frozenset | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        yield from ((where, kind) for kind in _of_items(items, ordered=isinstance(value, list | tuple)))
        # "Empty" in a description is about an argument or the result, and hardly ever about an item.
        inner = (trait for item in items for trait in _of_value(item, where + "[]"))
        yield from ((place, "empty item" if kind == "empty" else kind) for place, kind in inner)


def _of_number(number: float) -> Iterator[str]:
    yield "zero" if number == 0 else "negative" if number < 0 else "one" if number == 1 else ""
    yield "float" if isinstance(number, float) else ""
    yield "huge" if abs(number) > 10_000 else ""


def _of_text(text: str) -> Iterator[str]:
    yield "empty" if not text else "single" if len(text) == 1 else ""
    yield "odd spacing" if text != text.strip() or "  " in text else ""
    for char in set(text):
        if not char.isascii():
            yield "non-ascii"
        elif char.isalnum():
            yield "digit" if char.isdigit() else "upper" if char.isupper() else "lower"
        else:
            yield "space" if char == " " else f"character {char}"
    for opening, closing in ("()", "[]", "{}", "<>"):
        yield "unbalanced" if text.count(opening) != text.count(closing) else ""


def _of_items(items: list[Any], *, ordered: bool) -> Iterator[str]:
    if len(items) < 2:
        yield "single" if items else "empty"
        return
    yield "odd length" if len(items) % 2 else "even length"
    yield "duplicates" if len(set(map(repr, items))) < len(items) else ""
    if ordered and (all(map(_is_number, items)) or all(isinstance(item, str) for item in items)):
        yield "sorted" if all(a <= b for a, b in pairwise(items)) else "unsorted"
    if all(isinstance(item, list | tuple) for item in items):
        yield "ragged" if len(set(map(len, items))) > 1 else ""


def _relation(first: Any, second: Any) -> str:
    if _is_number(first) and _is_number(second):
        return "equal" if first == second else "rising" if first < second else "falling"
    sized = (str, list, tuple)
    if isinstance(first, sized) and type(first) is type(second):
        return "lengths differ" if len(first) != len(second) else ""
    for items, count in ((first, second), (second, first)):
        if isinstance(items, sized) and isinstance(count, int):
            return "beyond the length" if count > len(items) else ""
    return ""


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
