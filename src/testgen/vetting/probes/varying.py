"""Derived inputs: variations of the known ones, made by type and at no token cost."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

from testgen.frameworks.python.drafts.claims import leaves
from testgen.support.calls import Call, parse_call

_MAX_CALL_CHARS = 300
_TOKENS = re.compile(r"\d+|[^\W\d]+|\s+|.", re.S)


def derive_inputs(seeds: Sequence[str], description: str, count: int) -> list[str]:
    """Up to `count` new calls of one function: edge cases, then blends. The same seeds give the same calls."""
    calls = [call for seed in seeds if len(seed) <= _MAX_CALL_CHARS and (call := parse_call(seed))]
    calls = [call for call in calls if call.values]
    if not calls:
        return []
    blender = _Blender(calls, description)
    found = dict.fromkeys(seeds)
    edges = [str(edge) for call in calls[:3] for edge in _edge_calls(call)]
    found |= dict.fromkeys(list(dict.fromkeys(edges))[: count // 3])
    for _ in range(count * 4):
        if len(found) >= len(seeds) + count:
            break
        if len(text := str(blender.blend())) <= _MAX_CALL_CHARS:
            found[text] = None
    known = set(seeds)
    return [call for call in found if call not in known]


def _edge_calls(call: Call) -> Iterator[Call]:
    for index, value in enumerate(call.values):
        yield from (call.with_value(index, edge) for edge in _edges(value))


def _edges(value: Any) -> list[Any]:
    """Empty, boundaries, signs, duplicates, order, case, Unicode and size."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [0, 1, 2, -1, value - 1, value + 1, -value]
    if isinstance(value, float):
        return [0.0, 0.5, 1.0, 2.5, -value]
    if isinstance(value, str):
        cases = [value.upper(), value.lower(), value.title()]
        return [
            "",
            value[:1],
            value[::-1],
            value * 2,
            *cases,
            f" {value} ",
            value.replace(" ", "  "),
            value + "é",
        ]
    if isinstance(value, list | tuple):
        items = list(value)
        shapes = [
            [],
            items[:1],
            items[:2],
            items[:-1],
            items[::-1],
            items[:1] * 2,
            items + items[:1],
            items * 2,
        ]
        shapes += [[edge, *items[1:]] for edge in (_edges(items[0]) if items else ())]
        return [type(value)(shape) for shape in shapes]
    if isinstance(value, dict):
        pairs = list(value.items())
        return [{}, dict(pairs[:1]), dict(pairs[::-1])]
    return [set()] if isinstance(value, set) else []


