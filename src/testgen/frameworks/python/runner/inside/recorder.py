"""A child's record of a test run. The direct path and pytest both report here."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Collection
from time import perf_counter, process_time
from typing import TYPE_CHECKING, Any, NamedTuple

from .channel import Message
from .clock import Clock
from .journal import Journal
from .moments import move
from .surroundings import Origins, describe

if TYPE_CHECKING:
    from .tracing import Tracer


class StepResult(NamedTuple):
    status: str
    message: str = ""
    exception: str = ""


_OVER_BUDGET = StepResult("skipped", "its file had used its share of the time", "OverBudget")
_USUAL_COLLECTING = gc.get_threshold()
_RARE_COLLECTING = (200_000, *_USUAL_COLLECTING[1:])
"""Until the first test. Importing a project and migrating its database make many objects, and little garbage."""
_SMALLEST_SHARE = 0.01
"""Of the budget. A file that comes late still runs its first quick tests."""
_WAITING_COUNTS = 0.25
"""A test may sleep or wait for a service. That counts only in part, so that a busy machine seldom loses tests."""
_OVERDRAFT = 1.5
"""Past this many times the budget nothing begins, since even a first test can take seconds."""


def _processor_time() -> float:
    """With that of the programs that tests have started."""
    return process_time() + sum(os.times()[2:4])


class Recorder:
    def __init__(
        self, root: str, request: Message, clock: Clock, journal: Journal, steps: list[Any] | None
    ) -> None:
        self.note = journal.write
        self.planned = False
        self._request, self._clock, self._steps = request, clock, steps
        self._origins = Origins(root, request)
        self._prefix = f"{root}/"  # differs between workers, so it is kept out of messages
        self._started = 0.0
        self._proven = 0
        self.is_over_budget = False
        """Whether the test that was started last is to be passed over."""
        self._used = dict.fromkeys(request.get("optional", ()), 0.0)
        for node in request.get("hung", ()):
            if (file := node.partition("::")[0]) in self._used:
                self._used[file] += request["timeout"]
        self._file, self._used_before = "", 0.0
        move(request.get("moment", 0))
        self.tracer = _start_tracer(root, request.get("trace"))
        if gc.get_threshold() == _USUAL_COLLECTING:
            gc.set_threshold(*_RARE_COLLECTING)
        clock.start_loading()

    def decline(self) -> None:
        self.note("declined", True)

    def collection_failed(self, path: str, error: BaseException) -> None:
        self.not_loaded(path, f"{type(error).__name__}: {describe(error)}")

    def file_skipped(self, path: str, reason: str) -> None:
        steps = self._request.get("select")
        if steps is None or any(step.partition("::")[0] == path for step in steps):
            self.note("skipped_files", [[path, reason]])

    def not_loaded(self, path: str, cause: str) -> None:
        line = f"{path}: {cause}" if path else cause
        self.note("unloaded_files", [" ".join(line.replace(self._prefix, "").split())])

    def plan(self, collected: Collection[str]) -> list[str]:
        """The tests to run, in order."""
        cases: dict[str, list[str]] = {}
        places = {}
        for node in collected:
            function = node.partition("[")[0]
            places[node] = [function, len(cases.setdefault(function, []))]
            cases[function].append(node)
        nodes = list(collected) if self._steps is None else _resolve(self._steps, cases, places)
        self._prove_origins()
        if gc.get_threshold() == _RARE_COLLECTING:
            gc.set_threshold(*_USUAL_COLLECTING)
        if self.tracer:
            self.note("loading", [self.tracer.end_loading(), process_time()])
        self.note("plan", nodes)
        self.note("places", [places[node] for node in nodes])
        self.planned = True
        return nodes

    def wind_down(self) -> None:
        """After the last test, a runner still has its databases to drop."""
        self._clock.start_loading()

    def start(self, node: str) -> None:
        self._started, self._file = perf_counter(), node.partition("::")[0]
        self.is_over_budget = False
        if self._file in self._used:
            budget, self._used_before = self._request["budget"], _processor_time()
            used = sum(self._used.values())
            left = max(budget - used, _SMALLEST_SHARE * budget)
            self.is_over_budget = self._used[self._file] > left or used > _OVERDRAFT * budget
        self._clock.start(self._request.get("limits", {}).get(node))

    def finish(self, result: StepResult) -> bool:
        """Record a result, and say whether to go on."""
        self._clock.stop()
        if self.is_over_budget:
            result = _OVER_BUDGET
        elif self._file in self._used:
            waited = (perf_counter() - self._started) * _WAITING_COUNTS
            self._used[self._file] += max(_processor_time() - self._used_before, waited)
        if len(sys.modules) != self._proven:
            self._prove_origins()
        seconds, message = perf_counter() - self._started, result.message.replace(self._prefix, "")
        self.note(
            "result",
            [result.status, message, result.exception, seconds, self.tracer and self.tracer.end_test()],
        )
        if self._request.get("stop_early") and result.status in ("failed", "error"):
            self.note("stopped", True)
            return False
        return True

    def _prove_origins(self) -> None:
        self._proven = len(sys.modules)
        foreign = self._origins.foreign()
        if foreign:
            self.note("foreign", foreign)


def _resolve(steps: list[Any], cases: dict[str, list[str]], collected: Collection[str]) -> list[str]:
    """A case may hold the clock or a random value, and then has another id in each process.

    So an id that is not found stands for its function's cases, and after a crash the supervisor names the
    rest by their places among those.
    """
    nodes: list[str] = []
    named = {step for step in steps if isinstance(step, str)}
    expanded = set()
    for step in steps:
        if not isinstance(step, str):
            nodes += cases.get(step[0], [])[step[1] : step[1] + 1]
        elif step in collected:
            nodes.append(step)
        elif (function := step.partition("[")[0]) == step or function not in expanded:
            expanded.add(function)
            nodes += [node for node in cases.get(function, []) if node not in named]
    return nodes


def _start_tracer(root: str, paths: list[str] | None) -> Tracer | None:
    if not paths:
        return None
    from .tracing import Tracer

    return Tracer(root, paths)
