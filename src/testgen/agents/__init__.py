"""The Agent protocol and every agent. They work in a trial's environment or on a plain workspace."""

from testgen.agents.base import (
    Agent,
    AgentReport,
    AgentStep,
    Assignment,
    OwnTestRun,
    ProgramCall,
    ToolUse,
    Workplace,
)
from testgen.agents.builtin import Builtin
from testgen.agents.names import open_agent
from testgen.agents.workspace import Workspace

__all__ = [
    "Agent",
    "AgentReport",
    "AgentStep",
    "Assignment",
    "Builtin",
    "OwnTestRun",
    "ProgramCall",
    "ToolUse",
    "Workplace",
    "Workspace",
    "open_agent",
]
