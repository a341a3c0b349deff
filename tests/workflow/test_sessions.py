import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.support.errors import InputError
from testgen.workflow.paths import parse_target
from testgen.workflow.planning.start import start_for_source, start_from_text
from testgen.workflow.sessions import statuses
from testgen.workflow.sessions.folders import Sessions, session_id
from testgen.workflow.sessions.overview import overview
from testgen.workflow.sessions.session import parse_moment
from testgen.workflow.sessions.statuses import record_status
from testgen.workflow.sessions.tasks import Step, _task, read_tasks
from tests.support import write_files
from tests.support.workflow import contents, read, session


def tasks_of(root, **files):
    session(root, **files)
    return read_tasks(Sessions(root).open("WFS-x"))


def flags(root):
    return "\n".join(overview(Sessions(root)).contradictions)


@pytest.mark.parametrize(
    ("place", "new_place"),
    [("", ""), ("active", "active"), ("sessions", "sessions"), ("archives", ""), (".archives", "")],
)
def test_a_test_session_goes_in_the_layout_in_use_and_becomes_active(workspace, place, new_place):
    source = session(workspace, place=place, active=True)
    before, sessions = contents(source), Sessions(workspace)
    made = start_for_source(sessions, "WFS-x")
    record = read(workspace / ".workflow" / new_place / "WFS-test-x/workflow-session.json")
    assert record.pop("created_at")
    assert record == {
        "session_id": "WFS-test-x",
        "project": "Test validation for WFS-x",
        "status": "planning",
        "workflow_type": "test_session",
        "source_session_id": "WFS-x",
    }
    assert (sessions.active(), sessions.marked()) == (made, ["WFS-test-x"])
    assert contents(source) == before


def test_an_archived_source_gets_its_test_session_among_the_live_ones(workspace):
    session(workspace, place="archives")
    session(workspace, "WFS-other", place="active")
    assert start_for_source(Sessions(workspace), "x").shown() == ".workflow/active/WFS-test-x"


def test_an_unfinished_test_session_is_resumed_and_a_finished_one_is_followed(workspace):
    session(workspace)
    assert [start_for_source(Sessions(workspace), "WFS-x").id for _ in range(2)] == ["WFS-test-x"] * 2
    session(workspace, "WFS-test-x", source_session_id="WFS-x")
    assert start_for_source(Sessions(workspace), "WFS-x").id == "WFS-test-x-2"


@pytest.mark.parametrize("id", ["WFS-x", "WFS-v1.2", "WFS-用户-认证", "WFS-" + "long-" * 20 + "name"])
def test_the_source_is_recognised_in_the_text(workspace, id):
    session(workspace, id)
    made = start_from_text(Sessions(workspace), f"Test validation for {id}.")
    assert (made.id, made.source_id) == (f"WFS-test-{id[4:]}", id)


def test_other_text_starts_an_implementation_session(workspace):
    made = start_from_text(Sessions(workspace), "Add search, ../../ and all")
    assert (made.id, made.source_id) == ("WFS-add-search-and-all", None)


def test_phase_1_errors_name_the_session_and_the_cause(workspace):
    session(workspace, "WFS-auth", tasks={"IMPL-001": {}})
    with pytest.raises(InputError, match=r"WFS-aut: session not found.*Did you mean WFS-auth"):
        start_for_source(Sessions(workspace), "WFS-aut")
    with pytest.raises(InputError, match="WFS-auth: it has no completed task"):
        start_for_source(Sessions(workspace), "WFS-auth")
    session(workspace)
    (workspace / ".workflow/WFS-test-x").write_text("in the way")
    with pytest.raises(InputError, match="WFS-test-x: the session cannot be created"):
        start_for_source(Sessions(workspace), "WFS-x")


@pytest.mark.parametrize(
    "id", ["..", "../x", "WFS-x/../../y", "/etc", "WFS-x\\..", "", "a\0b", "a\nb", "x" * 300]
)
def test_a_session_id_cannot_be_a_path(workspace, id):
    with pytest.raises(InputError, match="not a session id"):
        Sessions(workspace).open(id)


@given(st.text())
def test_any_accepted_id_is_one_file_name(text):
    try:
        id = session_id(text)
    except InputError:
        return
    assert id.startswith("WFS-")
    assert not {"/", "\\", "\0"} & set(id)


@pytest.mark.parametrize(
    "link", [".workflow", ".workflow/WFS-x", ".workflow/WFS-x/.task", ".workflow/WFS-x/.summaries"]
)
def test_no_link_is_followed(workspace, tmp_path, link):
    session(workspace)
    (workspace / link).rename(tmp_path / "outside")
    (workspace / link).symlink_to(tmp_path / "outside")
    before = contents(tmp_path / "outside")
    with pytest.raises(InputError, match="symbolic link"):
        start_for_source(Sessions(workspace), "WFS-x")
    assert contents(tmp_path / "outside") == before


