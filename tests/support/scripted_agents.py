"""Loopback servers that play the model for the real Claude Code, Codex and Gemini CLI.

    with agent_server("claude", in_turn(ToolCall("Bash", {"command": "ls"}), "Done.")) as server:
        env = agent_environment("claude", server, tmp_path / "home")

A script is a function from a `Turn` to text, a `ToolCall`, a list of those, or a raw `Response`.
Every reply costs 11 tokens in and 7 out. Scripts prove wiring, never quality.
"""

import json
import os
import uuid
from dataclasses import dataclass

from tests.support.model_server import ModelServer, Response, event_stream, json_response

DUMMY_KEY = "dummy-key-for-loopback"
_USAGE = {"input_tokens": 11, "output_tokens": 7}


@dataclass
class ToolCall:
    name: str
    input: dict


@dataclass
class Turn:
    """One request from the program."""

    body: dict
    prompt: str
    """All the text sent in the user's role. It tells a subagent's conversation from the main one."""
    tools: list
    """The names of the tools on offer."""
    results: list
    """The text of each tool result so far."""


def in_turn(*steps):
    """A script that takes the next step after each tool result, so it needs no state."""
    return lambda turn: steps[min(len(turn.results), len(steps) - 1)]


def agent_server(name, script):
    return {"claude": anthropic_server, "codex": responses_server, "gemini": gemini_server}[name](script)


def anthropic_server(script):
    """Anthropic's `/v1/messages`."""
    return _server(script, "/v1/messages", _anthropic_turn, anthropic_events)


def responses_server(script):
    """OpenAI's `/v1/responses`."""
    return _server(script, "/v1/responses", _responses_turn, _responses_events)


def gemini_server(script):
    """Google's `streamGenerateContent`."""
    return _server(script, ":streamGenerateContent", _gemini_turn, _gemini_events)


def agent_environment(name, server, home):
    """The whole environment for a program that is to talk to `server` alone. Writes settings in `home`."""
    config = home / f".{name}"
    config.mkdir(parents=True, exist_ok=True)
    common = {"PATH": os.environ["PATH"], "HOME": str(home)}
    if name == "claude":
        return common | {
            "CLAUDE_CONFIG_DIR": str(config),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
    if name == "codex":
        (config / "config.toml").write_text(
            'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{server.url}/v1"\n'
            'env_key = "OPENAI_API_KEY"\nrequest_max_retries = 0\nstream_max_retries = 0\n'
        )
        return common | {"CODEX_HOME": str(config), "OPENAI_API_KEY": DUMMY_KEY}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"name": "gemini-2.5-flash"},
    }
    (config / "settings.json").write_text(json.dumps(settings))
    return common | {"GOOGLE_GEMINI_BASE_URL": server.url, "GEMINI_API_KEY": DUMMY_KEY}


def _server(script, path, read_turn, write_events):
    def respond(received):
        if received.method != "POST" or not received.path.partition("?")[0].endswith(path):
            return json_response({"error": {"message": "not scripted"}}, 404)
        server.turns.append(turn := read_turn(received.body))
        step = script(turn)
        if isinstance(step, Response):
            return step
        return event_stream(write_events(step if isinstance(step, list) else [step]))

    server = ModelServer(respond)
    server.turns = []
    return server


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _text(content):
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content if "text" in p)


def _anthropic_turn(body):
    said = [message["content"] for message in body["messages"] if message["role"] == "user"]
    blocks = [block for content in said if isinstance(content, list) for block in content]
    results = [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]
    return Turn(body, "\n".join(map(_text, said)), [tool["name"] for tool in body.get("tools", ())], results)


def anthropic_events(parts, ending=None):
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    start = message | {"content": [], "stop_reason": None, "usage": _USAGE | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": part.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.input)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = ending or ("tool_use" if any(isinstance(part, ToolCall) for part in parts) else "end_turn")
    end = {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": {"output_tokens": 7}}
    return [*events, end, {"type": "message_stop"}]


def _responses_turn(body):
    said = [_text(item["content"]) for item in body["input"] if item.get("role") == "user"]
    results = [
        _text(item["output"]) for item in body["input"] if item.get("type", "").endswith("call_output")
    ]
    tools = [tool.get("name", tool["type"]) for tool in body.get("tools", ())]
    return Turn(body, "\n".join(said), tools, results)


def _responses_events(parts):
    response = {"id": _new_id("resp")}
    items = [
        {
            "type": "function_call",
            "call_id": _new_id("call"),
            "name": p.name.rpartition(".")[2],
            "arguments": json.dumps(p.input),
        }
        | ({"namespace": p.name.partition(".")[0]} if "." in p.name else {})
        if isinstance(p, ToolCall)
        else {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": p}]}
        for p in parts
    ]
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item | {"id": _new_id("item")}} for item in items),
        {"type": "response.completed", "response": response | {"usage": _USAGE | {"total_tokens": 18}}},
    ]


def _gemini_turn(body):
    parts = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    results = [
        json.dumps(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part
    ]
    tools = [
        tool["name"] for group in body.get("tools", ()) for tool in group.get("functionDeclarations", ())
    ]
    return Turn(body, _text(parts), tools, results)


def _gemini_events(parts):
    written = [
        {"functionCall": {"name": part.name, "args": part.input}}
        if isinstance(part, ToolCall)
        else {"text": part}
        for part in parts
    ]
    candidate = {"content": {"role": "model", "parts": written}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 11, "candidatesTokenCount": 7, "totalTokenCount": 18}
    return [{"candidates": [candidate], "usageMetadata": usage}]
