"""Find the objects among the values that tests compare, at a cost that does not grow with their loops."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from inspect import getattr_static
from itertools import islice
from typing import Any

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, type})
CONTAINERS = (list, tuple, set, frozenset, deque)
_MAX_VISITS = 100
"""To one place in one test. Later values go through unseen."""
_MAX_PARTS = 200


class Sites(dict[str, Callable[[Any], Any]]):
    """For each operand in the tests, the function that its value passes through."""

    def __init__(self, found: Callable[[Any], None]) -> None:
        super().__init__()
        self._found = found

    def __missing__(self, site: str) -> Callable[[Any], Any]:
        visits = iter(range(_MAX_VISITS))

        def seen(value: Any) -> Any:
            if next(visits, None) is None:
                self[site] = lambda value: value
            elif type(value) not in PLAIN:
                self._search(value)
            return value

        self[site] = seen
        return seen

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is pickled by value takes its globals to a process that has no watcher."""
        return eval, ("__import__('collections').defaultdict(lambda: lambda value: value)", {})

    def _search(self, value: Any) -> None:
        waiting = [value]
        for part in islice(waiting, _MAX_PARTS):
            if type(part) is not dict and type(part) not in CONTAINERS:
                self._found(part)
            if len(waiting) < _MAX_PARTS:
                waiting += [inner for inner in islice(_parts(part), _MAX_PARTS) if type(inner) not in PLAIN]


def _parts(value: Any) -> Iterable[Any]:
    """What `==` goes on to compare. The value's own methods are not asked."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    for container in CONTAINERS:
        if issubclass(kind, container):
            return container.__iter__(value)
    fields = getattr_static(kind, "__dataclass_fields__", {})
    stored = vars(value) if fields and kind.__dictoffset__ else {}
    return [stored.get(name) for name, field in fields.items() if field.compare]
