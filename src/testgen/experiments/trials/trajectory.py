"""An agent's turn in the Agent Trajectory Interchange Format."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testgen import __version__
from testgen.agent_cli.transcripts.events import Said, ToolCall, ToolResult
from testgen.agent_cli.transcripts.reader import read_events
from testgen.agents import Agent, AgentReport, AgentStep, ToolUse
from testgen.support.errors import InputError
from testgen.support.files import write_atomic, write_json

TRAJECTORY = "trajectory.json"
_LOG_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"}  # as Harbor names them


def keep_turn(agent: Agent, instruction: str, attempt: AgentReport, logs: Path) -> Path:
    """Write the agent's raw output and its trajectory. Returns whichever of them tells most."""
    raw, trajectory = logs / f"{_LOG_NAMES.get(agent.name, agent.name)}.txt", logs / TRAJECTORY
    write_atomic(raw, attempt.output)
    streamed = _streamed_steps(raw) if agent.name != "builtin" else []
    write_json(trajectory, _document(agent, instruction, attempt, streamed or list(attempt.steps)))
    return raw if streamed else trajectory


def _streamed_steps(raw: Path) -> list[AgentStep]:
    """A shell command may be an agent program too, or print no transcript at all."""
    try:
        events = list(read_events(raw))
    except InputError:
        return []
    results = {event.id: event for event in events if isinstance(event, ToolResult)}
    steps = []
    for event in events:
        if isinstance(event, Said):
            steps.append(AgentStep(event.text))
        elif isinstance(event, ToolCall):
            result = results.get(event.id)
            outcome = (result.text, result.failed) if result else ("The agent was stopped first.", True)
            steps.append(AgentStep(tool=ToolUse(event.tool, event.arguments, *outcome)))
    return steps


def _document(agent: Agent, instruction: str, attempt: AgentReport, steps: list[AgentStep]) -> dict[str, Any]:
    entries = [{"step_id": 1, "source": "user", "message": instruction}, *_entries(steps)]
    metrics = {
        "total_prompt_tokens": attempt.input_tokens,
        "total_completion_tokens": attempt.output_tokens,
        "total_cost_usd": attempt.cost,
        "total_steps": len(entries),
    }
    version = "unknown" if agent.program else __version__
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": os.urandom(16).hex(),
        "agent": _present({"name": agent.name, "version": version, "model_name": agent.model_name}),
        "steps": entries,
        "final_metrics": _present(metrics),
    }


def _entries(steps: list[AgentStep]) -> Iterator[dict[str, Any]]:
    for number, step in enumerate(steps, 2):
        entry: dict[str, Any] = {"step_id": number, "source": "agent", "message": step.message}
        if tool := step.tool:
            call = {
                "tool_call_id": f"call_{number}",
                "function_name": tool.name,
                "arguments": dict(tool.arguments),
            }
            result = {
                "source_call_id": f"call_{number}",
                "content": tool.result,
                "extra": {"is_error": tool.failed},
            }
            entry |= {"tool_calls": [call], "observation": {"results": [result]}}
        yield entry


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
