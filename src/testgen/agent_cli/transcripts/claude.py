"""Claude Code's stream-json and its logs on disk, which hold the same messages."""

import re
from collections.abc import Iterator
from typing import Any

from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Replied,
    Said,
    Told,
    ToolCall,
    ToolResult,
    mapping,
    mappings,
    text_of,
)

_NOTIFICATION = "<task-notification>"


def events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    sidechain = record.get("isSidechain") and (record.get("agentId") or "subagent")
    agent = str(record.get("parent_tool_use_id") or sidechain or owner)
    folder = text_of(record.get("cwd"))
    match record:
        case {"type": "system", "subtype": "init"}:
            yield Opened(place, folder)
        case {"type": "system", "subtype": "task_notification", "tool_use_id": str(call)}:
            yield Replied(place, call, text_of(record.get("summary")))
        case {"type": "attachment", "attachment": {"prompt": str(text)}} if _NOTIFICATION in text:
            yield from told(text, place, agent)
        case {"type": "assistant" | "user" as role, "message": {"content": content}}:
            if folder:
                yield Opened(place, folder)
            for block in mappings(content) or [{"type": "text", "text": text_of(content)}]:
                if role == "assistant":
                    yield from _spoken(block, place, agent, folder)
                else:
                    yield from _heard(block, record, place, agent)


def told(text: str, place: Position, agent: str) -> Iterator[Event]:
    """A background subagent's answer arrives in the user's role."""
    if _NOTIFICATION in text and (call := re.search(r"<tool-use-id>([^<]+)<", text)):
        yield Replied(place, call[1], text.partition("<result>")[2].rpartition("</result>")[0])
    elif not agent:
        yield Told(place, text)


def _spoken(block: dict[str, Any], place: Position, agent: str, folder: str) -> Iterator[Event]:
    match block:
        case {"type": "text", "text": str(text)}:
            yield Said(place, text, agent)
        case {"type": "tool_use", "name": str(tool)}:
            yield ToolCall(place, str(block.get("id", "")), tool, mapping(block.get("input")), agent, folder)


def _heard(block: dict[str, Any], record: dict[str, Any], place: Position, agent: str) -> Iterator[Event]:
    match block:
        case {"type": "text", "text": str(text)}:
            yield from told(text, place, agent)
        case {"type": "tool_result"}:
            child = mapping(record.get("toolUseResult") or record.get("tool_use_result")).get("agentId")
            text = text_of(block.get("content"))
            failed = bool(block.get("is_error")) or text.startswith("<tool_use_error>")
            yield ToolResult(
                place, str(block.get("tool_use_id", "")), text, failed, (str(child),) if child else ()
            )
