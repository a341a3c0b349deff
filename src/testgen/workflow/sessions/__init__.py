"""`.workflow/` on disk. Other tools write there too, so reading is tolerant and writing keeps their keys."""

from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import Session
from testgen.workflow.sessions.statuses import catch_up, record_status
from testgen.workflow.sessions.tasks import SessionTask, Step, TaskList, read_tasks

__all__ = [
    "Session",
    "SessionTask",
    "Sessions",
    "Step",
    "TaskList",
    "catch_up",
    "read_tasks",
    "record_status",
]
