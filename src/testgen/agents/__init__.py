"""The Agent protocol and every agent. They work in a trial's environment or on a plain workspace."""

from testgen.agents.base import Agent, Assignment, Attempt, Call, Check, Site, Step, ToolUse
from testgen.agents.builtin import Builtin
from testgen.agents.names import AGENT_NAMES, open_agent
from testgen.agents.workspace import Workspace

__all__ = [
    "AGENT_NAMES",
    "Agent",
    "Assignment",
    "Attempt",
    "Builtin",
    "Call",
    "Check",
    "Site",
    "Step",
    "ToolUse",
    "Workspace",
    "open_agent",
]
