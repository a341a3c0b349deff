"""Read any agent's transcript as one stream of events, in bounded memory."""

from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Replied,
    Said,
    Told,
    ToolCall,
    ToolResult,
)
from testgen.agent_cli.transcripts.reader import read_events
from testgen.agent_cli.transcripts.records import object_in

__all__ = [
    "Event",
    "Opened",
    "Position",
    "Replied",
    "Said",
    "Told",
    "ToolCall",
    "ToolResult",
    "object_in",
    "read_events",
]
