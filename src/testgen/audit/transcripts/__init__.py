"""Read any agent's transcript as one stream of events, in bounded memory."""

from testgen.audit.transcripts.events import Call, Event, Opened, Place, Replied, Result, Said, Told
from testgen.audit.transcripts.reader import read_events
from testgen.audit.transcripts.records import object_in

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
