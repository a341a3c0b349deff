"""Run tests on many mutants, collecting the tests only once where that is sound."""

from collections.abc import Sequence

from testgen.frameworks.mutating import Coverage, Mutant, Variant
from testgen.frameworks.python.runner import replies
from testgen.frameworks.python.runner.runner import Runner
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Run, file_of
from testgen.workspace import Change

_TRACING_SLOWDOWN = 6
_CHEAP_LOADING = 0.03
"""Seconds. Below this, importing afresh on the direct path beats pytest's protocol after a swap."""
_GRACE, _MARGIN = 0.1, 4
"""A test may use this many processor seconds, plus this many times what it took under the tracer."""
_HEAVY_LOADING = 0.3
"""Seconds. A project that takes longer also imports late and fills caches, which any test that runs first pays for."""


class ForkedVariants:
    """A worker loads the tests, and for each mutant forks and swaps the changed part into the loaded module."""

    is_ordered = True

    def __init__(self, runner: Runner, change: Change, paths: Sequence[str]) -> None:
        self._runner, self._change, self._paths = runner, change, list(paths)
        self._limits: dict[str, float] = {}
        self._loading = 0.0
        self._direct = True

    def trace(
        self, files: Sequence[str], tests: Sequence[str] | None = None, budget: float | None = None
    ) -> tuple[Run, dict[str, Coverage]]:
        job = self._job(files)
        job |= {name: job[name] * _TRACING_SLOWDOWN for name in ("timeout", "loading")}
        job |= {"trace": self._paths, "select": tests}
        if budget is not None:
            job |= {"optional": list(files), "budget": budget, "timeout": min(job["timeout"], budget / 2)}
        (reply,) = self._runner.ask("Running the tests unchanged", job, 1, lambda _: {}, lambda _, sent: sent)
        run = replies.read_run(reply, own_settings=False)
        self._loading += float(reply.get("loading", [0, 0])[1])
        grace = self._loading if self._loading > _HEAVY_LOADING else _GRACE
        self._limits |= {test: grace + _MARGIN * outcome.seconds for test, outcome in run.outcomes.items()}
        self._direct &= bool(reply.get("direct"))
        return run, replies.read_coverage(reply, self._paths)

    def run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]:
        runs: dict[int, Run | None] = {}
        if not self._runner.launch.argv and (not self._direct or self._loading > _CHEAP_LOADING):
            swapped = {index: variant for index, variant in enumerate(variants) if variant.swap}
            runs |= self._ask(label, swapped, stop_early, swap=True)
        rest = {index: variant for index, variant in enumerate(variants) if runs.get(index) is None}
        runs |= self._ask(label, rest, stop_early, swap=False)
        return [run for _, run in sorted(runs.items()) if run]

    def _ask(
        self, label: str, variants: dict[int, Variant], stop_early: bool, *, swap: bool
    ) -> dict[int, Run | None]:
        queue = list(variants.values())
        if not queue:
            return {}
        job: Message = self._job(_files(queue)) | {"limits": self._limits}
        if swap:
            job |= {"kind": "swap", "mutated": sorted({v.mutant.path for v in queue if v.mutant})}
        is_light = not swap and self._loading <= _HEAVY_LOADING and not self._runner.launch.argv
        job["loading"] = (
            5 * _GRACE + _MARGIN * self._loading if is_light else job["loading"] * _TRACING_SLOWDOWN
        )

        def request(index: int) -> Message:
            variant, mutant = queue[index], queue[index].mutant
            overlay = job["overlay"] | ({mutant.path: mutant.content().decode("latin-1")} if mutant else {})
            how: Message = {"swap": mutant and swap_of(mutant)} if swap else {"paths": _files([variant])}
            return {"overlay": overlay, "select": variant.tests, "stop_early": stop_early, **how}

        def read(_: int, reply: Message) -> Run | None:
            lost = swap and "steps" not in reply
            return None if lost or reply.get("declined") else replies.read_run(reply, own_settings=True)

        return dict(zip(variants, self._runner.ask(label, job, len(queue), request, read), strict=True))

    def _job(self, files: Sequence[str]) -> Message:
        """What is the same for every mutant goes in `files`, which a worker compiles only once."""
        requests, laid = self._runner.requests, self._change.files
        same = {path: data for path, data in laid.items() if data is not None and path not in self._paths}
        job = requests.test_job(files, same, None) | {"plain": False}
        rest = Change(self._change.name, {path: data for path, data in laid.items() if path not in same})
        mutated = Change("mutated", dict.fromkeys(self._paths, b""))
        return (
            job | requests.solution_under_test(job, rest) | {"modules": requests.solution(mutated)["modules"]}
        )


def _files(variants: Sequence[Variant]) -> list[str]:
    return sorted({file_of(test) for variant in variants for test in variant.tests})


def swap_of(mutant: Mutant) -> Message | None:
    """The mutated part alone, so that it compiles by itself on its own lines and under its class's name."""
    if not (part := mutant.part):
        return None
    first = part.lines.start
    text = mutant.source.lines(first, part.lines[-1], mutant.edit)
    header = f"class {part.owner}:" if part.owner else "if True:"
    above = "\n" * (first - 2) + f"{header}\n" if text[0] in " \t" else "\n" * (first - 1)
    return {"path": mutant.path, "kind": part.kind, "line": first, "name": part.name, "source": above + text}
