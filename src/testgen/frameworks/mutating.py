"""Making mutants, which is an optional ability of a framework. Nothing here belongs to one language."""

import bisect
import difflib
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from testgen.frameworks.records import Run
from testgen.workspace import Change

_CONTEXT = 3


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: str
    text: bytes = field(repr=False)
    """In UTF-8 with LF line ends, however the file was saved."""
    encoding: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.text.split(b"\n"))]

    def line_at(self, offset: int) -> int:
        return bisect.bisect(self.line_starts, offset)

    def lines(self, first: int, last: int, edit: "Edit | None" = None) -> str:
        """With the edit made, which must lie within them."""
        start, end = self.line_starts[first - 1], self.line_starts[last]
        if edit is None:
            return self.text[start:end].decode()
        return self.text[start : edit.start].decode() + edit.text + self.text[edit.end : end].decode()


@dataclass(frozen=True)
class Edit:
    """New text for some bytes of a `SourceFile`."""

    start: int
    end: int
    text: str
    description: str
    trivial: bool = False
    """It is equivalent by construction, or changes only wording or tuning, so a reviewer would not ask for a test."""


@dataclass(frozen=True)
class Part:
    """An outermost function or a module's constant: what can be replaced once the module is loaded."""

    kind: Literal["body", "default", "constant"]
    name: str
    owner: str
    """The class, for a method."""
    lines: range
    uses: frozenset[int]
    """The part has been put to use once one of these lines has run."""


@dataclass(frozen=True)
class Mutant:
    """A source file with one small mistake."""

    source: SourceFile
    edit: Edit
    statement: range
    """The mutant can make a difference only if one of these lines runs."""
    part: Part | None = field(default=None, repr=False, compare=False)

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def line(self) -> int:
        return self.source.line_at(self.edit.start)

    @property
    def description(self) -> str:
        return self.edit.description

    @property
    def encoding(self) -> str:
        return self.source.encoding

    @property
    def before(self) -> str:
        """The line as it is."""
        return self.source.lines(self.line, self.line).rstrip()

    @property
    def after(self) -> str:
        """The line as mutated."""
        last = self.source.line_at(self.edit.end)
        return self.source.lines(self.line, last, self.edit).partition("\n")[0].rstrip()

    def content(self) -> bytes:
        """The whole mutated file."""
        return self.source.lines(1, len(self.source.line_starts) - 1, self.edit).encode(self.encoding)

    @cached_property
    def diff(self) -> str:
        """A unified diff against the original."""
        source, first = self.source, max(1, self.line - _CONTEXT)
        last = min(len(source.line_starts) - 1, source.line_at(self.edit.end) + _CONTEXT)
        old, new = (source.lines(first, last, e).removesuffix("\n").split("\n") for e in (None, self.edit))
        lines = difflib.unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", lineterm="")
        return "".join(f"{_shift(line, first - 1) if line.startswith('@@') else line}\n" for line in lines)


def _shift(header: str, offset: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + offset), header)


@dataclass(frozen=True)
class Statement:
    """Code that does something. Of a compound statement, only the header."""

    lines: range
    digest: str
    """Of the statement and the branch that it stands in. Formatting does not move it."""
    function: str
    """The digest of the whole function that holds it, by which code that only moved is known."""
    trap: Mutant | None
    """Fails any test that runs the statement. A definition has none."""
    logic: int
    """How many conditions and literals it holds. A refactor moves these about, and seldom adds any."""


@dataclass(frozen=True)
class Variant:
    """Some tests to run, in this order, on a mutant or else on the code as it is."""

    tests: Sequence[str]
    mutant: Mutant | None
    swap: bool = False
    """The mutated part did not run during loading, so it may be swapped into loaded code."""


@dataclass(frozen=True)
class Coverage:
    """Which lines of one file ran, and when."""

    by_test: Mapping[str, frozenset[int]]
    loading: frozenset[int] = frozenset()
    """While the tests were being loaded."""
    shared: frozenset[int] = frozenset()
    """In one test on behalf of others too: a module's fixture, or a late import."""
    blind: frozenset[str] = frozenset()
    """Tests that may have run any other line unseen, as in a subprocess. Without a tracer, that is all of them."""


class Variants(Protocol):
    """Runs the tests of one change on its mutants."""

    is_ordered: bool
    """Whether it heeds the order of a file's tests, so that it pays to learn which of them kill."""

    def trace(
        self, files: Sequence[str], tests: Sequence[str] | None = None, budget: float | None = None
    ) -> tuple[Run, Mapping[str, Coverage]]:
        """A run of the code as it is, and what it reached of each path. Only its tests may be in a `Variant`.

        The files share the `budget`, as a selection's optional ones do.
        """
        ...

    def run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]: ...


class Mutator(Protocol):
    def reads(self, path: str) -> bool:
        """Whether the file is in its language."""
        ...

    def mutants(self, path: str, content: bytes, lines: Collection[int] | None = None) -> list[Mutant]:
        """In the order of the source. Raises `InputError` for a file that it cannot parse."""
        ...

    def statements(self, path: str, content: bytes) -> list[Statement]: ...

    def unloadable(self, change: Change, mutants: Sequence[Mutant]) -> set[Mutant]:
        """Those that break loading a file which tests load late, and which therefore seemed to be killed."""
        ...

    def variants(self, change: Change, paths: Sequence[str]) -> Variants:
        """For the mutants of these files."""
        ...
