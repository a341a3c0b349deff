"""Read JSON of any size through a window of fixed size.

Streaming parsers hold each string whole and give no line numbers, and one tool result can be most of a transcript.
`json.loads` alone would need several times the size of the file in memory.
Whatever fits the window is left to `json`; this only steps into values that do not.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

WINDOW = 1_000_000
KEPT_HEAD, KEPT_TAIL = 200_000, 50_000
"""What stays of a longer string. A test run's summary is at its end."""
_KEPT_PER_VALUE = 4_000_000
_MAX_DEPTH = 40
_SPACE = re.compile(r"\s*")
_STRING_PART = re.compile(r'(?:[^"\\\n]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+')
_DECODER = json.JSONDecoder(strict=False)


class Broken(Exception):
    """The text stopped being JSON."""


class Scanner:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at = stream, "", 0
        self._exhausted = False
        self.line = 1

    def at_end(self) -> bool:
        self._fill()
        return self._at >= len(self._text)

    def peek_line(self) -> str | None:
        """The rest of this line, or None if it is longer than the window."""
        self._fill()
        end = self._text.find("\n", self._at)
        if end < 0 and not self._exhausted:
            return None
        return self._text[self._at : end if end >= 0 else None]

    def skip_line(self) -> None:
        while not self.at_end():
            end = self._text.find("\n", self._at)
            self._advance(end + 1 if end >= 0 else len(self._text))
            if end >= 0:
                return

    def peek(self) -> str:
        """The next character that is not a space."""
        while not self.at_end():
            self._advance(_end_of(_SPACE, self._text, self._at))
            if self._at < len(self._text):
                return self._text[self._at]
        return ""

    def keys(self) -> Iterator[str]:
        """The keys of the object here. The caller reads each one's value."""
        for _ in self._parts("{", "}"):
            key = self._string()
            self._expect(":")
            yield key

    def items(self) -> Iterator[None]:
        """Stop at each item of the array here, for the caller to read."""
        return self._parts("[", "]")

    def value(self) -> Any:
        """The value here, without the middle of an enormous string or the end of an enormous list."""
        return self._value(depth=0)[0]

    def _value(self, depth: int) -> tuple[Any, int]:
        char = self.peek()
        self._fill()
        if char == '"':
            return (text := self._string()), len(text) + 50
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            if depth >= _MAX_DEPTH:
                raise Broken from None
            return self._object(depth + 1) if char == "{" else self._array(depth + 1)
        size = end - self._at
        self._advance(end)
        return value, size + 50

    def _object(self, depth: int) -> tuple[dict[str, Any], int]:
        fields, total = dict[str, Any](), 0
        for key in self.keys():
            value, size = self._value(depth)
            if total < _KEPT_PER_VALUE or (size < 1000 and len(fields) < 1000):
                fields[key], total = value, total + size + len(key)
        return fields, total

    def _array(self, depth: int) -> tuple[list[Any], int]:
        items, total = [], 0
        for _ in self.items():
            value, size = self._value(depth)
            if total < _KEPT_PER_VALUE:
                items.append(value)
                total += size
        return items, total

    def _string(self) -> str:
        self._expect('"')
        head = tail = ""
        while True:
            self._fill()
            end = _end_of(_STRING_PART, self._text, self._at)
            part: str = _DECODER.decode(f'"{self._text[self._at : end]}"')
            room = KEPT_HEAD - len(head)
            head, tail = head + part[:room], (tail + part[room:])[-KEPT_TAIL:]
            moved, self._at = end > self._at, end
            if self._text.startswith('"', end):
                self._at += 1
                return head + tail
            if not moved:
                raise Broken

    def _parts(self, opener: str, closer: str) -> Iterator[None]:
        self._expect(opener)
        while self.peek() != closer:
            yield
            if self.peek() != closer:
                self._expect(",")
        self._at += 1

    def _expect(self, char: str) -> None:
        if self.peek() != char:
            raise Broken
        self._at += 1

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> None:
        if len(self._text) - self._at < WINDOW and not self._exhausted:
            more = self._stream.read(WINDOW)
            self._text, self._at = self._text[self._at :] + more, 0
            self._exhausted = len(more) < WINDOW


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start
