"""The stream of `codex exec --json`. Each item comes twice, and only the completed one has its result."""

from collections.abc import Iterator
from typing import Any

from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Replied,
    Said,
    ToolCall,
    ToolResult,
    mapping,
    mappings,
    text_of,
)


def events(record: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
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
