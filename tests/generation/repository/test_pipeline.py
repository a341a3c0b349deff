"""`generate` on a report against a small project, with a scripted model. It proves wiring, never quality."""

import re
import subprocess
import sys

import pytest

import testgen
from testgen.generation.authors import calling
from testgen.generation.repository.context import ProjectCode
from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from testgen.tasks.records import Description
from testgen.vetting.job import open_job
from testgen.vetting.preparing import task_for
from tests.support import write_files
from tests.support.generation import code
from tests.support.scripted_model import ScriptedModel

REPORT = "Cart totals are a cent short\n\nWith one item at 0.29, `Cart.cents` gives 28. It should be 29.\n"
CART = """\
from shop.money import to_cents

DATABASE = "granted-by-the-user"
API_KEY = "kept-in-the-code"


class Cart:
    def __init__(self, *prices):
        self.prices = prices

    def cents(self):
        return sum(map(to_cents, self.prices))
"""
OLD_TESTS = """\
import unittest

from shop.cart import Cart


class CartTests(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(Cart().cents(), 0)
"""
SHOP = {
    "report.md": REPORT,
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/money.py": "def to_cents(price):\n    return int(price * 100)\n",
    "shop/local.py": "Cart = cents = 'excluded-by-the-user'\n",
    "secrets/cart.py": "Cart = cents = 'in-a-secret-folder'\n",
    "hidden_tests/test_cart.py": "from shop.cart import Cart\n\ndef test_cents():\n    assert Cart('a-hidden-test')\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": OLD_TESTS,
}
NEVER_SHOWN = ("granted-by", "kept-in-the-code", "excluded-by", "in-a-secret-folder", "a-hidden-test")


def replaced(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def added_test(name, price, cents):
    last = "        self.assertEqual(Cart().cents(), 0)"
    test = f"    def {name}(self):\n        self.assertEqual(Cart({price}).cents(), {cents})"
    return replaced("tests/test_cart.py", last, f"{last}\n\n{test}")


BUG = "    return int(price * 100)"
FIXES = [
    replaced("shop/money.py", BUG, "    return round(price * 100)") + added_test("test_by_a_witness", 1, 100),
    code(
        f"--- a/shop/money.py\n+++ b/shop/money.py\n@@ -7,3 +7,3 @@\n-{BUG}\n+    return int(price * 100 + 0.5)",
        "diff",
    ),
    "shop/money.py\n" + code("def to_cents(price):\n    return int(f'{price * 100:.0f}')"),
    "I would rather not.",
]


def reply(request):
    if "Your job: change" not in request.prompt:
        reproduces = "test_whole_price: passed on the code as it is" in request.prompt
        return added_test("test_rounding", 0.29, 29) if reproduces else added_test("test_whole_price", 2, 200)
    if request.seed == 2 and "The code that you asked for" not in request.prompt:
        return "SHOW shop/money.py to_cents"
    if request.seed == 1 and "are not in shop/money.py" not in request.prompt:
        return replaced("shop/money.py", "    return price", "    return 0")
    return FIXES[request.seed]


def generate(workspace, monkeypatch, model, **flags):
    write_files(workspace, SHOP)
    monkeypatch.setattr(calling, "open_model", lambda name, **_: model)
    granted = {"env": ["DATABASE=granted-by-the-user"], "exclude": ["shop/local.py"]}
    return testgen.generate("report.md", **{"framework": "unittest", **granted, **flags})


@pytest.mark.slow
def test_a_report_is_reproduced_in_the_projects_own_test_file(workspace, monkeypatch):
    model = ScriptedModel(reply)

    report = generate(workspace, monkeypatch, model)

    assert (report.reproduces, report.in_repository, report.suite_files) == (
        True,
        True,
        ("tests/test_cart.py",),
    )
    assert [(w.name, w.qualified) for w in report.witnesses] == [(f"witness-{n}", True) for n in (1, 2, 3)]
    assert any("no edit" in warning for warning in report.warnings)
    command = [sys.executable, "-m", "unittest", "tests.test_cart"]
    ran = subprocess.run(command, cwd=workspace, capture_output=True, text=True).stderr
    assert re.findall(r"FAIL: (\w+)", ran) == ["test_rounding"]
    assert "test_by_a_witness" not in (workspace / "tests/test_cart.py").read_text()
    assert (workspace / "shop/money.py").read_text() == SHOP["shop/money.py"]

    for prompt in (request.prompt for request in model.requests):
        assert not [text for text in (*NEVER_SHOWN, "round(price", str(workspace)) if text in prompt]
        assert "return sum(map(to_cents" in prompt
        assert ("def test_empty" in prompt) == ("Your job: write tests" in prompt)


def test_a_model_with_nothing_usable_leaves_the_project_alone(workspace, monkeypatch):
    model = ScriptedModel("No.")
    with pytest.raises(ModelError, match="no usable test and no usable fix"):
        generate(workspace, monkeypatch, model)
    assert not (workspace / ".testgen").exists()
    assert not [text for request in model.requests for text in NEVER_SHOWN if text in request.prompt]


def test_a_wrong_test_command_costs_no_token(workspace, monkeypatch):
    model = ScriptedModel(reply)
    with pytest.raises(InputError, match="run_tests"):
        generate(workspace, monkeypatch, model, test_command="python run_tests.py")
    assert not model.requests


@pytest.mark.parametrize(
    ("description", "in_repository"),
    [
        (REPORT, True),
        ("Totals come out a little short for some prices.", True),
        (
            'File "/home/me/shop/money.py", line 2, in to_cents\nTypeError. My settings.py is the usual one.',
            True,
        ),
        ("Add `Cart.average()`, the mean price.", True),
        ("Write a function `to_cents(price)` that rounds.", False),
        ("Implement `median(values)`.\n\n    median([1]) == 1", False),
        ("Add `to_euros(cents)` to shop/money.py.", False),
        ("Put a copy of `Cart` in solution.py.", False),
    ],
    ids=range(8),
)
def test_a_task_for_one_file_is_told_from_a_change_to_the_project(workspace, description, in_repository):
    write_files(workspace, SHOP)
    with open_job(task_for(Description("task", description), workspace, Settings()), Settings()) as job:
        assert ProjectCode(job, ()).is_the_task() == in_repository
