"""The little structure that readers of a description share: fences, brackets and sentences.

A full Markdown parser would cost more to import than `vet` may take, and descriptions are as often
docstrings or plain text.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

MAX_SPAN = 4_000
"""Brackets further apart than this are not matched, which keeps scanning linear."""

STRING = r""""(?:[^"\\\n]|\\.){0,2000}"|'(?:[^'\\\n]|\\.){0,2000}'|“[^”\n]{0,2000}”|‘[^’\n]{0,2000}’"""
_TOKEN = re.compile(rf"{STRING}|[()\[\]{{}}]|\n[ \t]*+\n")
_FENCE = re.compile(r"[ \t]*+(`{3,}|~{3,})[ \t]*+([^`]*)$")
_SENTENCE_END = re.compile(
    r"(?<!e\.g)(?<!i\.e)(?<!\d)[.!?][ \t\n]+|(?<=\d)\.[ \t\n]+(?=[A-Z])|\n(?=[ \t]*+(?:\n|[-*+•#|>] |\d+[.)] |```))"
)
_ODD_SPACE = re.compile(rf"((?<!\w)[rb]?(?:{STRING}))|[\u00a0\u2009\u202f]")
_MAX_DEPTH = 40


@dataclass(frozen=True)
class Fence:
    """A fenced code block. `start` and `end` include the fence lines."""

    info: str
    body: str
    start: int
    end: int

    @property
    def language(self) -> str:
        return self.info.lower().partition(" ")[0]


def plain_spaces(text: str) -> str:
    """Undo the no-break spaces of text pasted from a web page, except in strings. No offset moves."""
    return text if text.isascii() else _ODD_SPACE.sub(lambda match: match[1] or " ", text)


def lines_with_offsets(text: str) -> list[tuple[int, str]]:
    """Each line, and where it starts."""
    found, offset = [], 0
    for line in text.split("\n"):
        found.append((offset, line))
        offset += len(line) + 1
    return found


def find_fences(text: str) -> list[Fence]:
    """The fenced blocks in order. One that is never closed runs to the end."""
    fences = []
    lines = iter(lines_with_offsets(text))
    for start, line in lines:
        if not (opening := _FENCE.match(line)):
            continue
        body, end = [], len(text)
        for offset, inner in lines:
            if inner.strip().startswith(opening[1]) and not inner.strip().strip("`~"):
                end = offset + len(inner)
                break
            body.append(inner)
        fences.append(Fence(opening[2].strip(), textwrap.dedent("\n".join(body)), start, end))
    return fences


def after_brackets(text: str, start: int) -> int | None:
    """The position after the bracket that closes the one at `start`, within the same paragraph."""
    depth = 0
    for token in _TOKEN.finditer(text, start, start + MAX_SPAN):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            return token.end()
        if token[0][0] == "\n" or depth > _MAX_DEPTH:
            break
    return None


def sentences(text: str) -> Iterator[str]:
    """Sentences, headings and list items, each exactly as the text has it."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if sentence := text[start : end.end()].strip():
            yield sentence
        start = end.end()
    if sentence := text[start:].strip():
        yield sentence


def without_fences(text: str) -> str:
    """The text with its code blocks blanked. Positions stay the same."""
    return blank(text, [(fence.start, fence.end) for fence in find_fences(text)])


def blank(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with the given stretches turned into empty lines. Positions stay the same."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            pieces += [text[position:start], "\n" * (end - max(start, position))]
            position = end
    return "".join([*pieces, text[position:]])


def parse_python(source: str) -> ast.Module | None:
    """The syntax tree, or None if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
