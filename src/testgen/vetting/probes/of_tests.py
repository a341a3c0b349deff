"""Probes of any test: vary the drafts, the description's code and the project's tests, and see what each fix gives.

All of them run once on the base, under a tracer. Only those that can meet a change go on to the witnesses.
"""

import ast
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, Literal

from testgen.frameworks.python.drafts.cases import Case, got_to_run
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.probes.described import described_tests
from testgen.frameworks.python.probes.results import is_value, same
from testgen.frameworks.python.probes.slices import Slice, slices_of
from testgen.frameworks.python.probes.variations import constants_in, variations
from testgen.frameworks.python.syntax import is_docstring
from testgen.frameworks.records import file_of, function_of
from testgen.support.errors import InputError
from testgen.support.files import decode
from testgen.support.turns import in_turn
from testgen.vetting.evidence.runs import runnable_source
from testgen.vetting.executions import Executions
from testgen.vetting.probes.observing import ProbedFile, Seen, changed_lines, lines_reached, observe, trace
from testgen.workspace import Change

DESCRIPTION = "description"
"""The name of the draft that holds the description's code."""
MAX_PROBES = 400
MAX_WITNESSES = 12
_OLD_FILES = 3
_OLD_TESTS = 6
_REPEATERS = 2
_NOT_SET_UP = ("raises NameError", "raises ImportError", "raises ModuleNotFoundError")

Origin = Literal["draft", "description", "project"]


@dataclass(frozen=True, eq=False)
class VariedTest:
    """One probe, and what it gave."""

    key: str
    piece: Slice
    origin: Origin
    seen: Mapping[str, Seen]
    """By witness."""
    before: Seen | None
    lines: frozenset[str]
    """The changed lines that it runs on the base."""

    @cached_property
    def ballots(self) -> dict[str, str]:
        """Results that no test would tell apart are spelt alike."""
        spellings = [self.before.result] if self.before else []
        spellings += sorted({each.result for each in self.seen.values()})
        return {name: next(s for s in spellings if same(s, each.result)) for name, each in self.seen.items()}

    @property
    def changed_by(self) -> list[str]:
        """The witnesses that give something else than the old code did."""
        return [name for name, result in self.ballots.items() if self.before and result != self.before.result]


@dataclass(frozen=True)
class Seeds:
    """The files that probes are cut from."""

    drafts: Sequence[Draft]
    target: Target
    executions: Executions
    baseline: Change

    @cached_property
    def described(self) -> Draft | None:
        trees, task = [draft.tree for draft in self.drafts], self.target.task
        source = described_tests(task.description, trees, unittest=self.target.unittest)
        # A project's runner may need the folder of a draft to be one of its applications.
        stem, suffix = posixpath.splitext(self.target.suite)
        return _parsed(source, DESCRIPTION, f"{stem}_described{suffix}") if source else None

    def of_project(self, path: str) -> Draft | None:
        """One of the project's own test files, as if all of its tests were drafted."""
        content = self.executions.framework.read(self.baseline, path) if path.endswith(".py") else None
        return _parsed(content, path, path) if content else None


def probe_tests(
    seeds: Seeds, cases: Sequence[Case], witnesses: Sequence[Change], *, widely: bool
) -> list[VariedTest]:
    """Probes of these cases and, if `widely`, of other code too. Each is repeatable, as far as a second run shows."""
    executions, base = seeds.executions, seeds.baseline
    distinct = list({witness.digest: witness for witness in witnesses}.values())[:MAX_WITNESSES]
    lines, boundaries = _changes(executions, base, distinct)
    chosen: list[tuple[Origin, Draft, list[str]]] = [
        ("draft", draft, names) for draft in seeds.drafts if (names := _usable(draft, cases))
    ]
    if widely and seeds.described:
        chosen.append(("description", seeds.described, list(seeds.described.functions)))
    if widely and lines:
        chosen += [("project", draft, names) for draft, names in _reaching(seeds, distinct, lines)]
    files = _cut(chosen, seeds.target, boundaries)
    if not any(file.slices for file in files):
        return []

    before, reached = _traced(executions, files, base, lines)
    # New code has no lines on the base, where what calls it raises.
    keys = {
        key for key, ran in reached.items() if ran or key not in before or not is_value(before[key].result)
    }
    keys |= {file.key(piece) for file in files for piece in file.slices if not piece.edit}
    seen = _observed(executions, [file.only(keys) for file in files], distinct)
    probes = [
        VariedTest(
            key,
            piece,
            origin,
            {w.name: seen[w.digest][key] for w in witnesses if key in seen.get(w.digest, ())},
            before.get(key),
            frozenset(reached[key]),
        )
        for (origin, *_), file in zip(chosen, files, strict=True)
        for piece in file.slices
        if (key := file.key(piece)) in keys
    ]
    probes = [probe for probe in probes if set(probe.ballots.values()).difference(_NOT_SET_UP)]
    return _repeatable(probes, files, executions, distinct)


def has_set_up(case: Case) -> bool:
    """Whether a test is more than literal calls or one line, and has a result to ask about.

    Whether `a == b` holds after a call is none: a question on that call says the same thing better.
    """
    if not case.function or case.claims:
        return False
    node = case.function.node
    is_long = bool(node.args.args) or sum(not is_docstring(statement) for statement in node.body) > 1
    return is_long and not all(
        isinstance(piece.expression, ast.Compare) for piece in slices_of(case.function)
    )


