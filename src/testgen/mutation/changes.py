"""Do the tests notice mistakes in the lines that a change touches? Answered within a time budget."""

import difflib
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from testgen import roles
from testgen.frameworks.mutating import Mutant, Mutator, Statement
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import file_of
from testgen.mutation.hunt import Hunt
from testgen.mutation.report import MutantResult, MutationReport
from testgen.support.errors import InputError
from testgen.workspace import Change

T = TypeVar("T")
_TRACING_SHARE = 0.5
"""Of the time that is left, this much may go on finding which of the project's tests reach the change."""
_FIRST_BATCH, _FIRST_FILES = 2, 4
_BRIEF = 2.0
"""Seconds of tests that a mutant meets at first. Most kills come in these, so slow survivors wait their turn."""


@dataclass(frozen=True)
class ChangeScore(MutationReport):
    """A survivor has met every test that reaches it. Those on lines that no test runs are `not covered`."""

    not_tried: int = 0
    """Mutants whose fate was still open when the time ran out."""
    unreached: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The first line of each changed statement that no passing test runs, by file."""
    test_files: Sequence[str] = ()
    test_files_left: Sequence[str] = ()
    """These bear on the change, but the time ran out before they were run."""
    alters_logic: bool = False
    """The change looks like no refactor: it adds conditions or literals, or only cuts statements out of functions."""
    notes: Sequence[str] = ()
    """Sentences for the reader: why there was nothing to mutate, or which files were passed over."""

    def to_json(self) -> dict[str, Any]:
        more = ("not_tried", "unreached", "test_files", "test_files_left", "notes")
        return super().to_json() | {"solution": None} | {name: getattr(self, name) for name in more}


@dataclass(frozen=True)
class _Changed:
    path: str
    statement: Statement
    mutants: list[Mutant]


def mutate_change(
    framework: Framework,
    before: Change,
    after: Change,
    *,
    tests: Sequence[str] = (),
    seconds: float,
    limit: int | None = None,
    only_these_tests: bool = False,
) -> ChangeScore:
    """Mutate the source that differs between two changes. `tests` are tried before those that bear on it.

    They are files, or ids of test functions. No test is cut short, so the budget may be overrun a little.
    """
    deadline = time.monotonic() + seconds
    if framework.mutator is None:
        return ChangeScore("", (), {}, notes=[f"TestGen cannot make mutants for {framework.name}."])
    changed, alters_logic, notes = _changed_statements(framework, framework.mutator, before, after)
    if not changed:
        return ChangeScore("", (), {}, alters_logic=alters_logic, notes=notes)
    in_all = sum(len(each.mutants) for each in changed)
    kept = set(_in_turns([_scattered(each.mutants) for each in _scattered(changed)])[:limit])
    changed = [replace(each, mutants=[m for m in each.mutants if m in kept]) for each in changed]
    search = _Search(Hunt(framework.mutator, after, sorted({each.path for each in changed})), changed)
    first = [path for path in dict.fromkeys(map(file_of, tests)) if framework.read(after, path) is not None]
    functions = [test for test in tests if "::" in test]
    others = [] if only_these_tests else [*first, *framework.bearing_on(before, after)]
    others = [p for p in dict.fromkeys(others) if p not in tests and framework.read(after, p) is not None]
    left: list[str] = []
    if first:
        search.hunt.trace(first, functions or None)
        search.attack(deadline, until_a_miss=bool(others))
    if others and (not first or search.has_misses):
        left = search.widen(others, _part_way(deadline, _TRACING_SHARE))
        search.attack(deadline)
    results = search.settled()
    # In a function, a mistake cannot stop the file from loading.
    late = [r.mutant for r in results if r.status == "killed" and not search.hunt.loading[r.file]]
    broken = framework.mutator.unloadable(after, [m for m in late if not m.part or m.part.kind != "body"])
    if not any(outcome.status == "passed" for outcome in search.hunt.outcomes.values()):
        notes.append("No test that bears on the change passes, so none can tell a mutant from it.")
    return ChangeScore(
        "",
        tuple(MutantResult(r.mutant, "invalid") if r.mutant in broken else r for r in results),
        search.hunt.failing,
        "\n".join(search.hunt.collection_errors),
        not_tried=in_all - len(results),
        unreached=search.unreached(),
        test_files=list(dict.fromkeys([*first, *search.widened])),
        test_files_left=left,
        alters_logic=alters_logic,
        notes=notes,
    )


class _Search:
    """Spends the time evenly: each statement has a mutant tried before any has two."""

    def __init__(self, hunt: Hunt, changed: list[_Changed]) -> None:
        self.hunt, self._changed = hunt, changed
        self.widened: list[str] = []
        self._results: dict[Mutant, MutantResult] = {}

    @property
    def has_misses(self) -> bool:
        """Whether the tests so far have missed a statement or a mutant, so that others are worth running."""
        return any(map(self._is_unreached, self._changed)) or any(
            result.status == "survived" for result in self._results.values()
        )

    def widen(self, files: list[str], deadline: float) -> list[str]:
        """Trace more files of tests, likeliest first. Gives those that there was no time to run whole."""
        size = _FIRST_FILES
        while files and (size or not self.widened):
            started = time.monotonic()
            chunk, files = files[:size], files[size:]
            self.hunt.trace(chunk, budget=max(deadline - started, _BRIEF))
            self.widened += chunk
            size = _next_size(len(chunk), started, deadline)
        outcomes = self.hunt.outcomes.items()
        cut_short = (file_of(test) for test, o in outcomes if o.is_over_budget or o.status == "timeout")
        return [*dict.fromkeys(cut_short), *files]

    def attack(self, deadline: float, *, until_a_miss: bool = False) -> None:
        """Half of the time goes on brief tries, unless they end sooner, and the rest on settling their survivors."""
        if until_a_miss:
            self._in_batches(deadline, brief=True, stop=lambda: self.has_misses)
        else:
            self._in_batches(_part_way(deadline, 0.5), brief=True)
            self._in_batches(deadline, brief=False)

    def settled(self) -> list[MutantResult]:
        results = []
        for each in self._changed:
            for mutant in each.mutants:
                result = self._results.get(mutant)
                if self._is_unreached(each):
                    results.append(MutantResult(mutant, "not covered"))
                elif not self.hunt.is_open(mutant, result):
                    results.append(result or MutantResult(mutant, "not covered"))
        return results

    def unreached(self) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for each in filter(self._is_unreached, self._changed):
            lines[each.path].append(each.statement.lines.start)
        return dict(lines)

    def _in_batches(self, deadline: float, *, brief: bool, stop: Callable[[], bool] = bool) -> None:
        size = _FIRST_BATCH if time.monotonic() < deadline or not self._results else 0
        while size and not stop():
            waiting = (m for m in self._queue() if not (brief and m in self._results))
            batch = list(itertools.islice((m for m in waiting if self._is_open(m)), size))
            if not batch:
                return
            started = time.monotonic()
            self._results |= self.hunt.run(
                batch, _BRIEF if brief else max(deadline - started, 0) / len(batch)
            )
            size = _next_size(size, started, deadline)

    def _queue(self) -> Iterable[Mutant]:
        by_file = itertools.groupby(self._changed, lambda each: each.path)
        spread = _in_turns([_scattered(list(statements)) for _, statements in by_file])
        return _in_turns([self._worth_trying(each) for each in spread])

    def _worth_trying(self, each: _Changed) -> list[Mutant]:
        """Where only a test that the tracer cannot follow may reach a statement, a kill or else its trap says so."""
        trap, mutants = each.statement.trap, _scattered(each.mutants)
        if not trap or self._is_reached(each):
            return mutants
        return (
            mutants[:1]
            if mutants and mutants[0] not in self._results and self._is_open(mutants[0])
            else [trap]
        )

    def _is_open(self, mutant: Mutant) -> bool:
        return self.hunt.is_open(mutant, self._results.get(mutant))

    def _is_reached(self, each: _Changed) -> bool:
        trap = each.statement.trap
        if trap is None or self.hunt.saw(each.path, each.statement.lines):
            return True
        fates = {
            mutant: self._results[mutant].status
            for mutant in (trap, *each.mutants)
            if mutant in self._results
        }
        return "killed" in fates.values() or fates.get(trap) == "invalid"

    def _is_unreached(self, each: _Changed) -> bool:
        trap = each.statement.trap
        if trap is None:  # A definition, whose default values matter only when it is called.
            return any(m not in self._results and not self._is_open(m) for m in each.mutants)
        return not self._is_reached(each) and not self._is_open(trap)


def _changed_statements(
    framework: Framework, mutator: Mutator, before: Change, after: Change
) -> tuple[list[_Changed], bool, list[str]]:
    """Code that was only formatted, moved or given other logging, types or comments has not changed."""
    root, notes = framework.project.root, []
    paths = sorted(p for p in {*before.files, *after.files} if roles.role(root, p) == roles.SOURCE)
    contents = {path: (framework.read(before, path), framework.read(after, path)) for path in paths}
    contents = {path: pair for path, pair in contents.items() if pair[0] != pair[1]}
    old: dict[str, list[Statement]] = {}
    new: dict[str, list[Statement]] = {}
    for path in filter(mutator.reads, contents):
        for side, content in zip((old, new), contents[path], strict=True):
            try:
                side[path] = mutator.statements(path, content or b"")
            except InputError as error:
                notes += [str(error)] if side is new else []
    known = {statement.function for statements in old.values() for statement in statements}
    everything = [statement for statements in old.values() for statement in statements]
    changed = []
    for path, statements in new.items():
        was, now = (content or b"" for content in contents[path])
        lines = {index + 1 for index in new_positions(was.splitlines(), now.splitlines())}
        earlier = old.get(path) or everything  # a new file may be an old one renamed
        differing = new_positions([s.digest for s in earlier], [s.digest for s in statements])
        touched = [
            s
            for s in (statements[index] for index in differing)
            if s.function not in known and lines & {*s.lines}
        ]
        by_line: defaultdict[int, list[Mutant]] = defaultdict(list)
        for mutant in mutator.mutants(path, now, lines) if touched else ():
            by_line[mutant.line] += [] if mutant.edit.trivial else [mutant]
        # Of statements that share a line, the innermost comes last.
        own = [_Changed(path, s, [m for n in s.lines for m in by_line.pop(n, ())]) for s in reversed(touched)]
        changed += [each for each in reversed(own) if each.mutants or each.statement.trap]
    if foreign := [path for path in contents if roles.is_code(path) and not mutator.reads(path)]:
        notes.append(
            f"No mutants can be made of {', '.join(foreign[:3])}{' and more' if foreign[3:] else ''}."
        )
    present = [statement for statements in new.values() for statement in statements]
    deletes = len(present) < len(everything) and not changed
    if not notes and not any(each.mutants for each in changed):
        notes.append(_NO_SOURCE if not contents else _ONLY_DELETES if deletes else _NO_SITE)
    cuts = deletes and any(statement.function not in known for statement in present)
    adds = sum(s.logic for s in present) > sum(s.logic for s in everything)
    return changed, cuts or (adds and bool(changed)), notes


_NO_SOURCE = "No source changed, so there is nothing to mutate."
_ONLY_DELETES = "The change only deletes code, so there is nothing to mutate."
_NO_SITE = "The changed lines hold nothing to mutate."


def new_positions(old: Sequence[object], new: Sequence[object]) -> list[int]:
    """The positions in `new` of what `old` lacks."""
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [index for kind, _, _, start, end in changes if kind != "equal" for index in range(start, end)]


def _part_way(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + share * (deadline - now)


def _next_size(size: int, started: float, deadline: float) -> int:
    """Batches double while the pace of the last leaves room. 0 when there is no time for one more item."""
    now = time.monotonic()
    return max(0, min(2 * size, int(size * (deadline - now) / max(now - started, 1e-6))))


def _in_turns(rows: Sequence[Sequence[T]]) -> list[T]:
    return [row[turn] for turn in range(max(map(len, rows), default=0)) for row in rows if turn < len(row)]


def _scattered(items: list[T]) -> list[T]:
    """In an order of which every beginning is spread evenly over the whole."""
    return [items[index] for index in sorted(range(len(items)), key=lambda index: f"{index:b}"[::-1])]
