"""One story of what an agent did, written out in each transcript format."""

import json
import shlex
from dataclasses import dataclass, field

ASSUMPTIONS = (
    "### ENTITIES\n- n: a whole number\n### CONSTRAINTS\n- doubled: comes back twice, applies_to: [n]\n"
)
TESTS = "from solution import f\n\ndef test_n_doubled():\n    assert f(2) == 4\n"
YES, NO = '{"thorough_enough": true, "gaps": []}', '{"thorough_enough": false, "gaps": ["zero"]}'


@dataclass
class Say:
    text: str


@dataclass
class Prompt:
    text: str


@dataclass
class Shell:
    command: str
    output: str = ""
    failed: bool = False


@dataclass
class Write:
    path: str
    text: str = "x = 1\n"
    failed: bool = False


@dataclass
class Tool:
    name: str
    arguments: dict
    output: str = ""
    failed: bool = False


@dataclass
class Subagent:
    reply: str
    prompt: str = "Review the tests"
    steps: list = field(default_factory=list)
    tool: str = "Agent"


DESCRIBE = Say(f"Here is my analysis.\n\n{ASSUMPTIONS}")
EXPAND = Shell("python3 parse_to_json.py < /tmp/a.md | python3 expand_tests.py > /app/testgen_tests.py")
FILL, REVIEW, SOLVE = Write("/app/testgen_tests.py", TESTS), Subagent(YES), Write("/app/solution.py")
RED = Shell("pytest testgen_tests.py | tail -1", "=== 1 failed, 2 passed in 0.10s ===")
GREEN = Shell("cd /app && python -m pytest -q testgen_tests.py", "...  [100%]\n3 passed in 0.10s")
PREPARED = [DESCRIBE, EXPAND, FILL, REVIEW]
FOLLOWED = [*PREPARED, SOLVE, RED, SOLVE, GREEN]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def claude(steps):
    return lines([{"type": "system", "subtype": "init", "cwd": "/app"}, *claude_records(steps)])


def claude_records(steps, parent=None):
    def message(role, block):
        return {"type": role, "message": {"role": role, "content": [block]}, "parent_tool_use_id": parent}

    for number, step in enumerate(steps):
        name = f"{parent or 'call'}_{number}"
        if isinstance(step, Say | Prompt):
            yield message(
                "assistant" if isinstance(step, Say) else "user", {"type": "text", "text": step.text}
            )
            continue
        tool = _as_tool(step)
        yield message(
            "assistant", {"type": "tool_use", "id": name, "name": tool.name, "input": tool.arguments}
        )
        yield from claude_records(getattr(step, "steps", ()), name)
        content = tool.output if number % 2 else [{"type": "text", "text": tool.output}]
        yield message(
            "user", {"type": "tool_result", "tool_use_id": name, "content": content, "is_error": tool.failed}
        )


def codex(steps):
    records = [{"type": "thread.started", "thread_id": "t"}]
    for number, step in enumerate(steps):
        for item in _codex_items(step, f"thread_{number}"):
            item["id"] = f"item_{len(records)}"
            records += [{"type": "item.started", "item": item | {"status": "in_progress"}}]
            records += [{"type": "item.completed", "item": item}]
    return lines(records)


def _codex_items(step, thread):
    status = "failed" if getattr(step, "failed", False) else "completed"
    match step:
        case Say(text):
            yield {"type": "agent_message", "text": text}
        case Shell(command, output, failed):
            run = {"command": f"/bin/bash -lc {shlex.quote(command)}", "aggregated_output": output}
            yield {"type": "command_execution", "exit_code": int(failed), "status": status} | run
        case Write(path):
            yield {"type": "file_change", "changes": [{"path": path, "kind": "add"}], "status": status}
        case Subagent(reply, prompt):
            call = {"type": "collab_tool_call", "status": status}
            yield call | {
                "tool": "spawn_agent",
                "prompt": prompt,
                "agents_states": {thread: {"message": None}},
            }
            yield call | {"tool": "wait", "agents_states": {thread: {"message": reply}}}


def gemini(steps):
    records = [{"type": "init", "session_id": "s"}]
    names = {"Bash": "run_shell_command", "Write": "write_file", "Agent": "invoke_agent"}
    for number, step in enumerate(steps):
        if isinstance(step, Say):
            pieces = (step.text[at : at + 7] for at in range(0, len(step.text), 7))
            records += [{"type": "message", "role": "assistant", "content": p, "delta": True} for p in pieces]
            continue
        tool, call = _as_tool(step), {"tool_id": f"call_{number}"}
        records.append(
            {"type": "tool_use", "tool_name": names[tool.name], "parameters": tool.arguments} | call
        )
        status = (
            "error" if tool.failed and isinstance(step, Write) else "success"
        )  # whatever a command's exit
        records.append({"type": "tool_result", "status": status, "output": tool.output} | call)
    return lines(records)


def atif(steps, indent=2):
    return json.dumps(trajectory(steps), indent=indent)


def trajectory(steps, **fields):
    document = {"schema_version": "ATIF-v1.8", "agent": {"name": "a", "version": "1"}, **fields, "steps": []}
    for number, step in enumerate(steps, 1):
        entry = {"step_id": number, "source": "user" if isinstance(step, Prompt) else "agent"}
        entry["message"] = step.text if isinstance(step, Say | Prompt) else ""
        if not isinstance(step, Say | Prompt):
            tool, name = _as_tool(step), f"call_{number}_{fields.get('trajectory_id')}"
            result = {"source_call_id": name, "content": tool.output, "extra": {"is_error": tool.failed}}
            entry["tool_calls"] = [
                {"tool_call_id": name, "function_name": tool.name, "arguments": tool.arguments}
            ]
            entry["observation"] = {"results": [result]}
            if getattr(step, "steps", None):
                result["subagent_trajectory_ref"] = [{"trajectory_id": f"sub{number}"}]
                child = trajectory(step.steps, trajectory_id=f"sub{number}")
                document.setdefault("subagent_trajectories", []).append(child)
        document["steps"].append(entry)
    return document


def _as_tool(step):
    match step:
        case Shell(command, output, failed):
            return Tool("Bash", {"command": command}, "Exit code 1\n" * failed + output, failed)
        case Write(path, text, failed):
            return Tool(
                "Write", {"file_path": path, "content": text}, "EACCES" if failed else "Created", failed
            )
        case Subagent(reply, prompt, _, tool):
            return Tool(tool, {"prompt": prompt}, reply)
    return step


FORMATS = {"claude": claude, "codex": codex, "gemini": gemini, "atif": atif}
