"""Compare two versions on variations of the tests that reach the change.

These bring what a direct call lacks: fixtures, a database, an HTTP client, a subprocess.
"""

import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from testgen.frameworks.comparing import NOISE, ChangedFunction, Comparison, Difference, Versions
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.probes.results import INSTANCE, is_value, same
from testgen.frameworks.python.probes.slices import Slice, slices_of
from testgen.frameworks.python.probes.variations import variations
from testgen.frameworks.records import file_of, function_of
from testgen.support.errors import InputError
from testgen.support.files import decode
from testgen.support.turns import in_turn
from testgen.vetting.probes.observing import ProbedFile, Seen, lines_reached, observe, trace

_MAX_FILES, _MAX_TESTS, _BATCH, _BATCHES, _SUSPECTS = 12, 16, 150, 3, 12
_SEEDS = (1, 2, 3)
_MISFITS = tuple(f"raises {name}" for name in ("TypeError", "AttributeError", "NameError", "RecursionError"))
_FLOAT = re.compile(r"""(?<![\w."'])(\d+\.\d+(?:e[-+]?\d+)?)(?![\w."'])""")
Probe = tuple[ProbedFile, Slice]
Origin = tuple[str, str, int]
"""The file, test and assertion that a probe was cut from."""


def compare_on_tests(
    framework: Framework, versions: Versions, comparison: Comparison, deadline: float
) -> None:
    """Adds to what direct calls have shown, for the functions in which those found no difference."""
    blamed = {difference.function for difference in comparison.differences}
    lines = _lines_of([function for function in comparison.changed if function not in blamed])
    originals = list(_slices(framework, versions, lines)) if lines else []
    varied = in_turn([_varied(probe, comparison) for probe in originals])
    trial = _Trial(framework, versions, comparison)
    for turn in range(_BATCHES):
        batch = [*(() if turn else originals[: _BATCH // 2]), *islice(varied, _BATCH)]
        if time.monotonic() > deadline:
            comparison.out_of_time |= bool(batch)
            return
        if not batch or trial.finds_a_difference(batch):
            return


@dataclass
class _Trial:
    framework: Framework
    versions: Versions
    comparison: Comparison
    ignored: set[Origin] = field(default_factory=set)
    """Slices whose results say nothing, however they are varied."""

    def finds_a_difference(self, batch: Sequence[Probe]) -> bool:
        comparison, files = self.comparison, _files(batch)
        [old] = observe(self.framework, files, [self.versions.old])
        new, ran = trace(self.framework, files, self.versions.new, _lines_of(comparison.changed))
        blamed, suspects = {difference.function for difference in comparison.differences}, []
        for file, piece in batch:
            if (key := file.key(piece)) not in old or key not in new:
                comparison.dropped += 1
            elif old[key].result not in _MISFITS:
                functions = _functions(comparison, ran[key])
                comparison.probes += 1
                comparison.lines_run |= _numbers(ran[key])
                if _differ(old[key], new[key]) and blamed.isdisjoint(functions):
                    suspects.append((file, piece))
                    # The test passes on both, so here objects that are equal are merely shown in another way.
                    if not piece.edit and _shows_an_object(old[key]):
                        self.ignored.add(_origin((file, piece)))
        suspects = [probe for probe in suspects if _origin(probe) not in self.ignored]
        suspects = sorted(suspects, key=lambda probe: (len(probe[1].source), probe[1].source))[:_SUSPECTS]
        steady = self._steady(suspects, old, new)
        comparison.dropped += len(suspects) - len(steady)
        for file, piece in steady[:1]:
            key, test = file.key(piece), f"{file.path}::{piece.test}"
            function = next(iter(_functions(comparison, ran[key])), comparison.changed[0])
            code = "; ".join(line.strip() for line in piece.source.split("\n")).replace(":; ", ": ")
            comparison.differences.append(Difference(function, code, old[key].result, new[key].result, test))
        return bool(steady)

    def _steady(self, suspects: Sequence[Probe], *first: dict[str, Seen]) -> list[Probe]:
        """Those that each version answers alike on another day, in another zone, and with sets in another order."""
        for seed in _SEEDS if suspects else ():
            again = observe(self.framework, _files(suspects), [self.versions.old, self.versions.new], seed)
            for file, piece in suspects:
                key = file.key(piece)
                if any(now.get(key) != was[key] for was, now in zip(first, again, strict=True)):
                    self.ignored.add(_origin((file, piece)))
        return [probe for probe in suspects if _origin(probe) not in self.ignored]


def _origin(probe: Probe) -> Origin:
    return probe[0].path, probe[1].test, probe[1].number


def _lines_of(functions: Sequence[ChangedFunction]) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for function in functions:
        lines.setdefault(function.path, []).extend(function.lines)
    return lines


def _slices(framework: Framework, versions: Versions, lines: dict[str, list[int]]) -> Iterator[Probe]:
    """Of the tests that run changed lines, beginning with those that add most to the ones before."""
    run, reached = lines_reached(framework, versions.new, versions.tests[:_MAX_FILES], None, lines)
    by_test: dict[str, set[str]] = {}
    for test in filter(reached.get, run.outcomes):
        by_test.setdefault(function_of(test), set()).update(reached[test])
    covered, drafts = set[str](), {}
    for _ in range(min(_MAX_TESTS, len(by_test))):
        test = max(by_test, key=lambda each: (len(by_test[each] - covered), len(by_test[each])))
        covered |= by_test.pop(test)
        with suppress(InputError):
            if (path := file_of(test)) not in drafts:
                source = decode(framework.read(versions.new, path) or b"", path)
                drafts[path] = ProbedFile(path, path, source, []), Draft(source, path, "")
            file, draft = drafts[path]
            if (function := draft.functions.get(test.partition("::")[2])) and path not in versions.paths:
                yield from ((file, piece) for piece in slices_of(function))


def _varied(probe: Probe, comparison: Comparison) -> Iterator[Probe]:
    return ((probe[0], varied) for varied in variations(probe[1], comparison.boundaries))


def _files(probes: Sequence[Probe]) -> list[ProbedFile]:
    files = {file.path: file for file, _ in probes}
    return [replace(file, slices=[p for f, p in probes if f is file]) for file in files.values()]


def _differ(old: Seen, new: Seen) -> bool:
    if same(old.result, new.result) or (old.result.startswith(INSTANCE) and new.result.startswith(INSTANCE)):
        return False
    ours, theirs = _FLOAT.split(old.result), _FLOAT.split(new.result)
    numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=False)
    return ours[::2] != theirs[::2] or not all(math.isclose(a, b, rel_tol=NOISE) for a, b in numbers)


def _shows_an_object(seen: Seen) -> bool:
    return is_value(seen.result) and bool(re.search(r"\w\(|<\w", seen.result.replace("Decimal(", "")))


def _numbers(ran: Sequence[str]) -> set[tuple[str, int]]:
    return {(path, int(line)) for path, _, line in (each.rpartition(":") for each in ran)}


def _functions(comparison: Comparison, ran: Sequence[str]) -> list[ChangedFunction]:
    numbers = _numbers(ran)
    return [each for each in comparison.changed if any((each.path, line) in numbers for line in each.lines)]