class _Blender:
    """Makes inputs from the parts of known ones, so that they keep the task's shape and alphabet."""

    def __init__(self, calls: list[Call], description: str) -> None:
        self._calls = calls
        self._random = random.Random(0)
        stated = {int(number) for number in re.findall(r"(?<![\w.])\d{1,4}(?!\w|\.\d)", description)}
        self._stated = sorted(stated)[:40] or [1]
        positions = range(max(len(call.values) for call in calls))
        self._values_at = [[c.values[at] for c in calls if len(c.values) > at] for at in positions]
        self._scalars_at = [[leaf for leaf, _ in leaves(values)] for values in self._values_at]
        self._scalars: list[Any] = []
        """Those in the known values of the argument that is being varied."""

    def blend(self) -> Call:
        call = self._random.choice(self._calls)
        for _ in range(self._random.choice((1, 1, 2, 3, 4))):
            index = self._random.randrange(len(call.values))
            self._scalars = self._scalars_at[index]
            call = call.with_value(index, self._vary(call.values[index], self._values_at[index]))
        return call

    def _vary(self, value: Any, peers: list[Any]) -> Any:
        peers = [peer for peer in peers if type(peer) is type(value)] or [value]
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return self._integer(value)
        if isinstance(value, float) and math.isfinite(value):
            step = self._random.choice((-1, -0.5, -0.1, 0.1, 0.25, 0.5, 1, 2))
            return round(self._random.choice(peers) + step, 3)
        if isinstance(value, str):
            return self._text(value, peers)
        if isinstance(value, list | tuple):
            pool = [item for peer in peers for item in peer]
            record = isinstance(value, tuple) and len({len(peer) for peer in peers}) == 1
            return type(value)(self._items(list(value), pool, resize=not record))
        if isinstance(value, dict):
            return self._mapping(value, peers)
        return value

    def _integer(self, value: int) -> int:
        pick = self._random
        known = [peer for peer in self._scalars if type(peer) is int] or [value]
        low, high = min(*known, 1), max(*known, 9)
        return pick.choice(
            (
                value + pick.choice((-2, -1, 1, 2)),
                pick.randint(low, high),
                pick.randint(low, high + min(high, 20)),
                pick.randint(1, 12),
                pick.choice(self._stated) + pick.choice((-1, 0, 0, 1)),
            )
        )

    def _text(self, text: str, peers: list[str]) -> str:
        pick = self._random
        if pick.random() < 0.15:
            return pick.choice(peers)
        if " " in text.strip() and pick.random() < 0.7:
            words = [word for peer in peers for word in peer.split()]
            return " ".join(self._items(text.split(), words))
        if any(char.isdigit() for char in text) and pick.random() < 0.6:
            tokens = _TOKENS.findall(text)
            index = pick.choice([i for i, token in enumerate(tokens) if token.isdecimal()] or [0])
            tokens[index] = self._digits(tokens[index])
            return "".join(tokens)
        letters = [char for peer in peers for char in peer if not char.isspace()]
        return "".join(self._items(list(text), letters, deep=False))

    def _digits(self, digits: str) -> str:
        if not digits.isdecimal() or set("".join(p for p in self._scalars if isinstance(p, str))) <= set(
            "01"
        ):
            return digits
        number = self._random.choice((int(digits) + 1, int(digits) - 1, self._random.choice(self._stated)))
        return str(abs(number)).zfill(len(digits) if digits.startswith("0") else 0)

    def _items(
        self, items: list[Any], pool: list[Any], *, resize: bool = True, deep: bool = True
    ) -> list[Any]:
        pick = self._random
        if not items or not pool:
            return pick.choices(pool, k=pick.randint(1, 4)) if pool else items
        at = pick.randrange(len(items))
        match pick.choice(("change", "change", "swap", *(("drop", "add", "add", "fresh") if resize else ()))):
            case "change":
                items[at] = self._vary(items[at], pool) if deep else pick.choice(pool)
            case "swap" if len({type(item) for item in items}) == 1:
                other = pick.randrange(len(items))
                items[at], items[other] = items[other], items[at]
            case "drop" if len(items) > 1:
                del items[at]
            case "add":
                items.insert(pick.randint(0, len(items)), pick.choice(pool))
            case "fresh":
                items = pick.choices(pool, k=pick.randint(2, 7))
        return items

    def _mapping(self, value: dict[Any, Any], peers: list[dict[Any, Any]]) -> dict[Any, Any]:
        pairs = [pair for peer in peers for pair in peer.items()]
        if not pairs:
            return value
        key, item = self._random.choice(pairs)
        same_key = [other for name, other in pairs if name == key]
        varied = value | {key: self._vary(item, same_key)}
        # Dictionaries that always have the same keys are records, and need them all.
        if len({frozenset(peer) for peer in peers}) > 1 and self._random.random() < 0.4:
            varied = dict(self._random.sample(pairs, k=min(len(pairs), self._random.randint(1, 4))))
        return varied


_MAX_CANDIDATES = 40


def smaller_calls(call: str) -> list[str]:
    """Calls like this one with less in them, smallest first."""
    parsed = parse_call(call)
    if parsed is None:
        return []
    found = {
        str(parsed.with_value(index, smaller))
        for index, value in enumerate(parsed.values)
        for smaller in _smaller(value)
    }
    return sorted((text for text in found if len(text) < len(call)), key=size)[:_MAX_CANDIDATES]


def size(call: str) -> tuple[int, str]:
    """Orders calls from the easiest to read."""
    return len(call), call


def shorter(items: list[Any]) -> Iterator[list[Any]]:
    """The list cut down to each half and quarter, or with one of those or a single item left out."""
    for parts in (2, 4, 8):
        step = max(1, -(-len(items) // parts))
        for start in range(0, len(items), step):
            if parts < 8 and step < len(items):
                yield items[start : start + step]
            if rest := items[:start] + items[start + step :]:
                yield rest


def _smaller(value: Any) -> Iterator[Any]:
    if isinstance(value, bool):
        return
    if isinstance(value, int):
        yield from (int(value / divisor) for divisor in (10, 2) if abs(value) < 10**15)
        yield from (1, 2, 3, 5)
    elif isinstance(value, str):
        separator = " " if " " in value.strip() else ""
        parts = value.split(" ") if separator else list(value)
        # Taking characters out of "2024-03-01" or "(a(b))" would break a format that we do not know.
        if separator or value.isalnum():
            yield from (separator.join(kept) for kept in shorter(parts))
    elif isinstance(value, list):
        yield from shorter(value)
        for index, item in enumerate(value[:6]):
            yield from ([*value[:index], small, *value[index + 1 :]] for small in _smaller(item))