def test_nothing_is_written_through_a_link(workspace, tmp_path):
    (session(workspace) / "TODO_LIST.md").symlink_to(tmp_path / "victim")
    with pytest.raises(InputError, match="symbolic link"):
        Sessions(workspace).open("WFS-x").write("TODO_LIST.md", "text")
    assert not (tmp_path / "victim").exists()


def test_a_task_id_cannot_be_a_path(workspace):
    tasks = tasks_of(workspace, tasks={"IMPL-001": {"id": "../../evil"}})
    assert not tasks.tasks
    assert "not a task id" in tasks.problems[0]


def test_targets_stay_in_the_project_and_windows_paths_are_understood(workspace, tmp_path):
    write_files(workspace, {"src/a.py": ""})
    (workspace / "out").symlink_to(tmp_path)
    inside = [
        "src\\a.py:f:1-2",
        "D:\\dev\\shop\\src\\a.py:f:1-2",
        "./src/a.py:f():1-2",
        f"{workspace}/src/a.py:f:1-2",
    ]
    assert {str(parse_target(text, workspace)) for text in inside} == {"src/a.py:f:1-2"}
    assert not any(
        parse_target(text, workspace) for text in ("../a.py", "/etc/passwd", "out/a.py", "C:\\x.py", "a\0")
    )


def test_both_folders_of_one_id_are_read(workspace):
    session(workspace, place="active", tasks={"IMPL-1": {}, "IMPL-3": {}})
    tasks = tasks_of(
        workspace, place="archives", tasks={"IMPL-001": {"status": "completed"}}, summaries={"IMPL-3": ""}
    )
    assert [(task.id, task.done) for task in tasks.tasks] == [("IMPL-1", True), ("IMPL-3", True)]
    assert "more than one folder" in flags(workspace)


def test_an_archived_session_is_never_the_active_one(workspace):
    session(workspace, place="archives", active=True, status="active")
    with pytest.raises(InputError, match="No session is active"):
        Sessions(workspace).choose(None)
    with pytest.raises(InputError, match="archived"):
        Sessions(workspace).choose("WFS-x")
    assert "archived, and still marked active" in flags(workspace)


def test_several_active_sessions_need_a_choice(workspace):
    session(workspace, "WFS-a", place="active")
    assert Sessions(workspace).active().id == "WFS-a"
    session(workspace, "WFS-b", place="active")
    with pytest.raises(InputError, match="WFS-a, WFS-b"):
        Sessions(workspace).active()


@pytest.mark.parametrize("damage", [None, "{oops", "[]"])
def test_a_source_needs_no_readable_record(workspace, damage):
    record = session(workspace) / "workflow-session.json"
    record.write_text(damage) if damage else record.unlink()
    assert start_for_source(Sessions(workspace), "WFS-x").source_id == "WFS-x"
    assert "workflow-session.json" in flags(workspace)


def test_one_invalid_task_file_does_not_hide_the_others(workspace):
    write_files(session(workspace), {".task/IMPL-002.json": "{,}"})
    assert start_for_source(Sessions(workspace), "WFS-x")
    assert ".task/IMPL-002.json: not valid JSON" in flags(workspace)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_task_reads_the_same_however_it_was_saved(workspace, encoding):
    text = json.dumps(
        {"id": "IMPL-1", "title": "实现中位数", "status": "Completed"}, indent=1, ensure_ascii=False
    )
    (session(workspace) / ".task/IMPL-001.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    [task] = read_tasks(Sessions(workspace).open("WFS-x")).tasks
    assert (task.title, task.status) == ("实现中位数", "completed")


def test_dates_of_every_shape():
    exact = datetime(2025, 3, 4, 5, 6, 7, 123456, UTC)
    assert parse_moment("2025-03-04T13:06:07.1234567+08:00") == exact
    for day in ("2025-03-04", "2025-03-04T00:00:00Z", "2025-03-04T00:00:00"):
        assert 0 <= (datetime(2025, 3, 4, tzinfo=UTC) - parse_moment(day)).total_seconds() <= 14 * 3600
    assert [parse_moment(value) for value in (None, "soon", 5, "0001-01-01")][:3] == [None] * 3


@pytest.mark.parametrize(("status", "summaries"), [("pending", {"IMPL-1": "Done."}), ("completed", {})])
def test_a_summary_or_a_status_is_enough_to_count_as_done(workspace, status, summaries):
    assert tasks_of(workspace, tasks={"IMPL-001": {"status": status}}, summaries=summaries).tasks[0].done
    assert "summary" in flags(workspace)


def test_ids_sort_as_numbers_and_subtasks_make_a_container(workspace):
    tasks = tasks_of(workspace, tasks={"IMPL-10": {}, "IMPL-001.5": {}, "IMPL-2": {}, "IMPL-001": {}})
    assert [task.id for task in tasks.leaves] == ["IMPL-001.5", "IMPL-2", "IMPL-10"]
    assert tasks.get("impl-1").id == "IMPL-001"


def test_statuses_of_other_tools(workspace):
    written = ["in_progress", "failed", "skipped", "needs-vibes", "container"]
    tasks = tasks_of(workspace, tasks={f"IMPL-{n}": {"status": status} for n, status in enumerate(written)})
    assert [task.status for task in tasks.tasks] == ["active", "blocked", "skipped", "unknown", "container"]
    assert "unknown status 'needs-vibes'" in flags(workspace)


def test_flat_tasks_bare_steps_and_listed_approaches(workspace):
    flat = {"description": "Add it", "depends_on": ["IMPL-2"], "convergence": {"criteria": ["It works"]}}
    flow = {
        "pre_analysis": [
            "Look around",
            {"step": "s", "command": "bash(ls)", "output_to": "o", "on_error": "retry_once"},
        ],
        "implementation_approach": [{"step": 1, "title": "One", "logic_flow": ["a"]}, "Two"],
    }
    first, second = tasks_of(
        workspace,
        tasks={"IMPL-1": flat, "IMPL-2": {"meta": {"agent": "test-fix-agent"}, "flow_control": flow}},
    ).tasks
    assert (first.requirements, first.depends_on, first.acceptance, first.steps) == (
        ("Add it",),
        ("IMPL-2",),
        ("It works",),
        (),
    )
    assert second.is_test_fix
    assert second.steps == (Step("step 1", "Look around"), Step("s", "", ("bash(ls)",), "o", "retry_once"))
    assert second.approach == ("One", "a", "Two")


_KEYS = st.sampled_from(
    ["meta", "context", "flow_control", "pre_analysis", "status", "files", "gaps", "commands"]
)
_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda v: st.lists(v) | st.dictionaries(_KEYS, v),
    max_leaves=8,
)


