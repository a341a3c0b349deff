import json
import threading

import pytest

from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Notice, ignore
from testgen.workflow.planning import analysis, phases, plan
from testgen.workflow.planning.criteria import untested
from testgen.workflow.planning.schema import TaskFile
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.overview import overview
from testgen.workflow.sessions.tasks import read_tasks
from testgen.workflow.testing import Results, Tester
from tests.support import write_files
from tests.support.scripted_model import ScriptedModel
from tests.support.workflow import contents, paper_tester, read, session, stats_project

SECTIONS = [
    "Current State Analysis",
    "Proposed Solution Design",
    "Implementation Strategy",
    "Solution Optimization",
    "Critical Success Factors",
]
ANALYSIS, TASK = ".process/ANALYSIS_RESULTS.md", ".task/IMPL-001.json"


def plan_tests(root, tester=None, analysts=(), force=False):
    made = phases.test_gen(
        Sessions(root), "WFS-x", None, tester or paper_tester(root), analysts, force=force, listener=ignore
    )
    return made, made.session.folders[0]


@pytest.fixture
def small(workspace):
    """With no Python tests there is nothing to measure, so no sandbox is started."""
    write_files(workspace, {"a.py": "def f(x):\n    return x\n"})
    session(workspace, summaries={"IMPL-001": "Wrote a.py"})
    return workspace


def test_the_analysis_rests_on_a_real_run_coverage_mutants_and_criteria(workspace):
    source = stats_project(
        workspace, acceptance=["median raises ValueError for an empty list", "mean([1, 3]) == 2"]
    )
    before = contents(source)
    made, folder = plan_tests(workspace, Tester(workspace, Settings()))
    text = (folder / ANALYSIS).read_text()
    assert [line[3:] for line in text.split("\n") if line.startswith("## ")] == SECTIONS
    assert "2 passed" in text
    assert "No test runs line 14." in text
    assert "Line 12: drop the call to `sorted`" in text
    assert [gap.detail for gap in made.findings.gaps if gap.kind == "criterion"] == [
        "median raises ValueError for an empty list"
    ]
    task = TaskFile.model_validate(read(folder / TASK))
    assert (task.meta.agent, task.flow_control.target_files) == ("@test-fix-agent", ["stats.py:median:6-15"])
    assert not [
        text for text in overview(Sessions(workspace)).contradictions if text.startswith("WFS-test-x")
    ]
    assert contents(source) == before


def test_a_project_whose_tests_cannot_run_gets_a_plan_that_says_why(workspace):
    write_files(workspace, {"a.go": "package a\n"})
    session(workspace, summaries={"IMPL-001": "Wrote a.go"})
    _, folder = plan_tests(workspace, Tester(workspace, Settings()))
    for name in (ANALYSIS, "IMPL_PLAN.md"):
        assert "--test-command" in (folder / name).read_text()
        assert "tests of Go, so those gaps are handed to the agent" in (folder / name).read_text()
    assert read(folder / TASK)["status"] == "pending"


def test_phases_resume_where_they_stopped(small):
    def interrupted(root, only):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        plan_tests(small, paper_tester(small, interrupted))
    made, folder = plan_tests(small)
    assert made.resumed == ("context",)
    before = contents(folder)
    assert plan_tests(small, paper_tester(small, interrupted))[0].resumed == ("context", "analysis", "task")
    assert contents(folder) == before


def test_tests_that_could_not_run_are_tried_again(small):
    plan_tests(small, paper_tester(small, lambda root, only: Results(unavailable="not installed")))
    assert plan_tests(small)[0].findings.passed


def test_an_edited_task_is_kept_and_even_force_keeps_unknown_keys(small):
    made, folder = plan_tests(small)
    task = read(folder / TASK) | {"title": "Mine"}
    task["context"]["theirs"] = 1
    (folder / TASK).write_text(json.dumps(task))
    assert "was kept" in phases.generate(made.session, ignore, force=False)[0]
    assert read(folder / TASK) == task
    plan_tests(small, force=True)
    assert (read(folder / TASK)["title"], read(folder / TASK)["context"]["theirs"]) == (
        "Test and fix WFS-x",
        1,
    )


