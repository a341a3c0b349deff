"""The final text and the usage in each program's stream of JSON lines."""

from dataclasses import dataclass, replace
from typing import Any

from testgen.agent_cli.transcripts.events import mapping, text_of
from testgen.agent_cli.transcripts.records import object_in

UNFINISHED = "its output ended without a result"


@dataclass(frozen=True)
class ProgramReply:
    """How a program's turn ended."""

    text: str = ""
    input_tokens: int = 0
    """Tokens read from the provider's prompt cache included."""
    output_tokens: int = 0
    error: str | None = None
    cost: float | None = None
    """In US dollars. Only Claude Code reports it."""


def read_claude(stream: str) -> ProgramReply:
    outcome = ProgramReply(error=UNFINISHED)
    for event in filter(None, map(object_in, stream.split("\n"))):
        if event.get("type") == "result":
            text, usage = text_of(event.get("result")), event.get("usage")
            failed = event.get("is_error") or event.get("subtype", "success") != "success"
            read = _count(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            error = (text or str(event.get("errors") or event.get("subtype"))) if failed else None
            cost = cost if isinstance(cost := event.get("total_cost_usd"), int | float) else None
            outcome = ProgramReply("" if failed else text, read, _count(usage, "output_tokens"), error, cost)
    return outcome


def read_codex(stream: str) -> ProgramReply:
    outcome = ProgramReply(error=UNFINISHED)
    for event in filter(None, map(object_in, stream.split("\n"))):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                outcome = replace(outcome, text=text)
            case {"type": "turn.completed"}:
                usage = event.get("usage")
                outcome = ProgramReply(
                    outcome.text, _count(usage, "input_tokens"), _count(usage, "output_tokens")
                )
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                outcome = replace(outcome, error=message)
            case {"type": "error", "message": str(message)} if outcome.error:  # it may yet recover
                outcome = replace(outcome, error=message)
    return outcome


def read_gemini(stream: str) -> ProgramReply:
    parts: list[str] = []
    outcome = ProgramReply(error=UNFINISHED)
    for event in filter(None, map(object_in, stream.split("\n"))):
        match event:
            case {"type": "message", "role": "assistant", "content": str(content)}:
                parts.append(content)
            case {"type": "tool_use"}:
                parts.clear()  # what came before was not the last word
            case {"type": "result"}:
                stats, failed = event.get("stats"), event.get("status") != "success"
                error = (
                    (text_of(mapping(event.get("error")).get("message")) or "no reason given")
                    if failed
                    else None
                )
                outcome = ProgramReply(
                    "", _count(stats, "input_tokens"), _count(stats, "output_tokens"), error
                )
    return replace(outcome, text="".join(parts))


def _count(usage: Any, *names: str) -> int:
    return sum(count for count in map(mapping(usage).get, names) if isinstance(count, int))
