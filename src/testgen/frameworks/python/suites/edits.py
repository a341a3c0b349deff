"""Change parts of Python source and leave the rest, comments included, as it was written."""

import ast
import re
from collections.abc import Sequence

from testgen.frameworks.python.syntax import Definition, Located, Offsets, first_line


class Edits(Offsets):
    """Collects changes by position."""

    def __init__(self, source: str) -> None:
        super().__init__(source.encode() + b"\n")
        self._lines = source.split("\n")
        self._changes: list[tuple[int, int, str]] = []

    def indent_of(self, node: Located) -> str:
        line = self._lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def starts_its_line(self, node: Located) -> bool:
        return node.col_offset == len(self.indent_of(node))

    def replace(self, node: Located, text: str) -> None:
        self._changes.append((self.start(node), self.end(node), text))

    def replace_all(self, arguments: Sequence[ast.arg], text: str) -> None:
        """Put one text in place of a run of arguments. With none left, their last comma goes too."""
        start, end = self.start(arguments[0]), self.end(arguments[-1])
        comma = None if text else re.match(rb"\s*,", self.data[end:])
        self._changes.append((start, end + (comma.end() if comma else 0), text))

    def delete_lines(self, node: Located) -> None:
        last = node.end_lineno or node.lineno
        self._changes.append((self.line_starts[node.lineno - 1], self.line_starts[last], ""))

    def lines(self, start: int, end: int) -> list[str]:
        """From one line number to just before another."""
        return self._lines[start - 1 : end - 1]

    def rest_of_line(self, node: Located) -> str:
        return self.data[self.end(node) : self.line_starts[node.end_lineno or node.lineno]].decode().rstrip()

    def insert_before(self, node: Located, text: str) -> None:
        self._changes.append((self.start(node), self.start(node), text))

    def insert_lines(self, line: int, text: str) -> None:
        """Put whole lines above the line with this number."""
        at = self.line_starts[min(line - 1, len(self._lines))]
        self._changes.append((at, at, text))

    def first_line(self, node: ast.stmt) -> int:
        return first_line(node, self._lines)

    def delete(self, node: ast.stmt) -> None:
        """Remove a statement's lines. A definition takes its comments and the blank lines below it along."""
        last = node.end_lineno or node.lineno
        if (
            not self.starts_its_line(node)
            or self.data[self.end(node) : self.line_starts[last]].strip()[:1] == b";"
        ):
            self.replace(node, "pass")
            return
        while isinstance(node, Definition) and last < len(self._lines) and not self._lines[last].strip():
            last += 1
        self._changes.append((self.line_starts[self.first_line(node) - 1], self.line_starts[last], ""))

    def apply(self) -> str:
        parts, done = [], 0
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            parts += [self.data[done:start].decode(), text]
            done = max(done, end)
        return "".join([*parts, self.data[done:].decode()]).rstrip() + "\n"
