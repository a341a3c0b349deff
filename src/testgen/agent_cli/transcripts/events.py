"""What every transcript holds, whichever program wrote it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Position:
    file: str
    line: int
    step: int | None = None
    """ATIF's `step_id`: such a document may be one line long."""


@dataclass(frozen=True, slots=True)
class Opened:
    """The program named its working folder."""

    place: Position
    folder: str


@dataclass(frozen=True, slots=True)
class Told:
    """Words given to the main agent: the prompt, a skill, a hook's message."""

    place: Position
    text: str


@dataclass(frozen=True, slots=True)
class Said:
    place: Position
    text: str
    agent: str = ""
    """A subagent's id, or empty for the main agent."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    place: Position
    id: str
    tool: str
    arguments: dict[str, Any]
    agent: str = ""
    folder: str = ""
    """The shell's folder at the time, where the transcript gives it."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    place: Position
    id: str
    text: str
    failed: bool = False
    children: tuple[str, ...] = ()
    """The ids of the subagents that the call started."""


@dataclass(frozen=True, slots=True)
class Replied:
    """A subagent that ran in the background gave its answer. `id` is its own, or that of its call."""

    place: Position
    id: str
    text: str


Event = Opened | Told | Said | ToolCall | ToolResult | Replied


def text_of(content: Any) -> str:
    """The text in a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(part) for part in content if not isinstance(part, list))))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else ""


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
