"""Run one suite against many variants of one file, collecting the tests only once where that is sound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.python.runner import replies
from testgen.frameworks.python.runner.records import Coverage, Swap
from testgen.frameworks.python.runner.runner import NO_FILES, Runner
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Run
from testgen.workspace import Change

_TRACING_SLOWDOWN = 6
_CHEAP_LOADING = 0.03
"""Seconds. Below this, importing afresh on the direct path beats pytest's protocol after a swap."""
_GRACE, _MARGIN = 0.1, 4
"""A test may use this many processor seconds, plus this many times what it took under the tracer."""


@dataclass(frozen=True)
class Variant:
    """Some tests to run, in this order, on other content for the file."""

    tests: Sequence[str]
    content: Callable[[], bytes]
    swap: Callable[[], Swap | None] | None = None
    """Gives the one part that differs (None if none does). Without it, the file is imported afresh."""


class Variants:
    def __init__(
        self,
        runner: Runner,
        solution: Change,
        path: str,
        tests: Sequence[str],
        *,
        files: Mapping[str, bytes] = NO_FILES,
        select: Sequence[str] | None = None,
    ) -> None:
        self._runner, self._path, self._select = runner, path, select
        self._job: Message = runner.requests.test_job(tests, files, None) | {"plain": False, "path": path}
        self._job |= runner.requests.solution_under_test(self._job, solution)

    @cached_property
    def baseline(self) -> Run:
        """The tests on the solution as it is."""
        return replies.read_run(self._traced, own_settings=False)

    @cached_property
    def coverage(self) -> Coverage:
        return replies.read_coverage(self._traced)

    def run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]:
        """One run per variant. With `stop_early`, each ends at its first failure."""
        runs: dict[int, Run | None] = {}
        if not self._traced.get("direct") or self.coverage.loading_seconds > _CHEAP_LOADING:
            swapped = {index: variant for index, variant in enumerate(variants) if variant.swap}
            runs.update(self._ask(label, self._swap_job, swapped, stop_early))
        rest = {index: variant for index, variant in enumerate(variants) if runs.get(index) is None}
        runs.update(self._ask(label, self._fresh_job, rest, stop_early))
        return [run for _, run in sorted(runs.items()) if run]

    def _ask(
        self, label: str, job: Message, variants: dict[int, Variant], stop_early: bool
    ) -> dict[int, Run | None]:
        queue = list(variants.values())

        def request(index: int) -> Message:
            variant = queue[index]
            overlay = job["overlay"] | {self._path: variant.content().decode("latin-1")}
            common: Message = {"overlay": overlay, "select": variant.tests, "stop_early": stop_early}
            if job["kind"] == "swap":
                swap = variant.swap and variant.swap()
                return common | {"swap": swap and vars(swap)}
            files = sorted({test.partition("::")[0] for test in variant.tests})
            return common | {"paths": files}

        def read(_: int, reply: Message) -> Run | None:
            lost = job["kind"] == "swap" and "steps" not in reply
            return None if lost or reply.get("declined") else replies.read_run(reply, own_settings=True)

        return dict(zip(variants, self._runner.ask(label, job, len(queue), request, read), strict=True))

    @cached_property
    def _traced(self) -> Message:
        slower: Message = {name: self._job[name] * _TRACING_SLOWDOWN for name in ("timeout", "loading")}
        job = self._job | slower | {"trace": self._path, "select": self._select}
        return self._runner.ask("Running the tests unchanged", job, 1, lambda _: {}, lambda _, reply: reply)[
            0
        ]

    @cached_property
    def _fresh_job(self) -> Message:
        limits = {
            node: _GRACE + _MARGIN * outcome.seconds for node, outcome in self.baseline.outcomes.items()
        }
        loading = 5 * _GRACE + _MARGIN * self.coverage.loading_seconds
        return self._job | {"limits": limits, "loading": loading}

    @cached_property
    def _swap_job(self) -> Message:
        return self._job | {"kind": "swap", "limits": self._fresh_job["limits"]}