@given(st.dictionaries(_KEYS, _VALUES))
def test_any_json_object_is_a_task(tmp_path_factory, document):
    assert _task(document, tmp_path_factory.getbasetemp() / "IMPL-7.json").id == "IMPL-7"


def test_a_change_of_status_keeps_what_other_tools_wrote(workspace):
    folder = session(workspace, tasks={"IMPL-1": {"x": {"y": "值"}}, "IMPL-10": {}}, theirs=[1])
    (folder / "TODO_LIST.md").write_text("# Mine\n* [ ] **IMPL-001**: a, before IMPL-10\n- [ ] buy milk\n")
    opened = Sessions(workspace).open("WFS-x")
    record_status(opened, read_tasks(opened).tasks[0], "completed", "Done.")
    assert read(folder / ".task/IMPL-1.json") == {
        "id": "IMPL-1",
        "title": "IMPL-1",
        "status": "completed",
        "x": {"y": "值"},
    }
    assert read(folder / "workflow-session.json")["theirs"] == [1]
    todo = (folder / "TODO_LIST.md").read_text()
    assert todo.startswith("# Mine\n* [x] **IMPL-001**: a, before IMPL-10\n- [ ] buy milk\n- [ ] **IMPL-10**")
    assert not flags(workspace)


@pytest.mark.parametrize("writes", range(4))
def test_the_files_agree_after_a_kill_between_any_two_writes(workspace, monkeypatch, writes):
    folder = session(workspace, tasks={"IMPL-1": {}})
    opened, left = Sessions(workspace).open("WFS-x"), iter(range(writes))
    with monkeypatch.context() as patch:
        for name in ("write", "update"):
            real = getattr(statuses.Session, name)
            patch.setattr(statuses.Session, name, lambda *args, real=real: (next(left), real(*args)))
        with pytest.raises(StopIteration):
            record_status(opened, read_tasks(opened).tasks[0], "completed", "Done.")
    assert not flags(workspace)
    assert read(folder / ".task/IMPL-1.json")["status"] == "completed"
    assert (folder / ".summaries/IMPL-1-summary.md").read_text() == "Done."


def test_status_flags_files_that_contradict_each_other(workspace):
    tasks = {"IMPL-1": {"depends_on": ["IMPL-2"]}, "IMPL-2": {"depends_on": ["IMPL-001", "IMPL-9"]}}
    folder = session(workspace, tasks=tasks, status="completed", source_session_id="WFS-gone")
    (folder / "TODO_LIST.md").write_text("- [x] IMPL-1\n- [ ] IMPL-7\n")
    (workspace / ".workflow/.active-WFS-ghost").touch()
    before, found = contents(workspace), flags(workspace)
    for expected in (
        "IMPL-1 is ticked in TODO_LIST.md, and pending",
        "IMPL-2 has no checkbox",
        "lists IMPL-7",
        "says completed",
        "IMPL-1 -> IMPL-2 -> IMPL-1",
        "depends on IMPL-9",
        "WFS-gone, is not there",
        "WFS-ghost: It is marked active",
    ):
        assert expected in found
    assert contents(workspace) == before