def test_analysts_work_at_once_and_one_failing_loses_nothing(small, monkeypatch):
    together = threading.Barrier(2, timeout=60)
    reply = "## Implementation Strategy\n### Targets\n- `planted.py`"
    models = {
        "cli:gemini": ScriptedModel(lambda request: (together.wait(), reply)[1]),
        "cli:codex": ScriptedModel(
            lambda request: (together.wait(), ModelError("no login"))[1], "Second try."
        ),
    }
    monkeypatch.setattr(analysis, "open_model", lambda name, **_: models[name])
    made, folder = plan_tests(small, analysts=list(models))
    assert "### Analyst: cli:gemini\n\n> ## Implementation Strategy" in (folder / ANALYSIS).read_text()
    assert "The analyst cli:codex failed: no login" in made.warnings
    assert read(folder / TASK)["flow_control"]["target_files"] == ["a.py:f:1-2"]
    plan_tests(small, analysts=list(models))
    assert "Second try." in (folder / ANALYSIS).read_text()
    assert len(models["cli:gemini"].requests) == 1


def test_an_analysis_that_cannot_be_made_is_an_error(small):
    made, _ = plan_tests(small)
    write_files(small, {"other.json": '{"assets": []}'})
    with pytest.raises(InputError, match=r"Phase 3 \(analysis\): .*other.json: not as TestGen writes it"):
        phases.analyze(made.session, paper_tester(small), [], ignore, context_file=small / "other.json")


def test_no_strategy_is_an_error_and_no_targets_only_a_warning(small):
    made, folder = plan_tests(small)
    (folder / ANALYSIS).write_text("## 3. Implementation Strategy\n\n## 4. Solution Optimization\nText")
    with pytest.raises(InputError, match="no test strategy"):
        phases.generate(made.session, ignore, force=True)
    (folder / ANALYSIS).write_text("## 3. Implementation Strategy\nRun it all.\n")
    assert "no code targets" in phases.generate(made.session, ignore, force=True)[0]


def test_an_invalid_task_gets_one_retry_and_then_an_error_with_the_details(small, monkeypatch):
    made, folder = plan_tests(small)
    (folder / ANALYSIS).write_text(
        "## Implementation Strategy\nGo.\n### Targets\n- `../x.py`\n1. **Target**: `a.py:f:1`"
    )
    events = []
    phases.generate(made.session, events.append, force=True)
    assert read(folder / TASK)["flow_control"]["target_files"] == ["a.py:f:1"]
    monkeypatch.setattr("testgen.workflow.planning.task_files._LIST_TESTS", "ls")
    with pytest.raises(
        InputError, match=r"Phase 4 .* after one retry \(flow_control.pre_analysis.1.commands.0"
    ):
        phases.generate(made.session, events.append, force=True)
    assert sum(isinstance(event, Notice) for event in events) == 2


def test_criteria_are_matched_by_their_words_or_their_example(workspace):
    write_files(
        workspace, {"a.test.js": "it('rejects empty carts', () => {})\nit('空列表报错', () => total([1,2]))"}
    )
    tested = ["An empty cart is rejected", "total([1, 2]) == 3", "空列表报错", "All tests pass"]
    tested += ["Existing unit tests still pass, with no regressions", "所有测试通过"]
    missing = [
        "Discounts never exceed the total",
        "total([]) == 0",
        "负数被拒绝",
        "Existing users still log in",
    ]
    assert untested(tested + missing, workspace, ["a.test.js"]) == missing


def test_plan_makes_an_active_session_from_a_description(workspace):
    text = "Add median to stats.py. It raises ValueError for an empty list. See ../secret.py"
    made = plan.plan(Sessions(workspace), text, Settings(), ignore)
    [task] = read_tasks(Sessions(workspace).active()).tasks
    assert (task.requirements, task.focus_paths, task.is_test_fix) == ((text,), ("stats.py",), False)
    assert task.acceptance == ("It raises ValueError for an empty list.",)
    assert made.text("IMPL_PLAN.md")
    assert not overview(Sessions(workspace)).contradictions


def test_a_model_divides_the_work_and_nonsense_leaves_no_session(workspace, monkeypatch):
    pieces = [
        {"title": title, "requirements": [], "acceptance": [], "files": ["/etc/x", "a.py"]} for title in "AB"
    ]
    model = ScriptedModel("no", "no", "no", json.dumps({"tasks": pieces}))
    monkeypatch.setattr(plan, "open_model", lambda name, **_: model)
    with pytest.raises(ModelError, match="no valid plan"):
        plan.plan(Sessions(workspace), "Work", Settings(model="local"), ignore)
    assert not (workspace / ".workflow").exists()
    tasks = read_tasks(plan.plan(Sessions(workspace), "Work", Settings(model="local"), ignore)).tasks
    assert [(task.depends_on, task.focus_paths) for task in tasks] == [
        ((), ("a.py",)),
        (("IMPL-001",), ("a.py",)),
    ]
