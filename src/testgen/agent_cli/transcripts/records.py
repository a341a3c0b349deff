"""The JSON objects in a file: one per line, or one per step of an ATIF document."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from testgen.agent_cli.transcripts.scanner import Broken, Scanner

_DOCUMENT_START = re.compile(r'\s*(?:\[?\s*\{?\s*$|\[\s*\{|\{\s*"(?:schema_version|session_id|agent|steps)")')
_KEPT_FIELDS = 100
_MAX_NESTING = 20


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]
    owner: str = ""
    """The id of the embedded subagent trajectory that this is a step of."""


def object_in(line: str) -> dict[str, Any] | None:
    """Programs mix warnings into their output, even within a line, and a killed one leaves half a line."""
    start = line.find('{"') if not line.lstrip().startswith("{") else line.find("{")
    try:
        value = json.JSONDecoder(strict=False).raw_decode(line[start:])[0] if start >= 0 else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_records(stream: TextIO) -> Iterator[Record]:
    scanner = Scanner(stream)
    while not scanner.at_end():
        line = scanner.peek_line()
        fields = None if line is None else object_in(line)
        if fields is not None and "steps" not in fields and not (line or "").lstrip().startswith("["):
            yield Record(scanner.line, fields)
        elif line is None or (fields and "steps" in fields) or (line.strip() and _DOCUMENT_START.match(line)):
            try:
                yield from _document(scanner)
            except Broken:
                if scanner.line > 1 and (scanner.peek_line() or "").startswith('{"') and line in ("{", "["):
                    continue  # a stray bracket on standard error must not cost the record after it
        scanner.skip_line()


def _document(scanner: Scanner) -> Iterator[Record]:
    """`claude --output-format json --verbose` prints the same records as its stream, in one array."""
    if scanner.peek() == "[":
        yield from _each(scanner, owner="")
    else:
        yield from _trajectory(scanner, depth=0)


def _trajectory(scanner: Scanner, depth: int) -> Iterator[Record]:
    """The steps of an object, if it has any, and then its other fields."""
    line, fields = scanner.line, dict[str, Any]()
    for key in scanner.keys():  # noqa: SIM118 (not a dict)
        is_list = scanner.peek() == "["
        if key == "steps" and is_list:
            name = fields.get("trajectory_id") or fields.get("session_id") or "subagent"
            yield from _each(scanner, owner=str(name) if depth else "")
        elif key == "subagent_trajectories" and is_list and depth < _MAX_NESTING:
            for _ in scanner.items():
                yield from _trajectory(scanner, depth + 1)
        elif (value := scanner.value()) is not None and len(fields) < _KEPT_FIELDS:
            fields[key] = value
    yield Record(line, fields)


def _each(scanner: Scanner, owner: str) -> Iterator[Record]:
    for _ in scanner.items():
        line = scanner.line
        if isinstance(fields := scanner.value(), dict):
            yield Record(line, fields, owner)
