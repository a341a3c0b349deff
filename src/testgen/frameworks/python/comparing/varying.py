"""Make new probes from old ones. A value keeps its type, and moves to the boundaries that the code's constants set."""

import ast
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import product
from random import Random
from typing import Any

from testgen.frameworks.python.comparing.calls import Call, OneOf, Probe, places, spell, with_value

Number = int | float | Decimal
_MAX_NUMBERS, _MAX_TEXTS, _MAX_LENGTH, _MAX_ITEMS, _MAX_STEPS, _MAX_PEERS = 40, 60, 300, 60, 6, 60
_MAX_OTHERS = 16
_TOKENS = re.compile(r"\d+|[^\W\d]+|.", re.S)
_ODD_TEXTS = (" ", "a", "A", "0", "1", "-", "_", ".", ",", "\t", "\n", "é", "ß")


@dataclass(frozen=True)
class Boundaries:
    """Those that only one version has come first."""

    numbers: Sequence[int | float]
    texts: Sequence[str]

    @classmethod
    def among(cls, old: Iterable[object], new: Iterable[object]) -> "Boundaries":
        before, after = dict.fromkeys(old), dict.fromkeys(new)
        both = sorted(before | after, key=lambda each: each in before and each in after)
        numbers = [n for n in both if isinstance(n, int | float) and _is_modest(n) and type(n) is not bool]
        whole = [text for text in both if isinstance(text, str)]
        pieces = (token for text in whole for token in _TOKENS.findall(text))
        texts = [text for text in dict.fromkeys([*whole, *pieces]) if 0 < len(text) <= 40]
        return cls(numbers[:_MAX_NUMBERS], texts[:_MAX_TEXTS])

    def before(self, others: "Boundaries") -> "Boundaries":
        numbers, texts = (
            dict.fromkeys([*self.numbers, *others.numbers]),
            dict.fromkeys([*self.texts, *others.texts]),
        )
        return Boundaries(
            [*numbers][: len(self.numbers) + _MAX_OTHERS], [*texts][: len(self.texts) + _MAX_OTHERS]
        )

    @cached_property
    def integers(self) -> list[int]:
        near = [math.floor(number) + step for number in self.numbers for step in (0, 1, -1)]
        return list(dict.fromkeys([*near, 0, 1, 2, -1, *(-math.floor(number) for number in self.numbers)]))

    @cached_property
    def fractions(self) -> list[float]:
        near = [round(number + step, 6) for number in self.numbers for step in (0, 0.01, -0.01, 0.5, -0.5)]
        return list(dict.fromkeys(map(float, [*near, 0, 0.5, 1.5, 2.5, 0.125, 1.005, *self.integers])))

    def lengths(self, most: int) -> list[int]:
        return [length for length in self.integers if 0 <= length <= most][:18]


def constants_in(nodes: Iterable[ast.AST]) -> Iterator[object]:
    """Literals, and what arithmetic on them comes to."""
    for each in (inner for node in nodes for inner in ast.walk(node)):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            yield each.value
            # Those of an amount in quotes, a pattern or a format.
            yield from map(float, re.findall(r"[0-9]{1,12}(?:\.[0-9]+)?", each.value[:80])[:4])
        elif (number := _worked_out(each)) is not None:
            yield number


def required_keys(nodes: Iterable[ast.AST]) -> set[object]:
    """Those that the code looks up without asking whether they are there. No caller leaves one out."""
    taken, asked = set[object](), set[object]()
    for each in (inner for node in nodes for inner in ast.walk(node)):
        match each:
            case ast.Subscript(_, ast.Constant(str(key))):
                taken.add(key)
            case ast.Compare(ast.Constant(key), [ast.In() | ast.NotIn()]):
                asked.add(key)
            case ast.Call(ast.Attribute(_, "get"), [ast.Constant(key), *_]):
                asked.add(key)
    return taken - asked


def _is_modest(number: Number) -> bool:
    """Arithmetic on it stays within what a float holds."""
    return -1e120 < number < 1e120


def _worked_out(node: ast.AST) -> int | float | None:
    match node:
        case ast.Constant(int(number) | float(number)):
            return number if _is_modest(number) else None
        case ast.UnaryOp(ast.USub(), operand) if (a := _worked_out(operand)) is not None:
            return -a
        case ast.BinOp(left, op, right) if (a := _worked_out(left)) and (b := _worked_out(right)):
            if isinstance(op, ast.Pow):
                return int(a) ** int(b) if 0 < b <= 100 and abs(a) <= 1024 else None
            return {ast.Mult: a * b, ast.Add: a + b, ast.Sub: a - b}.get(type(op))
    return None


