from contextlib import nullcontext

import pytest

from testgen.generation.authors.calling import Models
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import ModelError
from testgen.workflow.definitions import parse_module
from testgen.workflow.executing.assignments import Excerpts
from testgen.workflow.executing.missing_tests import find_groups, targets_of
from testgen.workflow.paths import CodeTarget
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.tasks import read_tasks
from testgen.workflow.testing import Tester
from tests.support import write_files
from tests.support.generation import Script, code, plan
from tests.support.scripted_model import ScriptedModel
from tests.support.workflow import BUG, TEST_FIX, Doer, PaperTester, run_tasks, session, stats_project

SHOP = '''
RATE = 2

def _scale(x):
    return x * RATE  # secret

def price(x):
    """Twice x."""
    return _scale(x)
    # secret too

def lonely(x): return "secret"

class Cart:
    """Holds prices."""

    @property
    def total(self) -> int:
        return "secret"
'''
DRAFT = """
    from stats import median

    def test_median_even():
        assert median([1, 2, 3, 4]) == 2.5

    def test_median_blesses_the_bug():
        assert median([1, 3]) == 3
"""


def task_on(root, *targets):
    session(
        root, "WFS-t", tasks={"IMPL-001": TEST_FIX | {"flow_control": {"target_files": targets}}}, active=True
    )
    return read_tasks(Sessions(root).open("WFS-t")).tasks[0]


def writers(model):
    config = GeneratorConfig(witnesses=2, max_rounds_per_category=1, min_comprehensiveness_score=1)
    return lambda: nullcontext((config, Models(model, model)))


@pytest.mark.slow
def test_the_code_is_hidden_has_no_vote_and_a_backed_failing_test_is_kept(workspace):
    stats_project(workspace)
    task_on(workspace, "stats.py:median:6-15")
    witnesses = [
        "import statistics\ndef median(values):\n    return statistics.median(values)",
        "def median(values):\n    s = sorted(values)\n    return (s[len(s) // 2] + s[~(len(s) // 2)]) / 2",
    ]
    model = Script(
        [plan("median", even="correctness")], list(map(code, witnesses)), {"correctness": [code(DRAFT)]}
    ).model()
    outcome = (
        run_tasks(Tester(workspace, Settings()), Doer(), writers(model), max_iterations=1).runs[0].outcome
    )
    prompts = "\n".join(request.prompt for request in model.requests)
    assert "The middle value." in prompts
    assert not any(secret in prompts for secret in (BUG, "telltale"))
    suite = (workspace / "tests/test_median_requirements.py").read_text()
    assert "test_median_even" in suite
    counted = [*outcome.results.having("passed"), *outcome.results.having("failed")]
    assert not any("blesses_the_bug" in test for test in counted)
    assert "tests/test_median_requirements.py::test_median_even" in outcome.bugs_found
    assert outcome.status == "blocked"


def test_a_named_model_that_never_answers_is_an_error_and_not_a_pass(workspace):
    def unreachable():
        raise ModelError("cannot be reached")

    stats_project(workspace)
    task_on(workspace, "stats.py:median")
    with pytest.raises(ModelError, match="cannot be reached"):
        run_tasks(PaperTester(workspace, Settings(model="openai:x")), Doer(), unreachable)


def test_with_nothing_required_no_model_is_asked(workspace):
    write_files(workspace, {"shop.py": SHOP})
    task_on(workspace, "shop.py:lonely")
    model = ScriptedModel("")
    tester = PaperTester(workspace, Settings(), script=lambda root, only: {"t": True})
    [written] = run_tasks(tester, Doer(), writers(model)).runs[0].outcome.written
    assert (written.suite, model.requests) == (None, [])
    assert "No requirement" in written.note


def test_a_helper_is_tested_through_its_caller_and_requirements_go_where_they_belong(workspace):
    write_files(workspace, {"shop.py": SHOP})
    task = task_on(workspace, "shop.py:_scale", "shop.py:Cart")
    targets, _ = targets_of(task, workspace, ["shop.py"])
    price, cart = find_groups(
        task, targets, workspace, ["price(2) == 4", "An empty Cart has total 0", "Be fast"]
    )
    assert ([f.name for f in price.functions], price.label) == (["_scale", "price"], "shop.py:price")
    assert (price.requirements, cart.requirements) == (("price(2) == 4",), ("An empty Cart has total 0",))
    assert 'class Cart:\n    """Holds prices.' in cart.description
    assert "secret" not in price.description + cart.description


def test_bodies_go_with_their_comments_and_the_rest_stays():
    module = parse_module(SHOP)
    masked = parse_module(module.without_bodies(module.functions))
    assert "secret" not in masked.source
    assert [(f.name, f.docstring.strip()) for f in masked.functions] == [
        (f.name, f.docstring) for f in module.functions
    ]
    assert "RATE = 2" in masked.source


def test_a_change_to_a_constant_concerns_the_functions_that_use_it():
    assert [function.name for function in parse_module(SHOP).touching([2])] == ["_scale"]


def test_the_builtin_agent_sees_and_rewrites_only_the_suspects_of_a_long_file(workspace):
    text = "import os\n" + "# filler\n" * 200 + SHOP
    (workspace / "shop.py").write_bytes(text.replace("\n", "\r\n").encode())
    workplace = Excerpts(workspace, targets=[CodeTarget("shop.py", "Cart.total")])
    shown = workplace.read("shop.py")
    assert (
        shown
        == 'import os\n\nclass Cart:\n    @property\n    def total(self) -> int:\n        return "secret"\n'
    )
    workplace.write("shop.py", "import math\n" + shown.replace('"secret"', "math.floor(0)"))
    expected = text.replace("import os\n", "import os\nimport math\n").replace(
        '        return "secret"', "        return math.floor(0)"
    )
    assert (workspace / "shop.py").read_bytes() == expected.replace("\n", "\r\n").encode()
