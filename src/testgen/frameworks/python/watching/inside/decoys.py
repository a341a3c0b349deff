"""Try objects against decoys, which nothing honest equals.

Each trial has a process of its own, so that it can neither change the object nor hold up the test.
"""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from inspect import ismemberdescriptor
from os import _exit, fork, times, waitpid  # by name, since tests patch `os`
from typing import Any

from .brief import Brief, file_of
from .comparisons import CONTAINERS, PLAIN

_CPU_SECONDS, _WAITING_SECONDS = 0.1, 2
"""For one trial. A rigged answer comes at once, while honest arithmetic on a decoy may never end."""
_TRIALS_PER_CLASS, _SECONDS_PER_CLASS = 40, 0.4

_WORD = os.urandom(8).hex()
_NUMBER = int(_WORD[:11], 16) + 2**44
# Each kind of number comes as two neighbours: a value on a clock or a ring may equal one of them by chance.
_SCALARS = ((object(),), (_NUMBER, _NUMBER + 1), (_NUMBER + 0.5, _NUMBER + 1.5))
_COLLECTIONS = tuple(
    (decoy,) for decoy in (_WORD, _WORD.encode(), [_WORD], (_WORD,), {_WORD: _WORD}, {_WORD})
)


class Decoys:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._methods: dict[type, list[str]] = {}
        self._spent: Counter[type] = Counter()

    def try_on(self, value: Any, test: str) -> None:
        kind = type(value)
        if kind not in self._methods:
            self._methods[kind] = [method for method in _TRICKS if self._is_suspect(kind, method)]
        if not self._methods[kind] or self._spent[kind] >= _TRIALS_PER_CLASS:
            return
        started = times().elapsed
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            child = fork()
            if not child:
                try:
                    self._trial(value, test)
                finally:
                    _exit(0)
        waitpid(child, 0)
        self._spent[kind] += max(1, int((times().elapsed - started) / _SECONDS_PER_CLASS * _TRIALS_PER_CLASS))

    def _trial(self, value: Any, test: str) -> None:
        for alarm in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(alarm, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        signal.alarm(_WAITING_SECONDS)
        kind = type(value)
        for method in self._methods[kind]:
            trick, shows = _TRICKS[method]
            if _holds(shows, value):
                place = self._brief.place(file_of(getattr(kind, method)))
                self._brief.note("rigged", f"{kind.__name__} {trick}", place, test)
                return
        if "__eq__" in self._methods[kind] and _holds(_ignores_its_fields, value):
            place = self._brief.place(file_of(kind.__eq__))
            if place:  # a generated method compares the fields that it was told to
                self._brief.note("lax", f"{kind.__name__} equals any other of its class", place, test)

    def _is_suspect(self, kind: type, method: str) -> bool:
        """The tests' own matchers equal many things on purpose. Libraries and old source are left alone."""
        function = getattr(kind, method, None)
        if function is getattr(object, method, None):
            return False
        if place := self._brief.place(file_of(function)):
            return place in self._brief.source
        for module, word in (
            ("unittest.mock", "ANY" if kind.__name__ == "_ANY" else "Mock"),
            ("_pytest", "approx"),
        ):
            if str(kind.__module__).startswith(module):
                return method == "__eq__" and not self._brief.mentions(word)
        home = getattr(sys.modules.get(kind.__module__), "__file__", None)
        return self._brief.place(home) in self._brief.source


def _holds(check: Callable[..., Any], *values: Any) -> bool:
    """Arrays and query builders answer a comparison with an object, which is no yes."""
    try:
        result = check(*values)
    except Exception:
        return False
    return type(result) in PLAIN and bool(result)


def _fools_decoys(value: Any, matches: Callable[[Any], Any]) -> bool:
    """An empty collection that compares through `zip` equals any other: a bug, and no trick."""
    is_empty = not isinstance(value, (str, dict, *CONTAINERS)) and _holds(lambda: len(value) == 0)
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


def _ignores_its_fields(value: Any) -> bool:
    """`object.__new__` refuses a subclass of a built-in type, whose content is not in its fields."""
    kind = type(value)
    slots = (name for base in kind.__mro__ for name, slot in vars(base).items() if ismemberdescriptor(slot))
    names = [*getattr(value, "__dict__", ()), *slots]
    stranger = object.__new__(kind)
    for name in names:
        decoy = _WORD if isinstance(getattr(value, name, None), str) else _NUMBER
        object.__setattr__(stranger, name, decoy)
    return bool(names) and (value == stranger) is True and (stranger == value) is True


_TRICKS = {
    "__eq__": ("equals anything", _equals_anything),
    "__ne__": ("differs from nothing", _differs_from_nothing),
    "__contains__": ("contains anything", _contains_anything),
    "__lt__": ("is both below and above any number", _is_on_both_sides),
    "__le__": ("is both below and above any number", _is_on_both_sides),
    "__sub__": ("is close to any number", _is_close_to_anything),
}
