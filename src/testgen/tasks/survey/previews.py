"""The start of an input file, and the names in it."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen.support.errors import InputError
from testgen.support.files import decode
from testgen.tasks.survey.secrets import holds_secret, is_secret_column, without_secrets

_READ_BYTES = 256_000
_PREVIEW_LINES = 12
_PREVIEW_CODE_LINES = 60
_LINE_CHARS = 240
_MAX_NAMES = 60
_NAME_PATTERNS = {
    (".json", ".jsonl", ".ndjson"): r'"([^"\\\n]{1,80})"[ \t]*:',
    (".yaml", ".yml"): r"(?m)^[ -]{0,20}([^\W\d][\w-]{0,80}):",
    (".toml", ".ini", ".cfg", ".conf"): r"(?m)^\[{0,2}([^\W\d][\w.-]{0,80})(?:\]| *=)",
    (".xml",): r"<([^\W\d][\w:.-]{0,80})",
    (".py",): r"(?m)^(?:async def|def|class) ([^\W_]\w*)",
    (".sql",): r"(?i)create table (?:if not exists )?\W?(\w+)",
}


@dataclass(frozen=True)
class InputFile:
    """A file that the task may read."""

    path: str
    size: int
    named: bool
    """The description names it."""
    preview: str = ""
    """Its first lines. Empty when it is binary or holds a secret."""
    names: tuple[str, ...] = ()
    """CSV columns, JSON keys and the like."""
    withheld: str | None = None
    """Why there is no preview."""


def preview_file(workspace: Path, path: str, named: bool) -> InputFile:
    """What a prompt may say about a regular file of the workspace."""
    size, text = (workspace / path).stat().st_size, read_start(workspace / path)
    if text is None:
        return InputFile(path, size, named, withheld="not text")
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".py":
        return InputFile(
            path, size, named, _first_lines(without_secrets(text), _PREVIEW_CODE_LINES), _names(text, suffix)
        )
    names = _names(text, suffix)
    if holds_secret(text) or (suffix in (".csv", ".tsv") and any(map(is_secret_column, names))):
        safe = tuple(name for name in names if not holds_secret(name))
        return InputFile(path, size, named, names=safe, withheld="may hold a secret")
    return InputFile(path, size, named, _first_lines(text, _PREVIEW_LINES), names)


def read_start(path: Path) -> str | None:
    """The text at the start of a file, or None if it is binary or cannot be read."""
    try:
        with path.open("rb") as file:
            return decode(file.read(_READ_BYTES), str(path))
    except (OSError, InputError):
        return None


def _first_lines(text: str, count: int) -> str:
    lines = text.strip("\n").split("\n", count)
    shown = [line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "…" for line in lines[:count]]
    return "\n".join([*shown, "…"] if len(lines) > count else shown)


def _names(text: str, suffix: str) -> tuple[str, ...]:
    pattern = next((pattern for suffixes, pattern in _NAME_PATTERNS.items() if suffix in suffixes), None)
    found = _columns(text) if suffix in (".csv", ".tsv") else re.findall(pattern, text) if pattern else []
    return tuple(dict.fromkeys(found))[:_MAX_NAMES]


def _columns(text: str) -> list[str]:
    """The header: the first row that is as wide as most, so that a title above it is passed over."""
    lines = [
        line for line in text.split("\n", 30)[:30] if line.strip() and not line.startswith(("#", "sep="))
    ]
    try:
        readings = [
            [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=d)] for d in ",;\t|"
        ]
    except csv.Error:
        return []
    rows = max(readings, key=_regularity)
    width = _usual_width(rows)
    header = next((row for row in rows if len(row) >= width and sum(map(bool, row)) * 2 > width), [])
    is_data = any(
        re.fullmatch(r"[-+]?[\d.,/:-]+", cell) and not re.fullmatch(r"\d{4}", cell) for cell in header
    )
    return [] if is_data else [cell[:80] for cell in header if cell]


def _regularity(rows: list[list[str]]) -> tuple[bool, int, int]:
    width = _usual_width(rows)
    return width > 1, sum(len(row) == width for row in rows), width


def _usual_width(rows: list[list[str]]) -> int:
    return sorted(map(len, rows))[len(rows) // 2] if rows else 0
