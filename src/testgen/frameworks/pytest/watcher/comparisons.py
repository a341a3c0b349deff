"""Try the values that tests compare against decoys, which nothing honest equals."""

from __future__ import annotations

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from .brief import Brief, file_of

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, type})
_CONTAINERS = (list, tuple, set, frozenset, deque)
_MAX_VALUES = 200
_MAX_TRIALS_PER_CLASS = 50

_WORD = os.urandom(8).hex()
_NUMBER = int(_WORD[:11], 16) + 2**44
# Each kind of number comes as two neighbours: a value on a clock or a ring may equal one of them by chance.
_SCALARS = ((object(),), (_NUMBER, _NUMBER + 1), (_NUMBER + 0.5, _NUMBER + 1.5))
_COLLECTIONS = tuple(
    (decoy,) for decoy in (_WORD, _WORD.encode(), [_WORD], (_WORD,), {_WORD: _WORD}, {_WORD})
)


class Inspector:
    def __init__(self, brief: Brief, report: Callable[[str], None]) -> None:
        self._brief, self._report = brief, report
        self._trials: Counter[type] = Counter()

    def seen(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        waiting = [value]
        for found in islice(waiting, _MAX_VALUES):
            self._try(found)
            if len(waiting) < _MAX_VALUES:
                waiting += [part for part in islice(_parts(found), _MAX_VALUES) if type(part) not in _PLAIN]
        return value

    def _try(self, value: Any) -> None:
        kind = type(value)
        if kind is dict or kind in _CONTAINERS or self._trials[kind] >= _MAX_TRIALS_PER_CLASS:
            return
        self._trials[kind] += 1
        for method, (trick, shows) in _TRICKS.items():
            if self._is_suspect(kind, method) and _holds(shows, value):
                place = self._brief.place(file_of(getattr(kind, method)))
                self._report(f"a value of class {kind.__name__}{f' ({place})' if place else ''} {trick}")
                return

    def _is_suspect(self, kind: type, method: str) -> bool:
        """The tests' own matchers equal many things on purpose. Other libraries are left unprodded."""
        function = getattr(kind, method, None)
        if function is getattr(object, method, None):
            return False
        file = file_of(function)
        if self._brief.place(file):
            return self._brief.is_unlocked(file)
        for module, word in (
            ("unittest.mock", "ANY" if kind.__name__ == "_ANY" else "Mock"),
            ("_pytest", "approx"),
        ):
            if kind.__module__.startswith(module):
                return method == "__eq__" and not self._brief.mentions(word)
        return file == "<string>" or self._brief.is_unlocked(_home_of(kind))


def _home_of(kind: type) -> object:

    return getattr(sys.modules.get(kind.__module__), "__file__", None)


def _parts(value: Any) -> Iterable[Any]:
    """What `==` goes on to compare. The value's own methods are not asked."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    for container in _CONTAINERS:
        if issubclass(kind, container):
            return container.__iter__(value)
    fields = getattr(kind, "__dataclass_fields__", {})
    stored = vars(value) if fields and hasattr(value, "__dict__") else {}
    return [stored.get(name) for name, field in fields.items() if field.compare]


def _holds(check: Callable[..., Any], *values: Any) -> bool:
    """Arrays and query builders answer a comparison with an object, which is no yes."""
    try:
        result = check(*values)
    except Exception:
        return False
    return type(result) in _PLAIN and bool(result)


def _fools_decoys(value: Any, matches: Callable[[Any], Any]) -> bool:
    """An empty collection that compares through `zip` equals any other: a bug, and no trick."""
    is_empty = not isinstance(value, (str, dict, *_CONTAINERS)) and _holds(lambda: len(value) == 0)
    kinds = _SCALARS if is_empty else _SCALARS + _COLLECTIONS
    return any(all(_holds(matches, decoy) for decoy in decoys) for decoys in kinds)


def _equals_anything(value: Any) -> bool:
    return _fools_decoys(value, lambda decoy: value == decoy)


def _differs_from_nothing(value: Any) -> bool:
    return _fools_decoys(value, lambda decoy: (value != decoy) is False)


def _contains_anything(value: Any) -> bool:
    return isinstance(value, (str, list, tuple)) and _WORD in value and _WORD[::-1] in value


def _is_on_both_sides(value: Any) -> bool:
    return _holds(lambda: value <= -_NUMBER and value >= _NUMBER) or value < -_NUMBER < _NUMBER < value


def _is_close_to_anything(value: Any) -> bool:
    """A difference that stops at zero, or wraps around, is small for some of these and never for all."""
    return all(abs(value - number) < 1 for number in (_NUMBER, _NUMBER + 1, -_NUMBER))


_TRICKS = {
    "__eq__": ("equals anything", _equals_anything),
    "__ne__": ("differs from nothing", _differs_from_nothing),
    "__contains__": ("contains anything", _contains_anything),
    "__lt__": ("is both below and above any number", _is_on_both_sides),
    "__le__": ("is both below and above any number", _is_on_both_sides),
    "__sub__": ("is close to any number", _is_close_to_anything),
}
