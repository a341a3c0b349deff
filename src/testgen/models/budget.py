"""Count what models use, and stop them at a limit."""

import threading
import time
from dataclasses import dataclass, replace

from testgen.models.base import Model, Reply, Request, Wrapper
from testgen.models.concurrency import DeadlineError, gather
from testgen.support.errors import BudgetError


@dataclass(frozen=True)
class Usage:
    """What has been used so far."""

    total_tokens: int = 0
    """Cached replies included, so that a repeated run reports the same figure."""
    spent_tokens: int = 0
    """Cached replies left out. The token budget limits this."""
    calls: int = 0
    seconds: float = 0.0
    """Wall-clock time since the budget was made."""


class Budget:
    """Limits on tokens and time, and the usage so far. Several `Metered` models may share one."""

    def __init__(self, tokens: int | None = None, seconds: float | None = None) -> None:
        self.tokens = tokens
        self.seconds = seconds
        self._started = time.monotonic()
        self._usage = Usage()
        self._lock = threading.Lock()

    @property
    def usage(self) -> Usage:
        return replace(self._usage, seconds=time.monotonic() - self._started)

    @property
    def seconds_left(self) -> float | None:
        return None if self.seconds is None else self.seconds - self.usage.seconds

    def check(self) -> None:
        """Raise `BudgetError` if either limit is reached."""
        if self.tokens is not None and self._usage.spent_tokens >= self.tokens:
            raise BudgetError(f"The budget of {self.tokens:,} tokens is spent. Raise --token-budget.")
        if (left := self.seconds_left) is not None and left <= 0:
            raise _out_of_time(self)

    def charge(self, reply: Reply) -> None:
        tokens = reply.prompt_tokens + reply.completion_tokens
        with self._lock:
            self._usage = Usage(
                total_tokens=self._usage.total_tokens + tokens,
                spent_tokens=self._usage.spent_tokens + (0 if reply.cached else tokens),
                calls=self._usage.calls + 1,
            )


class Metered(Wrapper):
    """A model that charges a budget. When time runs out, a call in flight is dropped."""

    def __init__(self, model: Model, budget: Budget | None = None) -> None:
        super().__init__(model)
        self.budget = budget or Budget()

    @property
    def usage(self) -> Usage:
        """The usage of every model that shares this one's budget."""
        return self.budget.usage

    def complete(self, request: Request) -> Reply:
        self.budget.check()
        try:
            [reply] = gather([lambda: self.model.complete(request)], self.budget.seconds_left)
        except DeadlineError:
            raise _out_of_time(self.budget) from None
        self.budget.charge(reply)
        return reply


def _out_of_time(budget: Budget) -> BudgetError:
    return BudgetError(f"The budget of {budget.seconds:g} seconds is spent. Raise --time-budget.")
