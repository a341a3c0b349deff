"""Change parts of Python source and leave the rest, comments included, as it was written."""

import ast
from itertools import accumulate

from testgen.frameworks.python.syntax import Definition, first_line

Located = ast.stmt | ast.expr


class Edits:
    """Collects changes by position. Positions are in bytes, as the parser gives them."""

    def __init__(self, source: str) -> None:
        self._lines = source.split("\n")
        self._data = source.encode() + b"\n"
        self._starts = [0, *accumulate(len(line.encode()) + 1 for line in self._lines)]
        self._changes: list[tuple[int, int, str]] = []

    def text_of(self, node: Located) -> str:
        return self._data[self._start(node) : self._end(node)].decode()

    def indent_of(self, node: Located) -> str:
        line = self._lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def starts_its_line(self, node: Located) -> bool:
        return node.col_offset == len(self.indent_of(node))

    def replace(self, node: Located, text: str) -> None:
        self._changes.append((self._start(node), self._end(node), text))

    def insert_before(self, node: Located, text: str) -> None:
        self._changes.append((self._start(node), self._start(node), text))

    def insert_lines(self, line: int, text: str) -> None:
        """Put whole lines above the line with this number."""
        at = self._starts[min(line, len(self._starts)) - 1]
        self._changes.append((at, at, text))

    def first_line(self, node: ast.stmt) -> int:
        return first_line(node, self._lines)

    def delete(self, node: ast.stmt) -> None:
        """Remove a statement's lines. A definition takes its comments and the blank lines below it along."""
        last = node.end_lineno or node.lineno
        if (
            not self.starts_its_line(node)
            or self._data[self._end(node) : self._starts[last]].strip()[:1] == b";"
        ):
            self.replace(node, "pass")
            return
        while isinstance(node, Definition) and last < len(self._lines) and not self._lines[last].strip():
            last += 1
        self._changes.append((self._starts[self.first_line(node) - 1], self._starts[last], ""))

    def apply(self) -> str:
        parts, done = [], 0
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            parts += [self._data[done:start].decode(), text]
            done = max(done, end)
        return "".join([*parts, self._data[done:].decode()]).rstrip() + "\n"

    def _start(self, node: Located) -> int:
        return self._starts[node.lineno - 1] + node.col_offset

    def _end(self, node: Located) -> int:
        return self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
