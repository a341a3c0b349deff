"""Markdown's code blocks and tables, with their places in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from textwrap import dedent
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


@dataclass(frozen=True)
class Fence:
    """A fenced code block. `start` and `end` include the fence lines."""

    language: str
    body: str
    start: int
    end: int


@dataclass(frozen=True)
class TableRow:
    """A line of a table. It has as many cells as the header, which is a table's first row."""

    start: int
    line: str
    cells: list[str]


def find_fences(text: str, *, indented: bool = True) -> list[Fence]:
    """The fenced blocks in order. One that is never closed runs to the end.

    Docstrings and lists indent their fences. Without `indented`, such a fence is part of the code around it.
    """
    if "```" not in text and "~~~" not in text:
        return []
    lines, fences = lines_with_offsets(text), []
    plain = "".join(f"{line.strip() if indented else line.rstrip()}\n" for _, line in lines)
    for token in _parser("fence").parse(plain):
        if token.type == "fence" and token.map:
            (start, _), *rest = block = lines[slice(*token.map)]
            body = dedent("\n".join(line.removesuffix("\r") for _, line in rest[: token.content.count("\n")]))
            language = token.info.strip().lower().partition(" ")[0]
            fences.append(Fence(language, body, start, block[-1][0] + len(block[-1][1])))
    return fences


def find_tables(text: str) -> Iterator[list[TableRow]]:
    """The rows of each table, at any indentation and in code blocks too."""
    if not re.search(r"-:?[ \t]*+\|", text):
        return
    lines = lines_with_offsets(text)
    rows: list[TableRow] = []
    for token in _parser("table").parse("\n".join(line.strip() for _, line in lines)):
        if token.type == "tr_open" and token.map:
            rows.append(TableRow(*lines[token.map[0]], []))
        elif token.type == "inline" and rows:
            rows[-1].cells.append(token.content)
        elif token.type == "table_close":
            yield [row for row in rows if "|" in row.line]
            rows = []


@cache
def _parser(rule: str) -> "MarkdownIt":
    # Imported on use: it takes 40 ms, and many descriptions have no fence and no table.
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable([rule, "code"]).disable(["normalize", "inline"])


def fenced(code: str, language: str = "") -> str:
    """A code block that nothing in the code can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def lines_with_offsets(text: str) -> list[tuple[int, str]]:
    """Each line, and where it starts."""
    return [(line.start(), line[0]) for line in re.finditer(r"(?m)^.*", text)]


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
