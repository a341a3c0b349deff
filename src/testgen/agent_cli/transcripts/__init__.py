"""Read any agent's transcript as one stream of events, in bounded memory."""

from testgen.agent_cli.transcripts.events import (
    Call,
    Event,
    Opened,
    Place,
    Replied,
    Result,
    Said,
    Told,
)
from testgen.agent_cli.transcripts.reader import read_events
from testgen.agent_cli.transcripts.records import object_in

__all__ = [
    "Call",
    "Event",
    "Opened",
    "Place",
    "Replied",
    "Result",
    "Said",
    "Told",
    "object_in",
    "read_events",
]
