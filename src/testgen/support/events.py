"""What long jobs report while they work. The terminal, the store and the dashboard listen."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Base of every event. A listener ignores the kinds that it does not know."""


@dataclass(frozen=True)
class Stage(Event):
    """A new step of the job has begun."""

    title: str


@dataclass(frozen=True)
class Progress(Event):
    """How far a countable piece of work has come."""

    label: str
    done: int
    total: int | None
    unit: str = ""


@dataclass(frozen=True)
class Notice(Event):
    """Something the user should read even after the job is over."""

    text: str


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of callers who want no progress."""


def both(first: Listener, second: Listener) -> Listener:
    def tell(event: Event) -> None:
        first(event)
        second(event)

    return tell
