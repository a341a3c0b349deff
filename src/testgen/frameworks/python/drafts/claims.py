"""A claim says what one literal call gives. Examples, answers and many draft tests are claims."""

import builtins
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from testgen.frameworks.python.runner.replies import Observation
from testgen.support.calls import RAISES, NotLiteralError, parse_literal
from testgen.tasks.records import Comparison

_RELATIVE_TOLERANCE = 1e-6  # that of pytest.approx


@dataclass(frozen=True)
class Claim:
    """`call` is a canonical literal call; `result` a literal or `raises ValueError`."""

    call: str
    result: str
    comparison: Comparison = "equal"
    tolerance: float | None = None
    """How far off a rounded number may be."""

    @property
    def function(self) -> str:
        return called_function(self.call)

    @property
    def exception(self) -> str | None:
        return self.result.removeprefix(RAISES) if self.result.startswith(RAISES) else None

    def accepts(self, result: str) -> bool:
        """Whether the test for this claim passes when the call gives that result."""
        if result.startswith(RAISES):
            return self.exception is not None and _is_kind_of(result.removeprefix(RAISES), self.exception)
        if self.exception is not None:
            return False
        if result_key(result, self.comparison) == result_key(self.result, self.comparison):
            return True
        return _close(_value(result), _value(self.result), self.tolerance or 0.0)

    def __str__(self) -> str:
        return f"{self.call} {self.result}" if self.exception else f"{self.call} == {self.result}"


def called_function(call: str) -> str:
    return call.partition("(")[0]


def result_of(observation: Observation) -> str | None:
    """What was observed, spelled as an answer would be. None if no answer could spell it."""
    if observation.kind == "raises":
        return RAISES + observation.text
    return observation.text if observation.kind == "value" else None


@lru_cache(maxsize=50_000)
def result_key(result: str, comparison: Comparison = "equal") -> Hashable:
    """Equal for results that a test would not tell apart."""
    if result.startswith(RAISES):
        return ("raises", result)
    value = _value(result)
    if comparison == "truth":
        return bool(value)
    if comparison == "unordered" and isinstance(value, list | tuple | set | frozenset):
        return frozenset(map(_frozen, value))
    return _frozen(value)


def builtin_exception(name: str) -> type[BaseException] | None:
    found = getattr(builtins, name, None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


def leaves(value: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    """Each scalar in nested data, with how deep it lies."""
    if isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item, depth + 1)
    else:
        yield value, depth


@lru_cache(maxsize=10_000)
def _value(result: str) -> Any:
    """Shared between callers, so never to be changed."""
    try:
        return parse_literal(result)
    except NotLiteralError:
        return ("unreadable", result)


def _is_kind_of(name: str, expected: str) -> bool:
    actual, base = builtin_exception(name), builtin_exception(expected)
    return name == expected or base is Exception or bool(actual and base and issubclass(actual, base))


def _frozen(value: Any) -> Hashable:
    if isinstance(value, float):
        return "nan" if math.isnan(value) else value if value.is_integer() else float(f"{value:.9g}")
    if isinstance(value, list | tuple):
        return (type(value).__name__, *map(_frozen, value))
    if isinstance(value, dict):
        return ("dict", frozenset((key, _frozen(item)) for key, item in value.items()))
    scalar: Hashable = frozenset(value) if isinstance(value, set) else value
    return scalar


def _close(actual: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, float) and isinstance(actual, int | float) and abs(actual) < 1e300:
        return math.isclose(actual, expected, rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance or 1e-12)
    if isinstance(expected, list | tuple) and type(actual) is type(expected):
        pairs = zip(actual, expected, strict=False)
        return len(actual) == len(expected) and all(_close(a, e, tolerance) for a, e in pairs)
    return bool(actual == expected)
