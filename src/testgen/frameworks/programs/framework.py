"""Run a test program so that one test's fault, hang or crash costs no other test its outcome."""

import hashlib
import posixpath
import re
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from threading import Event, Lock
from typing import TypeVar

from testgen import roles
from testgen.frameworks.languages import language_of
from testgen.frameworks.mutating import Coverage, Mutator
from testgen.frameworks.programs.copy import KeptCopy
from testgen.frameworks.programs.reports import Launch, Report, Signs, Watchdog, last_words
from testgen.frameworks.programs.toolchain import Toolchain
from testgen.frameworks.records import (
    FAILURES,
    HELPERS,
    NOT_BUILT,
    WHOLE_RUN,
    Outcome,
    Run,
    Selection,
    file_of,
    function_of,
)
from testgen.frameworks.watching import Watcher
from testgen.sandbox import Completed, Sandbox
from testgen.support.errors import InputError
from testgen.support.events import Listener
from testgen.support.processes import usable_cores
from testgen.workspace import UNCHANGED, Change, Project
from testgen.workspace.base import content
from testgen.workspace.copying import Snapshot, snapshot_of
from testgen.workspace.listing import list_files

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_COPIES = 4
_MAX_BUILDS = 12
"""Each fault that is taken out may bring another to light: an import that is now unused, or a helper's callers."""
_MAX_ENDINGS = 10
"""To find a test that hangs takes a hang for each halving. After this many, all that are left count as hanging."""
_NOT_STARTED = (126, 127)
_ZONES = ("Pacific/Kiritimati", "America/Adak", "Asia/Kathmandu")


