"""Find the JSON or the code in a reply that may also hold prose and broken fences."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Any

MAX_ATTEMPTS = 200
"""Bounds the parses spent on one reply, so that nonsense cannot take quadratic time."""

_FENCE = re.compile(r"(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[\w+#.-]*)(?P<rest>.*)")
_PYTHON = {"python", "python3", "py", "py3", "pytest"}
_CODE_START = re.compile(
    r"(?:async def|def|class|import|assert|for|while|if|with) |from [\w.]+ import |try:|#!|@\w|\"\"\""
    r"|[A-Za-z_][\w.]*(?:\(| ?= ?|: [\w\[\], |]{1,80} = )"
)
_JSON_START = re.compile(r"[{\[]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_PARSE_ERRORS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


@dataclass
class _Block:
    mark: str
    indent: int
    language: str
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return dedent("\n".join(self.lines)).strip("\n").rstrip()


def extract_json(text: str) -> Any:
    """The JSON object or array in a reply, or None. Part of a cut-off value is never returned."""
    text = _without_reasoning(text)
    fenced = [block.text for block in _blocks(text) if block.language == "json"]
    for source in (*fenced, text):
        # Prose has brackets of its own, such as "[1]", so the longest value is the answer.
        for span in sorted(_bracketed(source), key=len, reverse=True):
            if (value := _parse_data(span)) is not None:
                return value
    return None


def extract_code(text: str, language: str = "python") -> str:
    """The code in a reply, ending in a newline, or "" if there is none. It may still not parse.

    Of several fenced blocks, the longest that defines something wins over those that show usage.
    """
    text = _without_reasoning(text)
    names = _PYTHON if language in _PYTHON else {language.lower()}
    blocks = [block for block in _blocks(text) if block.text]
    fenced = [b.text for b in blocks if b.language in names] or [b.text for b in blocks if not b.language]
    if language not in _PYTHON:
        code = max(fenced or [block.text for block in blocks] or [text.strip()], key=len)
    elif _is_python(text):
        code = dedent(text).strip("\n").rstrip()  # any fence in it is part of a string
    else:
        code = max([*fenced, _unfenced(text)], key=_rank)
    return f"{code}\n" if code else ""


def _without_reasoning(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text


def _blocks(text: str) -> list[_Block]:
    """Fenced blocks. One left open runs to the end, as it does in a truncated reply."""
    blocks: list[_Block] = []
    block: _Block | None = None
    for line in text.split("\n"):
        fence, indent = _FENCE.fullmatch(line.strip()), len(line) - len(line.lstrip())
        if block is None:
            if fence and "```" not in fence["rest"]:
                blocks.append(block := _Block(fence["mark"], indent, fence["language"].lower()))
        elif fence and fence["mark"].startswith(block.mark) and indent < block.indent + 4:
            block = None
        elif not fence and line.count(block.mark) == 1 and line.rstrip().endswith(block.mark):
            block.lines.append(line.rstrip().removesuffix(block.mark))  # closed on its last line of code
            block = None
        else:
            block.lines.append(line)
    return blocks


def _unfenced(text: str) -> str:
    """Code that comes before any fence, without the prose around it."""
    lines = re.split(r"^[ \t]*(?:```|~~~)", text, maxsplit=1, flags=re.MULTILINE)[0].split("\n")
    start = next((i for i, line in enumerate(lines) if _CODE_START.match(line)), len(lines))
    lines = lines[start:]
    prose = [i for i, line in enumerate(lines) if line[:1].isalpha() and not _CODE_START.match(line)]
    for end in [*prose[:MAX_ATTEMPTS], len(lines)][::-1]:
        if _is_python(code := "\n".join(lines[:end]).rstrip()):
            return code
    return "\n".join(lines).rstrip()


def _rank(code: str) -> tuple[bool, bool, int]:
    defines = re.search(r"^(?:async def|def|class) ", code, re.MULTILINE) is not None
    return defines, _is_python(code), len(code)


def _is_python(code: str) -> bool:
    """Whether it parses and is more than a bare word, as "Sorry" would be."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(dedent(code)).body
    except _PARSE_ERRORS:
        return False
    last = body[-1] if body else None
    if isinstance(last, ast.AnnAssign):
        return last.value is not None  # "Note: done" parses as an annotation
    return last is not None and not (isinstance(last, ast.Expr) and isinstance(last.value, ast.Name))


def _bracketed(text: str) -> list[str]:
    """The outermost spans with balanced brackets."""
    spans: list[str] = []
    position = 0
    for _ in range(MAX_ATTEMPTS):
        if not (opening := _JSON_START.search(text, position)):
            break
        start = opening.start()
        if end := _closing(text, start):
            spans.append(text[start:end])
        elif re.match(r'[{\[]\s*["{\[]', text[start : start + 200]):
            break  # data that was cut off: all that follows is inside it
        position = end or start + 1
    return spans


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for token in _JSON_TOKEN.finditer(text, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return token.end()
    return None


def _parse_data(span: str) -> Any:
    try:
        return json.loads(_STRING_OR_TRAILING_COMMA.sub(lambda match: match[1] or "", span), strict=False)
    except _PARSE_ERRORS:
        pass
    try:  # small models slip into Python's spelling: single quotes, True, None
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(span)))
    except _PARSE_ERRORS:
        return None
