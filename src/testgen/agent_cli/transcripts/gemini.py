"""Gemini CLI's stream-json."""

from collections.abc import Iterable, Iterator
from typing import Any

from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Said,
    Told,
    ToolCall,
    ToolResult,
    mapping,
    text_of,
)
from testgen.agent_cli.transcripts.records import Record
from testgen.agent_cli.transcripts.scanner import KEPT_HEAD


def events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    match record:
        case {"type": "init", "session_id": _}:
            yield Opened(place, "")
        case {"type": "message", "role": "user", "content": content}:
            yield Told(place, text_of(content))
        case {"type": "message", "role": "assistant", "content": content}:
            yield Said(place, text_of(content), owner)
        case {"type": "tool_use", "tool_name": str(tool)}:
            yield ToolCall(
                place, str(record.get("tool_id", "")), tool, mapping(record.get("parameters")), owner
            )
        case {"type": "tool_result", "tool_id": call}:
            text = text_of(record.get("output")) or text_of(mapping(record.get("error")).get("message"))
            yield ToolResult(place, str(call), text, record.get("status", "success") != "success")


def join_deltas(records: Iterable[Record]) -> Iterator[Record]:
    """A message comes in pieces that may end in the middle of a word."""
    first, pieces, size = 0, list[str](), 0
    for record in records:
        is_delta = record.fields.get("delta") is True and record.fields.get("role") == "assistant"
        ends_it = not is_delta and record.fields.get("type") in ("message", "tool_use", "result")
        if pieces and (ends_it or size > KEPT_HEAD):
            yield _message(first, pieces)
            pieces, size = [], 0
        if is_delta:
            first = first if pieces else record.line
            pieces.append(text_of(record.fields.get("content")))
            size += len(pieces[-1]) + 1
        else:
            yield record
    if pieces:
        yield _message(first, pieces)


def _message(line: int, pieces: list[str]) -> Record:
    return Record(line, {"type": "message", "role": "assistant", "content": "".join(pieces)})
