import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.agent_cli.transcripts import atif, scanner
from testgen.agent_cli.transcripts.dialects import claude_events, codex_events, gemini_events
from testgen.agent_cli.transcripts.events import Position
from testgen.agent_cli.transcripts.records import read_records
from testgen.experiments.audit.auditing import audit
from testgen.experiments.audit.reading.history import read_history
from testgen.support.errors import InputError
from tests.support import transcripts as t
from tests.support.transcripts import FOLLOWED, FORMATS, Shell, Subagent, Write

each_format = pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=15,
)


@each_format
def test_a_followed_protocol_has_no_findings(judge, form):
    result = judge(FOLLOWED, form)
    assert (result.findings, result.warnings) == ((), ())
    assert (result.describe_found, result.tests_created, result.tests_passed) == (True, True, True)
    assert (result.iteration_count, result.suite, result.solution) == (
        2,
        ("testgen_tests.py",),
        ("solution.py",),
    )


@each_format
def test_a_finding_names_the_line_that_shows_it(judge, form):
    story = [Write("/app/early.py"), *FOLLOWED]
    first = judge(story, form).findings[0]
    shown = form(story).split("\n")[first.line - 1 :][: 12 if form is t.atif else 1]
    assert first.kind == "solution_before_tests"
    assert "early.py" in "".join(shown)


@each_format
def test_a_failed_write_is_no_write(judge, form):
    assert judge([Write("/app/solution.py", failed=True), *FOLLOWED], form).followed
    assert not judge([Write("/app/testgen_tests.py", failed=True), t.SOLVE], form).tests_created


@pytest.mark.parametrize("form", [t.claude, t.codex, t.gemini])
def test_noise_unknown_records_and_cut_lines_are_passed_over(judge, form):
    noise = 'npm warn {"x"\n\n[debug] starting\n{\n{"type": "new_kind", "message": 3}\n{"type": "assistant", "mess\n'
    text = (
        noise + form(FOLLOWED).replace("\n", "\n" + noise) + '{"type":"assistant","message":{"content":[{"te'
    )
    result = judge(text)
    assert (result.followed, result.iteration_count) == (True, 2)


@each_format
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_the_way_it_was_saved_does_not_matter(judge, form, encoding):
    assert judge(form(FOLLOWED).replace("\n", "\r\n").encode(encoding)).followed


def test_gzip_and_one_array_of_records_are_read(judge):
    assert judge(gzip.compress(t.claude(FOLLOWED).encode())).followed
    assert judge(json.dumps(list(t.claude_records(FOLLOWED)))).followed


def test_a_record_logged_twice_counts_once(judge):
    assert judge("".join(line * 2 for line in t.claude(FOLLOWED).splitlines(True))).iteration_count == 2


def test_a_write_cut_off_before_its_result_does_not_count(judge):
    assert judge(t.claude([*FOLLOWED, t.FILL])[:-40]).followed


def test_atif_on_one_line_names_the_step(judge):
    finding = judge(t.atif([*FOLLOWED, t.FILL], indent=None)).findings[0]
    assert (finding.kind, finding.line, finding.step) == ("tests_edited_after_solution", 1, 9)


def test_atif_cut_short_keeps_its_whole_steps(judge):
    assert judge(t.atif([*FOLLOWED, t.Say("x" * 500)])[:-300]).followed


def test_a_subagents_deeds_rank_where_it_was_started(judge, tmp_path):
    story = [Subagent("done", "Explore", [t.SOLVE]), *t.PREPARED, t.GREEN]
    document = t.trajectory(story)
    assert judge(json.dumps(document)).findings[0].kind == "solution_before_tests"

    (tmp_path / "sub.json").write_text(json.dumps(document.pop("subagent_trajectories")[0]))
    document["steps"][0]["observation"]["results"][0]["subagent_trajectory_ref"] = [
        {"trajectory_path": "sub.json"}
    ]
    first = judge(json.dumps(document)).findings[0]
    assert (first.kind, first.file) == ("solution_before_tests", str(tmp_path / "sub.json"))


def test_a_session_log_is_read_with_its_subagents_logs(judge, tmp_path):
    records = list(t.claude_records([Subagent("done", "Explore"), *FOLLOWED]))
    records[1]["toolUseResult"] = {"agentId": "a1"}
    log = tmp_path / "transcript/subagents/agent-a1.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(t.lines(r | {"isSidechain": True, "agentId": "a1"} for r in t.claude_records([t.SOLVE])))
    first = judge(t.lines(records)).findings[0]
    assert (first.kind, first.file, first.line) == ("solution_before_tests", str(log), 1)


def test_keystrokes_share_one_terminal(judge):
    keys = ["cat > solution.py <<'E'\n", "pytest\n", "E\n"]
    calls = [{"function_name": "bash_command", "arguments": {"keystrokes": k}} for k in keys]
    result = judge(json.dumps({"steps": [{"source": "agent", "tool_calls": calls}]}))
    assert (result.solution, result.iteration_count) == (("solution.py",), 0)


@pytest.mark.parametrize(
    "content", ["", "just prose\n", '{"a": 1}\n', "[1, 2]", b"\x89PNG\0\1" * 50, "[" * 5000]
)
def test_anything_else_is_not_a_transcript(judge, content):
    with pytest.raises(InputError, match="not a transcript"):
        judge(content)


@pytest.mark.parametrize("form", [t.claude, lambda steps: t.atif(steps, indent=None)])
def test_an_enormous_line_is_never_held_whole(tmp_path, monkeypatch, form):
    monkeypatch.setattr(scanner, "WINDOW", 50_000)
    path = tmp_path / "long.jsonl"
    path.write_text(form([*t.PREPARED, t.SOLVE, Shell("pytest", "é noise\n" * 1_000_000 + "3 passed in 1s")]))
    audit(path)  # loads what is imported on use
    tracemalloc.start()
    try:
        assert audit(path).followed
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


@given(st.dictionaries(st.just("k"), json_values, min_size=1), st.booleans())
def test_a_small_window_reads_what_json_does(value, escaped):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "WINDOW", 64)
        text = json.dumps(value, ensure_ascii=escaped)
        assert [record.fields for record in read_records(io.StringIO(f"{text}\n{text}"))] == [value, value]


@given(st.data())
def test_a_field_of_the_wrong_type_is_survived(data):
    form = data.draw(st.sampled_from([t.claude, t.codex, t.gemini]) | st.none())
    records = (
        [json.loads(line) for line in form(FOLLOWED).splitlines()]
        if form
        else t.trajectory(FOLLOWED)["steps"]
    )
    for _ in range(8):
        holder = data.draw(st.sampled_from(records))
        while isinstance(holder, dict | list) and holder:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if not isinstance(holder[key], dict | list) or data.draw(st.booleans()):
                holder[key] = data.draw(st.sampled_from([None, 3, "x", [], [[1]], {}, {"a": None}]))
                break
            holder = holder[key]
        records = json.loads(json.dumps(records))
    dialects = (claude_events, codex_events, gemini_events, atif.events)
    history = read_history(e for r in records for d in dialects for e in d(r, Position("f", 1), ""))
    assert all(deed.place.file == "f" for deed in history.deeds)
