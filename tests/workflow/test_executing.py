import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from testgen.agents import AgentReport
from testgen.support.errors import InputError
from testgen.workflow.executing.steps import as_variables
from tests.support import write_files
from tests.support.workflow import TEST_FIX, Doer, paper_tester, read, run_tasks, session


def run(root, tasks, *turns, script=lambda root, only: {"t": True}, **files):
    session(root, tasks=tasks, active=True, **files)
    agent = Doer(*turns)
    return run_tasks(paper_tester(root, script), agent, max_iterations=2), agent


def after(*ids, **fields):
    return {"context": {"depends_on": ids}, **fields}


def steps(*listed):
    return {"IMPL-1": {"flow_control": {"pre_analysis": listed}}}


def test_tasks_run_in_the_order_of_their_dependencies(workspace):
    tasks = {
        "IMPL-1": after("IMPL-002"),
        "IMPL-2": after("IMPL-3", status="container"),
        "IMPL-2.1": after("IMPL-2.2"),
        "IMPL-2.2": {"status": "in_progress"},
        "IMPL-3": after("IMPL-4", "IMPL-5", meta={"agent": "doc-generator"}),
        "IMPL-4": {},
        "IMPL-5": {"status": "skipped"},
    }
    execution, agent = run(workspace, tasks, summaries={"IMPL-4": "Done."})
    assert [one.task.id for one in execution.runs] == ["IMPL-3", "IMPL-2.2", "IMPL-2.1", "IMPL-1"]
    assert execution.finished
    assert read(workspace / ".workflow/WFS-x/.task/IMPL-4.json")["status"] == "completed"
    assert "You are the doc-generator." in agent.told[0]


def test_what_cannot_run_is_reported_and_the_rest_still_runs(workspace):
    tasks = {"IMPL-1": after("IMPL-2"), "IMPL-2": after("IMPL-1"), "IMPL-3": after("IMPL-9"), "IMPL-4": {}}
    execution, _ = run(workspace, tasks | {"IMPL-5": {"status": "failed"}, "IMPL-6": after("IMPL-5")})
    assert ([one.task.id for one in execution.runs], execution.finished) == (["IMPL-4"], False)
    for problem in (
        "cycle: IMPL-1 -> IMPL-2",
        "depends on IMPL-9",
        "IMPL-5 is failed",
        "IMPL-6 waits for IMPL-5",
    ):
        assert problem in " ".join(execution.problems)
    with pytest.raises(InputError, match="cycle"):
        run_tasks(paper_tester(workspace), Doer())


def test_a_failing_agent_blocks_its_task_and_those_that_follow(workspace):
    execution, _ = run(
        workspace, {"IMPL-1": {}, "IMPL-2": after("IMPL-1")}, lambda root: AgentReport(exit_code=7)
    )
    assert "exited with 7" in execution.runs[0].outcome.reason
    assert read(workspace / ".workflow/WFS-x/.task/IMPL-2.json")["status"] == "pending"


def test_work_that_breaks_a_test_is_undone_and_tried_again(workspace):
    def script(root, only):
        return {"t": not (root / "bad.py").exists()}

    execution, agent = run(workspace, {"IMPL-1": {}}, {"bad.py": ""}, {"good.py": ""}, script=script)
    assert (execution.finished, execution.runs[0].outcome.changed) == (True, ["good.py"])
    assert "It broke t" in agent.told[1]


def test_for_other_languages_the_agent_adds_tests_and_nothing_else(workspace):
    def script(root, only):
        return {"t": (root / "a.js").read_text() == "right"} if (root / "a.test.js").exists() else {}

    write_files(workspace, {"a.js": "wrong"})
    task = TEST_FIX | {"context": {"focus_paths": [".", "../elsewhere"], "acceptance": ["It adds up"]}}
    execution, agent = run(
        workspace, {"IMPL-1": task}, {"a.test.js": "", "a.js": "early"}, {"a.js": "right"}, script=script
    )
    [one] = execution.runs
    assert (one.outcome.written[0].unvetted, list(one.outcome.failed_at_first)) == (["a.test.js"], ["t"])
    assert "not vetted" in one.outcome.written[0].note
    assert "It adds up" in agent.told[0]
    assert "../elsewhere" in one.notes[0]
    assert execution.finished


def test_steps_run_in_the_sandbox_and_their_outputs_stay_text(workspace, tmp_path):
    write_files(tmp_path, {"outside.txt": "private"})
    write_files(workspace, {"odd.txt": "$(echo ran); 'x' \"y\"", ".env": "KEY=private"})
    reach = [f"bash(cat {tmp_path}/outside.txt)", "bash(cat .env)", "Read(../outside.txt)", "Read(.env)"]
    listed = steps(
        {"step": "read", "command": 'Read("odd.txt")', "output_to": "odd"},
        {
            "commands": [f"bash(echo '<[odd]>' > made; touch {workspace}/made; cat made)"],
            "output_to": "echoed",
        },
        {"commands": [*reach, "bash(echo last)"], "output_to": "rest", "on_error": "skip_optional"},
        {
            "step": "again",
            "command": "bash(test -f tried || { touch tried; false; })",
            "on_error": "retry_once",
        },
        {"step": "search", "command": 'mcp__index__find(pattern="x")', "output_to": "found"},
        {"step": "use", "command": "bash(cat [found])"},
        "Look around",
    )
    execution, agent = run(workspace, listed)
    assert execution.finished
    for expected in (
        "<$(echo ran); 'x' \"y\">",
        "last",
        'mcp__index__find(pattern="x")',
        "bash(cat [found])",
        "Look around",
    ):
        assert expected in agent.told[0]
    assert "private" not in agent.told[0]
    assert not (workspace / "made").exists()


@pytest.mark.parametrize(
    ("on_error", "reason"),
    [("fail", "failed"), ("retry_once", "failed"), ("manual_intervention", "needs a person")],
)
def test_a_failing_step_blocks_the_task_before_the_agent_starts(workspace, on_error, reason):
    execution, agent = run(
        workspace, steps({"step": "load", "command": "Read(missing.md)", "on_error": on_error})
    )
    assert execution.runs[0].outcome.reason.startswith(f"The step load {reason}: Read(missing.md)")
    assert not agent.told


@settings(max_examples=15)
@given(st.text(alphabet="ab $`'\"\\;()*", max_size=12))
@example("$(echo ran) `echo ran` '\"")
def test_an_output_is_one_word_in_any_quoting(text):
    command = """printf '%s|' [o] "[o]" '[o]' "it's [o]" "$(printf %s [o])" [other]"""
    script, variables = as_variables(command, {"o": text})
    printed = subprocess.run(
        ["/bin/sh", "-fc", script], env=variables, capture_output=True, text=True, check=True
    )
    assert printed.stdout == f"{text}|{text}|{text}|it's {text}|{text}|[other]|"
