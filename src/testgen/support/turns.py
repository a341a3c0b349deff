"""Share a limit fairly among several sources."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on. None is no item."""
    return (item for turn in zip_longest(*sources) for item in turn if item is not None)
