"""Make mutants: copies of a source file with one small mistake each, and the formatting kept."""

import ast
import bisect
import importlib.util
import io
import re
import tokenize
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from testgen.frameworks.python.mutants.edits import Edit, Editor
from testgen.frameworks.python.mutants.sites import Part, walk
from testgen.frameworks.python.runner import Swap
from testgen.support.errors import InputError
from testgen.support.files import MAX_TEXT_BYTES

_CONTEXT = 3


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    statement: range = field(repr=False)
    """The mutant can make a difference only if one of these lines runs."""
    part: Part | None = field(repr=False)
    edit: Edit = field(repr=False)
    original: Editor = field(repr=False, compare=False)
    encoding: str = field(repr=False)

    @property
    def description(self) -> str:
        return self.edit.description

    def content(self) -> bytes:
        """The whole mutated file."""
        return self._changed(1, len(self.original.line_starts) - 1).encode(self.encoding)

    def swap(self) -> Swap | None:
        """The mutated part alone, on its own lines and under its class's name."""
        if not self.part:
            return None
        first = self.part.lines.start
        text = self._changed(first, self.part.lines[-1])
        header = f"class {self.part.owner}:" if self.part.owner else "if True:"
        above = "\n" * (first - 2) + f"{header}\n" if text[0] in " \t" else "\n" * (first - 1)
        return Swap(self.part.kind, first, self.part.name, above + text)

    @cached_property
    def diff(self) -> str:
        """A unified diff against the original."""
        import difflib

        starts, source = self.original.line_starts, self.original.source
        first = max(1, self.line - _CONTEXT)
        last = min(len(starts) - 1, bisect.bisect(starts, self.edit.end) + _CONTEXT)
        old = source[starts[first - 1] : starts[last]].decode().removesuffix("\n").split("\n")
        new = self._changed(first, last).removesuffix("\n").split("\n")
        lines = list(difflib.unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", lineterm=""))
        shifted = (_shift(line, first - 1) if line.startswith("@@") else line for line in lines)
        return "\n".join(shifted) + "\n"

    def _changed(self, first: int, last: int) -> str:
        starts, source, edit = self.original.line_starts, self.original.source, self.edit
        return (
            source[starts[first - 1] : edit.start].decode()
            + edit.text
            + source[edit.end : starts[last]].decode()
        )


def make_mutants(content: bytes, path: str, lines: Collection[int] | None = None) -> list[Mutant]:
    """Every mutant of a Python file, or those on some lines, in the order of the source."""
    text, encoding, tree = _parse(content, path)
    editor = Editor(text.encode())
    mutants: dict[tuple[int, int, str], Mutant] = {}
    for node, site in walk(tree):
        for edit in editor.edits(node):
            line = bisect.bisect(editor.line_starts, edit.start)
            if lines is None or line in lines:
                mutant = Mutant(path, line, site.statement, site.part, edit, editor, encoding)
                mutants.setdefault((edit.start, edit.end, edit.text), mutant)
    return [mutants[key] for key in sorted(mutants)]


def _parse(content: bytes, path: str) -> tuple[str, str, ast.Module]:
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES:,} bytes. Split it.")
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        text = importlib.util.decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            return text, encoding, ast.parse(text, path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{path}: cannot be read as Python ({error}). Correct it, or name another file."
        ) from None


def _shift(header: str, offset: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + offset), header)
