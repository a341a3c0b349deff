import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.agent_cli import PROGRAMS, ProgramReply


def read(name, *events):
    lines = [
        "Warning: not JSON",
        *(json.dumps(event, ensure_ascii=False) for event in events),
        '{"type": "re',
    ]
    return PROGRAMS[name].read("\n".join(lines))


def test_claude_counts_cached_input():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 10, "output_tokens": 2}
    assert read("claude", {"type": "result", "result": "a\u2028b", "usage": usage}) == ProgramReply(
        "a\u2028b", 11, 2
    )


def test_claude_can_fail_under_the_subtype_success():
    result = {"type": "result", "subtype": "success", "is_error": True, "result": "Not logged in"}
    assert read("claude", result) == ProgramReply(error="Not logged in")


def test_codex_can_recover_from_an_error_and_its_last_message_counts():
    said = [{"type": "item.completed", "item": {"type": "agent_message", "text": text}} for text in "ab"]
    retrying = {"type": "error", "message": "Reconnecting"}
    assert read("codex", retrying, *said, {"type": "turn.completed"}) == ProgramReply("b")


def test_gemini_joins_the_pieces_after_its_last_tool():
    a, b, c = ({"type": "message", "role": "assistant", "content": text} for text in "abc")
    assert read("gemini", a, {"type": "tool_use"}, b, c, {"type": "result", "status": "success"}).text == "bc"


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_stream_without_its_end_is_a_failure(name):
    assert read(name).error


fields = st.sampled_from(["type", "result", "usage", "stats", "item", "error", "message", "input_tokens"])
leaves = st.sampled_from(["result", "turn.completed", "turn.failed", "error", 1, None, []])


@given(st.lists(st.recursive(leaves, lambda inner: st.dictionaries(fields, inner), max_leaves=8), max_size=4))
def test_events_of_any_shape_are_survived(events):
    assert all(isinstance(read(name, *events).text, str) for name in PROGRAMS)