def _changes(
    executions: Executions, base: Change, witnesses: Sequence[Change]
) -> tuple[dict[str, list[int]], list[Any]]:
    """The lines of the base that some witness changes, and the constants on either side of the changes."""
    lines: dict[str, set[int]] = {}
    constants: list[Any] = []
    for path, after in (item for witness in witnesses for item in witness.files.items()):
        before = executions.framework.read(base, path)
        if path.endswith(".py") and before != after:
            old, new = changed_lines(before or b"", after or b"")
            constants += [*constants_in(after or b"", new), *constants_in(before or b"", old)]
            if before:
                lines.setdefault(path, set()).update(old)
    return {path: sorted(lines[path]) for path in sorted(lines)}, sorted(set(constants), key=repr)


def _usable(draft: Draft, cases: Sequence[Case]) -> list[str]:
    """A test that fails on every witness will do, if it gets as far as their code. Those that fail first lead."""
    theirs = sorted((case for case in cases if case.draft is draft), key=lambda case: case.regression)
    running = (c for c in theirs if any(o.status == "passed" or got_to_run(o) for o in c.outcomes.values()))
    return list(dict.fromkeys(case.function.name for case in running if case.function))


def _reaching(
    seeds: Seeds, witnesses: Sequence[Change], lines: Mapping[str, Collection[int]]
) -> Iterator[tuple[Draft, list[str]]]:
    """A few of the project's tests that run changed lines. A line that few tests run counts for more."""
    framework, base = seeds.executions.framework, seeds.baseline

    def run() -> dict[str, list[str]]:
        rankings = (framework.bearing_on(base, witness) for witness in witnesses)
        paths = list(dict.fromkeys(in_turn(rankings)))
        return lines_reached(framework, base, paths[:_OLD_FILES], None, lines)[1]

    reached = seeds.executions.recall(run, "reaching", base.digest, [w.digest for w in witnesses])
    rarity = Counter(line for ran in reached.values() for line in ran)
    ranked = sorted(reached, key=lambda test: -sum(1 / rarity[line] for line in reached[test]))
    drafted = {f"{draft.name}::{name}" for draft in seeds.drafts for name in draft.functions}
    tests = [
        t for t in dict.fromkeys(function_of(test) for test in ranked if reached[test]) if t not in drafted
    ]
    for path in dict.fromkeys(map(file_of, tests[:_OLD_TESTS])):
        if draft := seeds.of_project(path):
            yield draft, [name for name in draft.functions if f"{path}::{name}" in tests[:_OLD_TESTS]]


def _cut(
    chosen: Sequence[tuple[Origin, Draft, list[str]]], target: Target, boundaries: Sequence[Any]
) -> list[ProbedFile]:
    """The files share the probes equally, as do the tests in a file and the slices of a test."""
    files, known = [], set[str]()
    for _, draft, names in chosen:
        plain = [
            p
            for p in in_turn([iter(slices_of(draft.functions[name])) for name in names])
            if p.source not in known
        ]
        known.update(piece.source for piece in plain if not piece.header.args.args)
        varied = chain(plain, in_turn([variations(piece, boundaries) for piece in plain]))
        slices = list(islice(varied, MAX_PROBES // len(chosen)))
        source = runnable_source(draft, target)
        files.append(ProbedFile(draft.name, draft.path or target.suite, source, slices, draft.support))
    return files


def _traced(
    executions: Executions, files: Sequence[ProbedFile], base: Change, lines: Mapping[str, Collection[int]]
) -> tuple[dict[str, Seen], dict[str, list[str]]]:
    def run() -> tuple[dict[str, Any], dict[str, list[str]]]:
        seen, reached = trace(executions.framework, files, base, lines)
        return {key: astuple(each) for key, each in seen.items()}, reached

    seen, reached = executions.recall(run, "traced", _identity(files), base.digest, lines)
    return {key: Seen(*each) for key, each in seen.items()}, reached


def _observed(
    executions: Executions, files: Sequence[ProbedFile], changes: Sequence[Change], seed: int = 0
) -> dict[str, dict[str, Seen]]:
    """By the digest of the change."""

    def run() -> list[dict[str, Any]]:
        found = observe(executions.framework, files, changes, seed)
        return [{key: astuple(each) for key, each in seen.items()} for seen in found]

    found = executions.recall(run, "probes", _identity(files), [change.digest for change in changes], seed)
    return {
        c.digest: {key: Seen(*each) for key, each in seen.items()}
        for c, seen in zip(changes, found, strict=True)
    }


def _repeatable(
    probes: Sequence[VariedTest],
    files: Sequence[ProbedFile],
    executions: Executions,
    witnesses: Sequence[Change],
) -> list[VariedTest]:
    """Those on which nothing differs are left as they are. The rest run again, backwards and on another day."""
    telling = {probe.key: probe for probe in probes if probe.changed_by or len({*probe.ballots.values()}) > 1}
    again = [replace(file, slices=file.only(telling).slices[::-1]) for file in files]

    def values(witness: Change) -> int:
        return sum(is_value(probe.ballots.get(witness.name, "raises ")) for probe in telling.values())

    repeaters = sorted(witnesses, key=lambda witness: (-values(witness), witness.digest))[:_REPEATERS]
    seen = _observed(executions, again, repeaters, seed=1)

    def holds(probe: VariedTest) -> bool:
        pairs = [(probe.seen.get(each.name), seen[each.digest].get(probe.key)) for each in repeaters]
        repeats = [first.result == second.result for first, second in pairs if first and second]
        return bool(repeats) and all(repeats)

    return [probe for probe in probes if probe.key not in telling or holds(probe)]


def _identity(files: Sequence[ProbedFile]) -> object:
    return [(f.name, f.path, f.source, f.support, [piece.name for piece in f.slices]) for f in files]


def _parsed(source: str | bytes, name: str, path: str) -> Draft | None:
    try:
        return Draft(source if isinstance(source, str) else decode(source, path), name, "", path=path)
    except InputError:
        return None