class ProgramFramework(ABC):
    name: str
    suffixes: tuple[str, ...]
    lacks: tuple[str, ...] = ("probes", "fast path", "held-back cases", "a watch on comparisons")
    signs: Signs
    comparer = None
    is_parallel = True
    """Whether a further copy is worth its first build."""

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        test_timeout: float,
        listener: Listener,
        leave_out: Collection[str] = (),
    ) -> None:
        self.project, self.test_timeout, self.listener = project, test_timeout, listener
        self.folder = project.folder
        self._sandbox, self._leave_out = sandbox, leave_out
        self._copies: list[KeptCopy] = []
        self._idle: list[KeptCopy] = []
        self._opening, self._interrupted = Lock(), Event()
        self._wholes: dict[str, Run] = {}
        """What the project's own command last made of each change, by its digest."""

    @abstractmethod
    def equip(self, copy: KeptCopy) -> Toolchain:
        """Find the programs and the dependencies. Raises `InputError` for what is missing."""

    @abstractmethod
    def command(self, launch: Launch, copy: KeptCopy) -> str:
        """A line of shell, to run in the framework's folder."""

    @abstractmethod
    def report(self, launch: Launch, copy: KeptCopy, done: Completed) -> Report: ...

    @abstractmethod
    def holds_tests(self, path: str) -> bool:
        """Whether the project's command looks for tests in a file of its folder."""

    def formatter(self, path: str, copy: KeptCopy) -> str:
        """A command that rewrites the file in the project's style, if the project has one."""
        return ""

    @property
    def left_out(self) -> Sequence[str]:
        return ()

    @property
    def can_warm(self) -> bool:
        return False

    def trace(self, launch: Launch, paths: Sequence[str]) -> tuple[Run, Mapping[str, Coverage]] | None:
        """A run that also says which lines of these files its tests reach, where that can be had."""
        return None

    def start_warm(self, launches: Sequence[Launch]) -> list[Report]:
        """Several mutants of one change in one process, which spares each the runner's start. It may do only some."""
        raise NotImplementedError

    @property
    def mutator(self) -> Mutator | None:
        from testgen.frameworks.programs.mutants import ProgramMutator

        return ProgramMutator(self)

    @property
    def watcher(self) -> Watcher | None:
        from testgen.frameworks.programs.cheats import ProgramWatcher

        return ProgramWatcher(self)

    @property
    def fingerprint(self) -> str:
        with self.copy() as copy:
            programs = [(str(path), path.stat().st_mtime_ns) for path in copy.toolchain.programs]
        facts = (self.snapshot.digest(), self.project.test_command, self.folder, programs, self._sandbox.name)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    @cached_property
    def snapshot(self) -> Snapshot:
        return snapshot_of(self.project, self._leave_out)

    @cached_property
    def files(self) -> list[str]:
        return [path for path in list_files(self.project.root) if not self._is_left_out(path)]

    def read(self, change: Change, path: str) -> bytes | None:
        if path in change.files:
            return change.files[path]
        return None if self._is_left_out(path) else content(self.project.root, path)

    def files_under(self, change: Change) -> list[str]:
        return [
            path
            for path in dict.fromkeys([*self.files, *change.files])
            if change.files.get(path, b"") is not None
        ]

    def test_files(self, also: Sequence[str] = ()) -> list[str]:
        paths = dict.fromkeys([*self.files, *also])
        return [path for path in paths if self.project.owns(path) and self.holds_tests(path)]

    def bearing_on(self, before: Change, after: Change) -> list[str]:
        """All of them, the nearest first. These programs spend their time on starting and building, not on tests."""
        changed = [p for p in {*before.files, *after.files} if self.read(before, p) != self.read(after, p)]
        stems = {posixpath.basename(path).partition(".")[0] for path in changed}

        def distance(path: str) -> tuple[bool, int]:
            is_named = re.split(r"\.|_test", posixpath.basename(path))[0] in stems
            return not is_named, -max(
                (len(posixpath.commonpath([path, other])) for other in changed), default=0
            )

        return sorted(self.test_files(), key=distance)

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        return language_of(path).list_tests(path, source) if path.endswith(self.suffixes) else {}

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        return self.for_each(
            changes, lambda change: self._recalled(change, selection) or self._run(change, selection)
        )

    def formatted(self, path: str, source: bytes) -> bytes:
        """As it was, where there is no formatter or that refuses it."""
        with self.copy() as copy:
            copy.lay(UNCHANGED.with_files({path: source}))
            if (formatter := self.formatter(path, copy)) and not copy.run(
                formatter, self.folder, {}
            ).exit_code:
                return copy.read(copy.root / path) or source
        return source

    def close(self) -> None:
        for copy in self._copies:
            copy.close()
        self._copies, self._idle = [], []

    @contextmanager
    def copy(self) -> Iterator[KeptCopy]:
        with self._opening:
            if not self._idle:
                self._copies.append(copy := KeptCopy(self.project, self.snapshot, self._sandbox, self.name))
                try:
                    copy.toolchain = self.equip(copy)
                except BaseException:
                    self._copies.pop().close()
                    raise
                self._idle.append(copy)
            copy = min(self._idle, key=self._copies.index)
            self._idle.remove(copy)
        try:
            yield copy
        finally:
            self._idle.append(copy)

    @property
    def workers(self) -> int:
        """Tests that share a service take turns anyway."""
        is_shared = self.project.services or self.project.network
        return min(usable_cores(), _MAX_COPIES) if self.is_parallel and not is_shared else 1

    def for_each(self, items: Sequence[Item], work: Callable[[Item], Result]) -> list[Result]:
        if min(len(items), self.workers) <= 1:
            return list(map(work, items))
        pool = ThreadPoolExecutor(self.workers)
        try:
            return list(pool.map(work, items))
        except BaseException:
            self._interrupted.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            self._interrupted.clear()

    def start(self, launch: Launch) -> Report:
        with self.copy() as copy:
            copy.lay(launch.change)
            done = self.execute(self.command(launch, copy), launch, copy)
            return self.checked(self.report(launch, copy, done), copy, done)

    def execute(self, line: str, launch: Launch, copy: KeptCopy) -> Completed:
        zone = {"TZ": _ZONES[launch.moment % len(_ZONES)]} if launch.moment else {}
        watchdog = Watchdog(copy.scratch, self.signs, launch)
        done = copy.run(line, self.folder, zone, lambda: self._interrupted.is_set() or watchdog())
        if self._interrupted.is_set():
            raise KeyboardInterrupt
        return done

    def checked(self, report: Report, copy: KeptCopy, done: Completed) -> Report:
        """A program that fails has failed, even if it names no test."""
        is_explained = (
            report.errors or report.cut_short or any(o.status in FAILURES for _, o in report.results)
        )
        if (done.exit_code or done.timed_out) and not is_explained:
            said = last_words(copy.secrets.hide(copy.text("output")))
            if done.exit_code in _NOT_STARTED and not report.results:
                raise InputError(
                    f"The test command could not start ({said}). Install that, or give --test-command."
                )
            how = (
                "ran out of time"
                if done.timed_out
                else f"exited with {done.exit_code}, though no test failed"
            )
            report.errors[WHOLE_RUN] = f"{self.name} {how}. It said: {said}"
        hide = copy.secrets.hide
        report.results = [(hide(test), replace(o, message=hide(o.message))) for test, o in report.results]
        report.errors = {path: hide(why) for path, why in report.errors.items()}
        report.faults = [replace(fault, message=hide(fault.message)) for fault in report.faults]
        report.cut_short = {path: replace(o, message=hide(o.message)) for path, o in report.cut_short.items()}
        return report

    def built(self, launch: Launch) -> tuple[Launch, Report]:
        """Start it without those parts of the test side that do not compile. They are reported as errors."""
        unbuilt: dict[str, Outcome] = {}
        for _ in range(_MAX_BUILDS):
            report, mended = self.start(launch), dict[str, bytes]()
            for path in dict.fromkeys(fault.path for fault in report.faults):
                source = self.read(launch.change, path) or b""
                if self._is_test_side(path, source):
                    why = {fault.offset: fault.message for fault in report.faults if fault.path == path}
                    rest, lost = language_of(path).without_faults(path, source, why)
                    mended |= {path: rest} if rest != source else {}
                    names = lost or {next(iter(why)): HELPERS} if rest != source else {}
                    for offset, name in names.items():
                        unbuilt.setdefault(f"{path}::{name}", Outcome("error", NOT_BUILT, why[offset]))
            if not mended:
                break
            launch = replace(launch, change=launch.change.with_files(mended), is_retry=True)
        hit = {file_of(test) for test in unbuilt if not test.endswith(HELPERS)}
        told = {t: o for t, o in unbuilt.items() if not (t.endswith(HELPERS) and file_of(t) in hit)}
        report.results += [
            (test, outcome) for test, outcome in told.items() if file_of(test) not in report.errors
        ]
        return replace(launch, is_retry=False), report

    def relative(self, path: str) -> str:
        """For the command line. The `./` keeps a name from being read as an option."""
        return shlex.quote(f"./{posixpath.relpath(path, self.folder)}".removesuffix("/."))

    def in_workspace(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path))

    def wanted_files(self, launch: Launch) -> Sequence[str]:
        paths = self.files_under(launch.change)
        return launch.files or [path for path in paths if self.project.owns(path) and self.holds_tests(path)]

    def _run(self, change: Change, selection: Selection) -> Run:
        files = list(selection.files or dict.fromkeys(map(file_of, selection.tests or ())))
        tests = None if selection.tests is None else list(dict.fromkeys(map(function_of, selection.tests)))
        errors = {path: "there is no such file" for path in files if self.read(change, path) is None}
        present, outcomes = [path for path in files if path not in errors], {}
        if (present or not files) and tests != []:
            # The clock is the wall's, so a busy machine needs some slack.
            seconds = selection.seconds or 2 * self.test_timeout
            moment = selection.moment or selection.seed
            deadline = time.monotonic() + selection.run_seconds
            launch, report = self.built(
                Launch(change, present, tests, seconds, selection.unfiltered, moment, deadline=deadline)
            )
            outcomes = self._completed(launch, report)
            if time.monotonic() > deadline:
                return Run({}, f"{self.name} did not finish in {selection.run_seconds:g} s (--run-timeout).")
            errors |= {
                path: why for path, why in report.errors.items() if not files or path in (*files, WHOLE_RUN)
            }
        lines = (
            f"{path}: " * (path != WHOLE_RUN) + " ".join(why.split()) for path, why in sorted(errors.items())
        )
        run = Run(selected(outcomes, files, selection.tests), "\n".join(lines))
        if not files:
            self._wholes[change.digest] = run
        return run

    def _recalled(self, change: Change, selection: Selection) -> Run | None:
        """What a suite did among all the project's tests stands. Alone, it might pass where that command fails."""
        whole = self._wholes.get(change.digest)
        if not (whole and selection.unfiltered and selection.files):
            return None
        outcomes = selected(whole.outcomes, selection.files, selection.tests)
        sources = {path: self.read(change, path) or b"" for path in selection.files}
        written = selection.tests or [
            test for path, data in sources.items() for test in self.list_tests(path, data)
        ]
        aside = {test for path, data in sources.items() for test in language_of(path).set_aside(path, data)}
        is_whole = {*map(function_of, written)} <= {*map(function_of, outcomes)} and set(sources) <= {
            *map(file_of, outcomes)
        }
        is_filtered = any(o.status == "skipped" and function_of(t) not in aside for t, o in outcomes.items())
        was_slow = any(
            o.status == "timeout" for o in outcomes.values()
        )  # perhaps for the company that it had
        errors = {path: why for path, why in whole.unloaded.items() if path in sources}
        if not is_whole or is_filtered or was_slow or WHOLE_RUN in whole.unloaded:
            return None
        return Run(outcomes, "\n".join(f"{path}: {why}" for path, why in errors.items()))

    def _completed(self, launch: Launch, report: Report) -> dict[str, Outcome]:
        """Run again what a hang or a crash cut off, in halves until the test that does it stands alone."""
        outcomes, endings = report.outcomes, dict(report.cut_short)

        def left_of(tests: Sequence[str]) -> list[str]:
            ran = set(map(function_of, outcomes))
            return [test for test in tests if test not in ran]

        written = [
            t for path in endings for t in self.list_tests(path, self.read(launch.change, path) or b"")
        ]
        left = left_of([test for test in written if launch.tests is None or test in launch.tests])
        groups, failures = ([left] if len(left) < len(written) else _halves(left)), 0
        seconds = min(launch.seconds, self.test_timeout)
        while groups and failures < _MAX_ENDINGS and time.monotonic() < launch.deadline:
            if not (group := groups.pop()):
                continue
            files = list(dict.fromkeys(map(file_of, group)))
            again = self.start(replace(launch, files=files, tests=group, seconds=seconds, is_retry=True))
            outcomes |= selected(again.outcomes, files, group)
            rest = [test for test in left_of(group) if file_of(test) in again.cut_short]
            failures += bool(rest)
            if len(group) == len(rest) == 1:
                outcomes[rest[0]] = again.cut_short[files[0]]
            else:
                groups += [rest] if len(rest) < len(group) else _halves(rest)
            report.errors |= again.errors
        outcomes |= {test: endings[file_of(test)] for group in groups for test in group}
        if endings and not any(outcome.status in FAILURES for outcome in outcomes.values()):
            report.errors |= {path: outcome.message for path, outcome in endings.items()}
        return outcomes

    def _is_test_side(self, path: str, source: bytes) -> bool:
        is_of_tests = roles.role(self.project.root, path) == roles.TESTS or bool(
            self.list_tests(path, source)
        )
        return path.endswith(self.suffixes) and is_of_tests

    def _is_left_out(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{other}/") for other in self._leave_out)


def selected(
    outcomes: Mapping[str, Outcome], files: Sequence[str], tests: Sequence[str] | None
) -> dict[str, Outcome]:
    """In the order asked for."""
    if tests is None:
        return {test: outcome for test, outcome in outcomes.items() if not files or file_of(test) in files}
    place = {test: number for number, test in enumerate(tests)}
    chosen = {test: place.get(test, place.get(function_of(test))) for test in outcomes}
    wanted = sorted(
        (number, order, test) for order, (test, number) in enumerate(chosen.items()) if number is not None
    )
    return {test: outcomes[test] for *_, test in wanted}


def _halves(tests: list[str]) -> list[list[str]]:
    return [tests[len(tests) // 2 :], tests[: len(tests) // 2]]
