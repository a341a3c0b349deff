"""Run the slices of some test files as probes, in the sandbox and within a budget."""

import difflib
import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.framework import PythonFramework
from testgen.frameworks.python.probes.results import canonical
from testgen.frameworks.python.probes.slices import Slice
from testgen.frameworks.python.probes.writing import MARK, RAISED, with_probes
from testgen.frameworks.records import Run, Selection, file_of
from testgen.workspace import Change

SECONDS_A_PROBE = 2.0
SECONDS_A_SOLUTION = 4.0
"""Of processor time, shared by the files. Probes that have not begun by then are dropped."""

Lines = Mapping[str, Collection[int]]
"""By path."""


@dataclass(frozen=True)
class Seen:
    result: str
    step: int
    """The last of the slice's statements that began."""


@dataclass(frozen=True)
class ProbedFile:
    """A test file, and the slices of its tests, in the order to run them."""

    name: str
    path: str
    source: str
    slices: Sequence[Slice]
    support: Mapping[str, bytes] = field(default_factory=dict)

    def key(self, piece: Slice) -> str:
        return f"{self.name}::{piece.name}"

    def only(self, keys: Collection[str]) -> "ProbedFile":
        return replace(self, slices=[piece for piece in self.slices if self.key(piece) in keys])


def observe(
    framework: Framework, files: Sequence[ProbedFile], changes: Sequence[Change], seed: int = 0
) -> list[dict[str, Seen]]:
    """For each change, what the slices gave, by key. One that hangs, crashes or cannot be set up is missing."""
    contents, tests = _laid_out(files)
    if not tests or not changes:
        return [{} for _ in changes]
    paths = list(dict.fromkeys(map(file_of, tests)))
    selection = Selection(
        paths, list(tests), SECONDS_A_PROBE, seed=seed, optional=paths, budget=SECONDS_A_SOLUTION
    )
    runs = for_probes(framework).run([change.with_files(contents) for change in changes], selection)
    return [_read(run, tests) for run in runs]


def trace(
    framework: Framework, files: Sequence[ProbedFile], change: Change, lines: Lines
) -> tuple[dict[str, Seen], dict[str, list[str]]]:
    """What the slices give on one change, and which of these lines each runs."""
    contents, tests = _laid_out(files)
    paths = list(dict.fromkeys(map(file_of, tests)))
    run, reached = lines_reached(
        for_probes(framework), change.with_files(contents), paths, list(tests), lines
    )
    return _read(run, tests), {key: reached.get(test, []) for test, key in tests.items()}


def lines_reached(
    framework: Framework, change: Change, paths: Sequence[str], tests: Sequence[str] | None, lines: Lines
) -> tuple[Run, dict[str, list[str]]]:
    """A run, and which of the lines each test runs, as `path:line`.

    A test that may run them unseen, as in a subprocess or while its file loads, is given `path:0`.
    """
    if not paths or not framework.mutator:
        return Run({}), {}
    run, coverage = framework.mutator.variants(change, list(lines)).trace(paths, tests, SECONDS_A_SOLUTION)
    reached: dict[str, list[str]] = {test: [] for test in run.outcomes}
    for path, ran in coverage.items():
        wanted = set(lines[path])
        for test, found in reached.items():
            own = wanted & ran.by_test.get(test, frozenset())
            is_unseen = test in ran.blind or wanted & (ran.loading | ran.shared)
            found += [f"{path}:{line}" for line in sorted(own) or [0] * bool(is_unseen)]
    return run, reached


def changed_lines(before: bytes, after: bytes) -> tuple[list[int], list[int]]:
    """The lines of each version that differ. Where one version has none, those on either side stand for them."""
    matcher = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines())
    spans = [span for tag, *span in matcher.get_opcodes() if tag != "equal"]
    old, new = (
        [line for span in spans for line in range(span[at] + 1, span[at + 1] + 1) or (span[at], span[at] + 1)]
        for at in (0, 2)
    )
    return old, new


def for_probes(framework: Framework) -> Framework:
    assert isinstance(framework, PythonFramework)
    return framework.for_probes


def _laid_out(files: Sequence[ProbedFile]) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files to write, and the key of each test in them. One process serves all, as starting it costs most."""
    contents: dict[str, bytes] = {}
    tests: dict[str, str] = {}
    for number, file in enumerate(file for file in files if file.slices):
        folder, name = posixpath.split(file.path)
        path = posixpath.join(folder, f"test_{number}_{name}") if file.path in contents else file.path
        source, names = with_probes(file.source, file.slices)
        contents = {**file.support, **contents, path: source.encode(errors="backslashreplace")}
        tests |= {f"{path}::{name}": file.key(piece) for name, piece in zip(names, file.slices, strict=True)}
    return contents, tests


def _read(run: Run, tests: Mapping[str, str]) -> dict[str, Seen]:
    seen = {}
    for test, outcome in run.outcomes.items():
        step, _, result = outcome.message.partition(" ")
        # A result that holds the probe's own name, as a temporary folder's does, would be another in a test.
        if test in tests and outcome.exception == RAISED and step.isdigit() and MARK not in result:
            seen[tests[test]] = Seen(canonical(result), int(step))
    return seen
