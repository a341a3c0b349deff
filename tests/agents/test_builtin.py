from types import SimpleNamespace

import pytest

from testgen.agents import AgentStep, Assignment, Builtin, OwnTestRun, Workspace
from testgen.models import Request, Text
from testgen.support.errors import BudgetError, InputError, ModelError
from tests.support.scripted_model import ScriptedModel

TASK = "Write `double(n)`."
WRONG, RIGHT = "def double(n):\n    return n\n", "def double(n):\n    return 2 * n\n"


def work(workspace, *replies, **fields):
    model = ScriptedModel(*replies)
    attempt = Builtin(model).work(Assignment(TASK, **fields), Workspace(workspace))
    return attempt, [request.prompt for request in model.requests]


def checking(path):
    return lambda: OwnTestRun(path.read_text() == RIGHT, "assert 3 == 6")


def test_without_tests_the_first_answer_stands(workspace):
    attempt, prompts = work(workspace, f"Sure:\n```python\n{WRONG}```\nDone.", RIGHT)
    assert ((workspace / "solution.py").read_text(), len(prompts)) == (WRONG, 1)
    assert (attempt.input_tokens, attempt.output_tokens, attempt.error) == (10, 5, None)


def test_it_is_shown_its_code_and_its_failures_until_the_tests_pass(workspace):
    attempt, prompts = work(workspace, WRONG, RIGHT, WRONG, check=checking(workspace / "solution.py"))
    assert (workspace / "solution.py").read_text() == RIGHT
    assert ["assert 3 == 6" in prompt and WRONG in prompt for prompt in prompts] == [False, True]
    assert [step.tool.failed for step in attempt.steps if step.tool.name == "Bash"] == [True, False]


def test_a_model_that_repeats_itself_starts_afresh_and_gets_only_so_many_rounds(workspace):
    _, prompts = work(workspace, WRONG, check=checking(workspace / "solution.py"), rounds=3)
    assert [WRONG in prompt for prompt in prompts] == [False, True, False]


@pytest.mark.parametrize(
    "reply", ["I cannot.", "def double(n:\n", Text(f"```python\n{WRONG}", truncated=True)]
)
def test_an_unusable_answer_never_replaces_code(reply, workspace):
    (workspace / "solution.py").write_text(RIGHT)
    attempt, _ = work(workspace, reply)
    assert ((workspace / "solution.py").read_text(), attempt.summary) == (RIGHT, "Wrote nothing.")


def test_the_model_chooses_among_files_and_line_ends_are_kept(workspace):
    (workspace / "b.py").write_bytes(b"x = 1\r\n")
    work(workspace, "Change b.py, not a.py.", "x = 2", files=["a.py", "b.py"])
    assert [path.read_bytes() for path in workspace.iterdir()] == [b"x = 2\r\n"]


def test_tests_are_made_first_and_their_tokens_count(workspace):
    def prepare(model):
        assert not (workspace / "solution.py").exists()
        return [AgentStep(model.complete(Request("tests")).texts[0].content)]

    attempt, _ = work(workspace, "a suite", RIGHT, prepare=prepare)
    assert (attempt.steps[0].message, attempt.output_tokens) == ("a suite", 10)


def test_tests_that_take_too_long_leave_the_solution_its_share(workspace, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("testgen.models.budget.time", clock)

    def prepare(_):
        clock.monotonic = lambda: 1000
        return []

    attempt, _ = work(workspace, RIGHT, prepare=prepare, seconds=600)
    assert (attempt.timed_out, attempt.summary) == (False, "Wrote solution.py.")


@pytest.mark.parametrize(
    ("failure", "ending"), [(BudgetError("spent"), (True, None)), (ModelError("down"), (False, "down"))]
)
def test_work_survives_the_end_of_time_or_of_the_model(failure, ending, workspace):
    attempt, _ = work(workspace, WRONG, failure, check=checking(workspace / "solution.py"))
    assert (attempt.timed_out, attempt.error) == ending
    assert attempt.summary == "Wrote solution.py."


def test_it_cannot_write_outside_the_workspace(workspace):
    with pytest.raises(InputError, match="not in the workspace"):
        work(workspace, RIGHT, files=["../solution.py"])
