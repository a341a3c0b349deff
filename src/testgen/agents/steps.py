"""What an agent program said and did, from its stream of JSON lines."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from testgen.agent_cli.streams import events
from testgen.agents.base import Step, ToolUse


class _Steps:
    """Joins each result to the call that it answers."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._open: dict[str, int] = {}

    def say(self, text: str, *, continues: bool = False) -> None:
        if continues and self.steps and not self.steps[-1].tool:
            text = self.steps.pop().message + text
        self.steps.append(Step(text))

    def call(self, id: str, name: str, arguments: dict[str, object]) -> None:
        if id not in self._open:
            self._open[id] = len(self.steps)
            self.steps.append(Step(tool=ToolUse(name, arguments)))

    def answer(self, id: str, result: object, *, failed: bool) -> None:
        if (index := self._open.pop(id, None)) is not None and (tool := self.steps[index].tool):
            self.steps[index] = Step(tool=replace(tool, result=_text(result), failed=failed))


def read_steps(program: str, stream: str) -> list[Step]:
    steps = _Steps()
    for event in events(stream):
        _READERS[program](event, steps)
    return steps.steps


def _claude(event: dict[str, Any], steps: _Steps) -> None:
    message = event.get("message")
    blocks = message.get("content") if isinstance(message, dict) else None
    for block in blocks if isinstance(blocks, list) else ():
        match block:
            case {"type": "text", "text": str(text)} if event.get("type") == "assistant":
                steps.say(text)
            case {"type": "tool_use", "id": str(id), "name": str(name), "input": dict(arguments)}:
                steps.call(id, name, arguments)
            case {"type": "tool_result", "tool_use_id": str(id)}:
                steps.answer(id, block.get("content"), failed=bool(block.get("is_error")))


def _codex(event: dict[str, Any], steps: _Steps) -> None:
    done = event.get("type") == "item.completed"
    match event.get("item"):
        case {"type": "agent_message", "text": str(text)} if done:
            steps.say(text)
        case {"type": str(kind), "id": str(id), "status": status, **rest}:
            output, code = rest.pop("aggregated_output", ""), rest.pop("exit_code", None)
            steps.call(id, kind, {str(name): value for name, value in rest.items()})
            if done:
                steps.answer(id, output, failed=status != "completed" or bool(code))


def _gemini(event: dict[str, Any], steps: _Steps) -> None:
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            steps.say(text, continues=True)
        case {"type": "tool_use", "tool_id": str(id), "tool_name": str(name), "parameters": dict(arguments)}:
            steps.call(id, name, arguments)
        case {"type": "tool_result", "tool_id": str(id)}:
            steps.answer(id, event.get("output"), failed=event.get("status") != "success")


def _text(result: object) -> str:
    if isinstance(result, list):
        return "\n".join(str(part.get("text", "")) for part in result if isinstance(part, dict))
    return result if isinstance(result, str) else ""


_READERS: dict[str, Callable[[dict[str, Any], _Steps], None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
}
