"""The little structure that readers of a description share: strings, brackets and sentences."""

import re
from collections.abc import Iterator

MAX_SPAN = 4_000
"""Brackets further apart than this are not matched, which keeps scanning linear."""

STRING = r""""(?:[^"\\\n]|\\.){0,2000}"|'(?:[^'\\\n]|\\.){0,2000}'|“[^”\n]{0,2000}”|‘[^’\n]{0,2000}’"""
_TOKEN = re.compile(rf"{STRING}|[()\[\]{{}}]|\n[ \t]*+\n")
_SENTENCE_END = re.compile(
    r"(?<!e\.g)(?<!i\.e)(?<!\d)[.!?][ \t\n]+|(?<=\d)\.[ \t\n]+(?=[A-Z])|\n(?=[ \t]*+(?:\n|[-*+•#|>] |\d+[.)] |```))"
)
_ODD_SPACE = re.compile(rf"((?<!\w)[rb]?(?:{STRING}))|[\u00a0\u2009\u202f]")
_MAX_DEPTH = 40


def plain_spaces(text: str) -> str:
    """Undo the no-break spaces of text pasted from a web page, except in strings. No offset moves."""
    return text if text.isascii() else _ODD_SPACE.sub(lambda match: match[1] or " ", text)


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
