"""The events in a record of Claude Code, Codex or Gemini CLI."""

import re
from collections.abc import Iterable, Iterator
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
from testgen.agent_cli.transcripts.records import Record
from testgen.agent_cli.transcripts.scanner import KEPT_HEAD

_NOTIFICATION = "<task-notification>"


def claude_events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    """Its stream-json and its logs on disk, which hold the same messages."""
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


def codex_events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    """The stream of `codex exec --json`. Each item comes twice, and only the completed one has its result."""
    match record:
        case {"type": "thread.started"}:
            yield Opened(place, "")
        case {"type": "item.completed", "item": dict(item)}:
            yield from _completed(item, place, owner)


def _completed(item: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    call = f"{item.get('id', '')}@{place.line}"  # a resumed thread counts its items from 0 again
    failed = item.get("status") in ("failed", "declined") or item.get("exit_code") not in (None, 0)
    match item.get("type") or item.get("item_type"):
        case "agent_message" | "assistant_message":
            yield Said(place, text_of(item.get("text")), owner)
        case "command_execution":
            output = "Command declined" if item.get("status") == "declined" else item.get("aggregated_output")
            yield ToolCall(place, call, "shell", {"command": item.get("command")}, owner)
            yield ToolResult(place, call, text_of(output), failed)
        case "file_change":
            yield ToolCall(place, call, "file_change", {"changes": mappings(item.get("changes"))}, owner)
            yield ToolResult(place, call, "", failed)
        case "mcp_tool_call":
            yield ToolCall(place, call, text_of(item.get("tool")), mapping(item.get("arguments")), owner)
            yield ToolResult(place, call, text_of(mapping(item.get("result")).get("content")), failed)
        case "collab_tool_call":
            states = mapping(item.get("agents_states"))
            if item.get("tool") == "spawn_agent":
                yield ToolCall(place, call, "spawn_agent", {"prompt": item.get("prompt")}, owner)
                yield ToolResult(place, call, "", failed, tuple(states))
            for thread, state in states.items():
                if message := text_of(mapping(state).get("message")):
                    yield Replied(place, thread, message)


def gemini_events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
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
