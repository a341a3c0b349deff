"""Run a test program on mutants. Without a tracer, a trap tells whether any test gets to a statement."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from threading import Lock

from testgen.frameworks.languages import language_of
from testgen.frameworks.mutating import Coverage, Mutant, Statement, Variant
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.programs.reports import Launch, Report
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.records import FAILURES, Run, Selection, file_of, function_of
from testgen.frameworks.trees.language import TreeLanguage
from testgen.frameworks.trees.mutants import Mutable
from testgen.support.events import Progress
from testgen.workspace import Change

_SLOWDOWN, _LEAST_SECONDS = 4, 3.0
"""A mutant hangs if it takes this many times as long as the code as it is, and at least this long."""
_WORTH_WARMING = 3


class ProgramMutator:
    def __init__(self, framework: ProgramFramework) -> None:
        self._framework = framework

    def reads(self, path: str) -> bool:
        return path.endswith(self._framework.suffixes) and not path.endswith(".d.ts")

    def mutants(self, path: str, content: bytes, lines: Collection[int] | None = None) -> list[Mutant]:
        return _mutable(path, content).mutants(lines)

    def statements(self, path: str, content: bytes) -> list[Statement]:
        return _mutable(path, content).statements()

    def unloadable(self, change: Change, mutants: Sequence[Mutant]) -> set[Mutant]:
        return set()

    def variants(self, change: Change, paths: Sequence[str]) -> "ProgramVariants":
        return ProgramVariants(self._framework, change, paths)


class ProgramVariants:
    is_ordered = False

    def __init__(self, framework: ProgramFramework, change: Change, paths: Sequence[str]) -> None:
        self._framework, self._change, self._paths = framework, change, paths
        self._seconds = self._quiet_seconds = _LEAST_SECONDS
        self._controls: dict[tuple[str, ...], Report] = {}
        self._is_warm = framework.can_warm
        self._counting = Lock()

    def trace(
        self, files: Sequence[str], tests: Sequence[str] | None = None, budget: float | None = None
    ) -> tuple[Run, Mapping[str, Coverage]]:
        started, framework = time.monotonic(), self._framework
        wanted = [
            p
            for p in framework.test_files(also=files)
            if any(f == "." or f"{p}/".startswith(f"{f}/") for f in files)
        ]
        wanted = wanted if files else framework.test_files()
        wanted += [
            path for path in files if path not in wanted and framework.read(self._change, path) is not None
        ]
        seconds = PATIENCE * framework.test_timeout
        traced = framework.trace(Launch(self._change, wanted, None, seconds), self._paths) if wanted else None
        run = (
            traced[0]
            if traced
            else framework.run([self._change], Selection(wanted, tests, seconds, exact=True))[0]
        )
        elapsed = time.monotonic() - started
        slowest = max((outcome.seconds for outcome in run.outcomes.values()), default=0.0)
        # Rust does not time its tests, so there the whole run is the measure.
        self._seconds = max(self._seconds, _SLOWDOWN * (slowest or min(elapsed, framework.test_timeout)))
        self._quiet_seconds = max(self._quiet_seconds, 10 * _LEAST_SECONDS + _SLOWDOWN * elapsed)
        # A mutant meets the files in this order, and the nearest is likeliest to kill it.
        nearest = framework.bearing_on(self._change, self._change.with_files(dict.fromkeys(self._paths)))
        places = {path: place for place, path in enumerate(nearest)}
        asked = (t for t in run.outcomes if tests is None or t in tests or function_of(t) in tests)
        run = replace(
            run,
            outcomes={t: run.outcomes[t] for t in sorted(asked, key=lambda t: places.get(file_of(t), -1))},
        )
        return run, traced[1] if traced else dict.fromkeys(
            self._paths, Coverage({}, blind=frozenset(run.outcomes))
        )

    def run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]:
        """The code as it is runs once for each set of files, since no program here can put its tests in an order."""
        launches = [self._launch(variant, stop_early=stop_early) for variant in variants]
        mutated = [launch for launch, variant in zip(launches, variants, strict=True) if variant.mutant]
        done = 0

        def work(some: Sequence[Launch]) -> list[Report]:
            nonlocal done
            reports = self._reports(some)
            with self._counting:
                done += len(some)
                self._framework.listener(Progress(label, done, len(mutated), "mutants"))
            return reports

        size = max(-(-len(mutated) // self._framework.workers), _WORTH_WARMING) if self._is_warm else 1
        shares = [mutated[start : start + size] for start in range(0, len(mutated), size)]
        reports = chain.from_iterable(self._framework.for_each(shares, work))
        return [
            _as_run(next(reports) if variant.mutant else self._control(launch), variant)
            for launch, variant in zip(launches, variants, strict=True)
        ]

    def _launch(self, variant: Variant, *, stop_early: bool) -> Launch:
        mutant, tests = variant.mutant, list(dict.fromkeys(map(function_of, variant.tests)))
        change = self._change.with_files({mutant.path: mutant.content()} if mutant else {})
        files = sorted(set(map(file_of, tests)))
        return Launch(
            change, files, tests, self._seconds, is_mutant=stop_early, quiet_seconds=self._quiet_seconds
        )

    def _control(self, launch: Launch) -> Report:
        if (key := tuple(launch.files)) not in self._controls:
            self._controls[key] = self._framework.start(replace(launch, tests=None, is_mutant=False))
        return self._controls[key]

    def _reports(self, launches: Sequence[Launch]) -> list[Report]:
        """A warm process first shows that the tests pass in it on the code as it is."""
        reports: list[Report] = []
        while rest := launches[len(reports) :]:
            if self._is_warm and len(rest) > 1:
                files = sorted({path for launch in rest for path in launch.files})
                control, *some = self._framework.start_warm(
                    [replace(rest[0], change=self._change, files=files), *rest]
                ) or [Report()]
                passed = {test for test, outcome in control.outcomes.items() if outcome.status == "passed"}
                needed = {test for launch in rest for test in launch.tests or ()}
                is_sound = not any(outcome.status in FAILURES for outcome in control.outcomes.values())
                self._is_warm = bool(some) and is_sound and needed <= set(map(function_of, passed))
                reports += some if self._is_warm else []
                self._controls |= {(path,): control for path in files if self._is_warm}
            else:
                reports.append(self._framework.start(rest[0]))
        return reports


def _as_run(report: Report, variant: Variant) -> Run:
    """One that hangs or crashes was noticed by whichever of its tests had not yet passed."""
    ran = report.outcomes
    outcomes = {test: ran[test] for test in variant.tests if test in ran}
    functions = set(map(function_of, variant.tests))
    # A failure may come under another id than a pass: a test that fails before it gets to its subtests.
    strays = {function_of(t): o for t, o in ran.items() if t not in outcomes and o.status in FAILURES}
    waiting = [test for test in variant.tests if test not in outcomes]
    outcomes |= {
        test: strays[function_of(test)] for test in waiting if function_of(test) in functions & {*strays}
    }
    if report.cut_short and not any(outcome.status in FAILURES for outcome in outcomes.values()):
        outcomes[(waiting or variant.tests)[0]] = next(iter(report.cut_short.values()))
    late = {
        path: why for path, why in report.errors.items() if any(file_of(test) == path for test in outcomes)
    }
    errors = (f"{path}: {why}" for path, why in report.errors.items() if path not in late)
    return Run(outcomes, "\n".join(errors))


def _mutable(path: str, content: bytes) -> Mutable:
    language = language_of(path)
    assert isinstance(language, TreeLanguage)
    return Mutable(language, path, content)