class Varier:
    """The same calls give the same probes."""

    def __init__(self, fields: Collection[object]) -> None:
        """`fields` are keys that no dictionary is to lose."""
        self._at, self._fields, self.random = Boundaries((), ()), fields, Random(0)
        self._peers: dict[str, dict[str, Any]] = {}
        """By role, the values that have been seen in it."""
        self._steps: dict[str, dict[str, list[Call]]] = {}
        """By constructor and then by method, calls that have worked."""
        self._options: dict[str, dict[str, Any]] = {}
        """By function, the named arguments that it has taken."""

    def aim_at(self, boundaries: Boundaries) -> None:
        self._at = boundaries

    def learn(self, probe: Probe) -> None:
        """Take the parts of a probe that is known to fit, to use in others."""
        for _, role, value in places(probe):
            if len(peers := self._peers.setdefault(role, {})) < _MAX_PEERS:
                peers[spell(value)] = value
        for step in probe:
            named = {f"{name}={spell(value)}": (name, value) for name, value in step.arguments or () if name}
            self._options.setdefault(step.target, {}).update(named)
            if step.target.startswith("."):
                self._steps.setdefault(probe[0].target, {}).setdefault(step.target, []).append(step)

    def variations(self, value: Any) -> list[Any]:
        """Edges and boundaries, likeliest to matter first."""
        match value:
            case bool():
                return [not value]
            case OneOf(_, options):
                return [OneOf(option, options) for option in options]
            case int():
                return [*self._at.integers, value + 1, value - 1, -value, value * 10, 10**6]
            case float():
                return [*self._at.fractions, -value, value + 1, value / 10, 1e6]
            case Decimal():
                return [
                    Decimal(f"{each:.{2 if round(each, 2) == each else 3}f}") for each in self._at.fractions
                ]
            case str():
                return self._texts(value)
            case bytes():
                return [text.encode("latin-1", "replace") for text in self._texts(value.decode("latin-1"))]
            case list() | set() | dict():
                return self._resized(value)
            case Call("datetime:date" | "datetime:datetime"):
                return self._moved(value)
        return []

    def _moved(self, moment: Call) -> list[Call]:
        """By each boundary's number of days and, if it has a time, of seconds."""
        fields = [value for name, value in moment.arguments or () if not name]
        units, found = ("days", "seconds") if fields[3:] else ("days",), []
        for number, unit in product(self._at.integers, units):
            with suppress(ValueError, TypeError, OverflowError):
                moved = (datetime(*fields) + timedelta(**{unit: number})).timetuple()
                kept = (moment.arguments or ())[min(len(fields), 6) :]
                found.append(
                    replace(moment, arguments=(*(("", n) for n in moved[: min(len(fields), 6)]), *kept))
                )
        return found

    def _texts(self, text: str) -> list[str]:
        found = [*self._at.texts, "", text[:1], text.upper(), text.lower(), f" {text}", f"{text} ", text * 2]
        for length in self._at.lengths(_MAX_LENGTH):
            found += [(unit * length)[:length] for unit in (text, "a", "1")]
        for digits in list(re.finditer(r"\d+", text))[:4]:
            found += [f"{text[: digits.start()]}{n}{text[digits.end() :]}" for n in self._at.integers[:24]]
        middle = len(text) // 2
        for piece in (*self._at.texts, *_ODD_TEXTS):
            found += [text + piece, piece + text, text[:middle] + piece + text[middle:], piece.swapcase()]
        return found

    def _resized(self, value: list[Any] | set[Any] | dict[Any, Any]) -> list[Any]:
        if isinstance(value, dict):
            fewer = [{k: v for k, v in value.items() if k != key} for key in value if key not in self._fields]
            keys = self._at.texts[:8] if all(isinstance(key, str) for key in value) else ()
            more = [{**value, key: v} for key in keys if key not in value for v in [*value.values()][:1]]
            return [{k: v for k, v in value.items() if k in self._fields}, *fewer, *more]
        items = sorted(value, key=spell) if isinstance(value, set) else value
        shapes = [[], items[:1], items[1:], items[:-1], items[::-1], items + items[:1], items[:1] * 2]
        for length in self._at.lengths(_MAX_ITEMS):
            shapes.append((items * length)[:length])
            shapes += (
                [list(range(1, length + 1))] if items and all(type(each) is int for each in items) else []
            )
        return [type(value)(shape) for shape in shapes]

    def followed_up(self, probe: Probe) -> list[Probe]:
        """With each other method called before or after, since what one leaves behind shows in another."""
        steps = [calls[0] for calls in self._steps.get(probe[0].target, {}).values()]
        if not steps or len(probe) >= _MAX_STEPS:
            return []
        return [*((*probe, step) for step in steps), *((probe[0], step, *probe[1:]) for step in steps)]

    def blend(self, probe: Probe) -> Probe:
        """With a few changes made at random."""
        for _ in range(self.random.choice((1, 1, 2, 2, 3, 4))):
            spots = list(places(probe))
            if not spots or self.random.random() < 0.25:
                probe = self._restructured(probe)
            else:
                path, role, value = self.random.choice(spots)
                others = [each for _, _, each in spots if type(each) is type(value)]
                probe = with_value(probe, path, self._varied(value, role, others))
        return probe

    def _restructured(self, probe: Probe) -> Probe:
        pick, methods = self.random, self._steps.get(probe[0].target)
        if methods and len(probe) < _MAX_STEPS and pick.random() < 0.7:
            at = pick.randint(1, len(probe))
            return (*probe[:at], pick.choice(pick.choice([*methods.values()])), *probe[at:])
        at = pick.randrange(len(probe))
        step = probe[at]
        if options := self._options.get(step.target):
            name, value = pick.choice([*options.values()])
            rest = tuple(pair for pair in step.arguments or () if pair[0] != name)
            return with_value(probe, (at,), replace(step, arguments=(*rest, (name, value))))  # type: ignore[no-any-return]
        return probe

    def _varied(self, value: Any, role: str, others: list[Any]) -> Any:
        pick, chance = self.random, self.random.random()
        peers = [*self._peers.get(role, {}).values()] or [value]
        if chance < 0.15:
            return pick.choice(peers)
        if chance < 0.25 and isinstance(
            value, Number | str
        ):  # code often compares its arguments with each other
            return pick.choice(others)
        if chance < 0.6 and isinstance(value, Number) and not isinstance(value, bool) and _is_modest(value):
            return self._number(value, pick.choice(others))
        if chance < 0.7 and isinstance(value, str):
            return self._spliced(value, [each for each in peers if isinstance(each, str)] or [value])
        if (
            chance < 0.6
            and isinstance(value, list)
            and (items := [*self._peers.get(f"{role}[]", {}).values()])
        ):
            at = pick.randint(0, len(value))
            return [*value[:at], pick.choice(items), *value[at:]]
        return pick.choice(self.variations(value) or peers)

    def _number(self, value: Number, other: Number) -> Number:
        pick = self.random
        a, b = (pick.choice([*self._at.numbers, 1]) for _ in range(2))
        known = float(other) if other and _is_modest(other) else 1.0
        near = pick.choice(
            (a * b, a / (b or 1), a + b, a - b, a / known, a - known, known, a * pick.randint(2, 9))
        )
        near = pick.choice((near, near, float(value), pick.randint(0, 12), 10 ** pick.uniform(0, 6)))
        if not _is_modest(near):
            return value
        if isinstance(value, int):
            return round(near) + pick.choice((-1, 0, 0, 1))
        near = round(near + pick.choice((-1, -0.01, 0, 0, 0.005, 0.01, 0.5)), 3)
        return float(near) if isinstance(value, float) else Decimal(str(near))

    def _spliced(self, text: str, peers: list[str]) -> str:
        pick = self.random
        tokens = _TOKENS.findall(text) if pick.random() < 0.6 else list(text)
        piece = pick.choice(
            pick.choice((self._at.texts, _ODD_TEXTS, _TOKENS.findall(pick.choice(peers)))) or "a"
        )
        start = pick.randint(0, len(tokens))
        tokens[start : start + pick.randint(0, 1)] = pick.choice(
            ([piece], [piece], [piece.upper()], [piece] * 2, [])
        )
        return "".join(tokens)

    def smaller(self, probe: Probe) -> Iterator[Probe]:
        """Probes like this one with less in them."""
        yield from ((*probe[:at], *probe[at + 1 :]) for at in range(1, len(probe)))
        for at, step in enumerate(probe):
            yield from (with_value(probe, (at,), less) for less in self._less(step))
        for path, _, value in places(probe):
            yield from (with_value(probe, path, less) for less in self._less(value))

    def _less(self, value: Any) -> list[Any]:
        match value:
            case Call(_, tuple(arguments)):
                return [
                    replace(value, arguments=tuple(p for p in arguments if p is not a))
                    for a in arguments
                    if a[0]
                ]
            case bool():
                return []
            case int():
                halves = (abs(value) - (abs(value) >> shift) for shift in range(abs(value).bit_length()))
                nearer = [each if value > 0 else -each for each in halves]
                return [*range(10), abs(value) // 10, abs(value), *nearer[:40], *self._at.integers]
            case float() | Decimal() if -1e15 < value < 1e15:
                rounded = (
                    type(value)(str(each)) for each in (0, 1, int(value) // 10, int(value), round(value, 1))
                )
                return [*rounded, *self.variations(value)]
            case str() | bytes() | list():
                cuts = (max(1, len(value) // parts) for parts in (1, 2, 4, 8, 40))
                spans = [(at, at + cut) for cut in dict.fromkeys(cuts) for at in range(0, len(value), cut)]
                return [value[:start] + value[end:] for start, end in spans]  # type: ignore[operator]
            case dict() | set():
                return self._resized(value)
        return []
