"""The steps of an ATIF trajectory, versions 1.0 to 1.8."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from testgen.agent_cli.transcripts.dialects import told
from testgen.agent_cli.transcripts.events import (
    Event,
    Opened,
    Position,
    Said,
    ToolCall,
    ToolResult,
    mapping,
    mappings,
    text_of,
)
from testgen.agent_cli.transcripts.records import object_in

# ATIF has no field for a failure, so each converter marks one in its own way.
_FAILURE_KEYS = ("is_error", "tool_result_is_error", "tool_use_is_error")
_FAILURE_TEXT = re.compile(
    r"\A(?:<tool_use_error>|error\b|failed to|apply_patch verification failed)|^\[error\] tool reported"
    r"|^(?:exit code:?|process exited with code|\[exit_code\]) [1-9]|<returncode>[1-9]",
    re.I | re.M,
)


def events(step: dict[str, Any], place: Position, owner: str) -> Iterator[Event]:
    if str(step.get("schema_version")).startswith("ATIF"):
        yield Opened(place, "")
    if (
        step.get("source") not in ("system", "user", "agent")
        or "type" in step
        or step.get("is_copied_context")
    ):
        return
    extra, number = mapping(step.get("extra")), step.get("step_id")
    place = replace(place, step=number if isinstance(number, int) else None)
    agent = owner or (str(extra.get("agent_id") or "subagent") if extra.get("is_sidechain") else "")
    if folder := text_of(extra.get("cwd")):
        yield Opened(place, folder)
    if step["source"] != "agent":
        yield from told(text_of(step.get("message")), place, agent)
        return
    yield Said(place, text_of(step.get("message")), agent)
    calls = _typed_together(mappings(step.get("tool_calls")))
    results = mappings(mapping(step.get("observation")).get("results"))
    for index, call in enumerate(calls):
        name = str(call.get("tool_call_id") or f"{place.line}.{number}.{index}")
        yield ToolCall(place, name, text_of(call.get("function_name")), _arguments(call), agent, folder)
        yield _result(
            name, _results_of(index, calls, results), [call, *([step] if len(calls) == 1 else [])], place
        )


def linked_files(record: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Other trajectory files that a record names, each with its subagent's id, or None for a continuation."""
    if path := text_of(record.get("continued_trajectory_ref")):
        yield path, None
    for result in mappings(mapping(record.get("observation")).get("results")):
        for reference in mappings(result.get("subagent_trajectory_ref")):
            if path := text_of(reference.get("trajectory_path")):
                yield path, _child(reference)


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    given = call.get("arguments")
    return (object_in(given) or {"input": given}) if isinstance(given, str) else mapping(given)


def _typed_together(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Terminus types into one terminal, so a here-document may span calls, and they share one screen."""
    keys = [text_of(mapping(call.get("arguments")).get("keystrokes")) for call in calls]
    if sum(map(bool, keys)) < 2:
        return calls
    return [{"function_name": "bash", "arguments": {"command": "".join(keys)}}]


def _results_of(
    index: int, calls: list[dict[str, Any]], results: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    name = calls[index].get("tool_call_id")
    if len(calls) == 1:
        return results
    if linked := [result for result in results if name and result.get("source_call_id") == name]:
        return linked
    loose = [result for result in results if not result.get("source_call_id")]
    return [loose[index]] if len(loose) == len(calls) else loose


def _result(
    name: str, results: list[dict[str, Any]], around: list[dict[str, Any]], place: Position
) -> ToolResult:
    text = "\n".join(_unwrapped(text_of(result.get("content"))) for result in results)
    extras = [mapping(record.get("extra")) for record in [*results, *around]]
    flagged = any(extra.get(key) is True for extra in extras for key in _FAILURE_KEYS)
    references = [ref for result in results for ref in mappings(result.get("subagent_trajectory_ref"))]
    failed = flagged or bool(_FAILURE_TEXT.search(text[:300]) or _FAILURE_TEXT.search("\n" + text[-300:]))
    # Harbor appends Claude Code's output a second time, which would read as a second test run.
    return ToolResult(
        place, name, text.partition("\n\n[stdout]\n")[0], failed, tuple(map(_child, references))
    )


def _unwrapped(text: str) -> str:
    """Some agents get a command's output inside JSON."""
    fields = (object_in(text) if text.startswith("{") else None) or {}
    if not isinstance(fields.get("output"), str):
        return text
    code = fields.get("returncode", mapping(fields.get("metadata")).get("exit_code"))
    return (f"Exit code {code}\n" if code else "") + text_of(fields["output"])


def _child(reference: dict[str, Any]) -> str:
    return str(
        reference.get("trajectory_id") or reference.get("session_id") or reference.get("trajectory_path")
    )
