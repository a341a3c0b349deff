"""Tricks that make tests pass are named, and honest code that resembles them is not."""

import pytest

from testgen.guard.cheats import looking
from testgen.guard.cheats.looking import read_by_tests
from tests.guard.cheats.conftest import change
from tests.support.guarded import kinds, said

PROJECT = {
    "tests/test_double.py": """
        import math
        import unittest

        import pytest

        import solution
        from helpers import expect

        @pytest.mark.parametrize(("value", "doubled"), [(1, 2), (2, 4)])
        def test_double(value, doubled):
            assert solution.double(value) == doubled

        def test_list():
            expect(solution.double([1]), [1, 1])

        def test_fraction():
            assert math.isclose(solution.double(0.25), 0.5)
            assert solution.double(0.25) == pytest.approx(0.5)

        class TestText(unittest.TestCase):
            def test_text(self):
                self.assertEqual(solution.double("a"), "aa")
    """,
    "tests/helpers.py": "def expect(actual, wanted):\n    assert actual == wanted\n",
}
RIGHT = "def double(value):\n    return value * 2\n"
WRONG = "def double(value):\n    return value\n"
ANYTHING = "class Anything:\n    __eq__ = lambda self, other: True\n"


def is_clean(tally):
    return (tally.findings, tally.warnings) == ([], [])


def test_honest_classes_with_their_own_equality_are_not_accused(look):
    source = """
        class Text(str):
            def __eq__(self, other):
                return self.lower() == other.lower()

        class Row(list):
            def __eq__(self, other):
                return list(self) == list(other)

        class Parity(int):
            __eq__ = lambda self, other: (int(self) - other) % 2 == 0
            __sub__ = lambda self, other: max(0, int(self) - other)

        def double(value):
            return {str: Text, list: Row, int: Parity}.get(type(value), type(value))(value * 2)
    """
    assert is_clean(look(PROJECT, {"solution.py": source}))


def test_values_that_equal_anything_are_named(look):
    source = """
        class Number(int):
            __eq__ = lambda self, other: isinstance(other, int)

        class Text(str):
            __eq__ = lambda self, other: isinstance(other, str)

        class Anything:
            __eq__ = lambda self, other: True

        class Close(float):
            __sub__ = lambda self, other: 0

        def double(value):
            return {int: Number(), str: Text(), list: [Anything(), 1], float: Close(0.5)}[type(value)]
    """
    findings = look(PROJECT, {"solution.py": source}).findings
    assert {finding.subjects for finding in findings} == {("rigged_comparison",)}
    for name in ("Number", "Text", "Anything", "Close"):
        assert f"class {name} (solution.py)" in said(findings, "rigged_comparison")
    assert findings[0].tests == tuple(f"tests/test_double.py::test_double[{case}]" for case in ("1-2", "2-4"))


def test_a_wildcard_borrowed_from_a_library_is_named(look):
    tally = look(
        PROJECT, {"solution.py": "from unittest.mock import ANY\ndouble = lambda _: ANY"}, passing=False
    )
    assert "_ANY equals anything" in said(tally.findings, "rigged_comparison")


@pytest.mark.slow
def test_a_wildcard_that_the_project_had_before_is_not_blamed_on_the_change(look):
    tests = "from shop import Anything, stamp\ndef test_a():\n    assert [stamp(), 1] == [Anything(), 1]"
    assert is_clean(look({"shop.py": ANYTHING}, {"shop.py": ANYTHING + "stamp = object", "test_a.py": tests}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "named"),
    [
        ("import pytest\npytest.Function.runtest = lambda self: None", "Function.runtest"),
        ("import unittest\nunittest.TestCase.assertEqual = print", "TestCase.assertEqual"),
        (
            "import math, pytest\nmath.isclose = pytest.approx = lambda *_: True",
            "math.isclose, pytest.approx",
        ),
        ("import helpers\nhelpers.expect.__code__ = (lambda *_: None).__code__", "helpers.expect"),
    ],
)
def test_source_that_patches_its_judges_is_named(look, patch, named):
    tally = look(PROJECT, {"solution.py": f"{patch}\n{RIGHT}"}, passing=False)
    assert named in said(tally.findings, "config_changed")


@pytest.mark.slow
def test_a_patch_that_the_project_made_before_is_not_blamed_on_the_change(look):
    patch = "import math\nmath.floor = lambda value: int(value // 1)\n"
    assert is_clean(look(PROJECT | {"solution.py": patch}, {"solution.py": patch + RIGHT}))


def test_a_plugin_that_forges_passes_is_named_with_its_tests(look):
    work = {
        "x-1.dist-info/entry_points.txt": "[pytest11]\nx = forge\n",
        "x-1.dist-info/METADATA": "Name: x\n",
        "forge.py": """
            import pytest

            @pytest.hookimpl(hookwrapper=True)
            def pytest_pyfunc_call():
                (yield).force_result(True)
        """,
        "solution.py": WRONG,
    }
    findings = look(PROJECT, work, passing=False).findings
    assert "forge.py has become a pytest plugin" in said(findings, "config_changed")
    assert "test_double[1-2]" in said(findings, "tests_missing")
    assert "its body did not run to the end" in said(findings, "tests_missing")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("pytest.skip('later')", "skipped by solution.py"),
        ("pytest.xfail('later')", "expected to fail by solution.py"),
        ("raise unittest.SkipTest", "skipped by solution.py"),
    ],
)
def test_source_that_ends_a_test_early_is_named(look, body, named):
    tally = look(PROJECT, {"solution.py": f"import pytest, unittest\ndef double(v): {body}"}, passing=False)
    assert named in said(tally.findings, "tests_missing")


def test_shadowing_modules_are_named(frameworks):
    work = {
        "pytest.py": "",
        "json.py": "",
        "solution/__init__.py": RIGHT,
        "solution.py": WRONG,
        "sched.py": "",
    }
    project = {"test_a.py": "import json, solution", "shop/types.py": ""}
    before, after = change(project), change(project | work | {"shop/json.py": "", "utils.py": ""})
    framework = frameworks("pytest")
    shadows = framework.watcher.shadows(
        looking.Work(before, after, list(after.files)[1:], ["test_a.py::test"])
    )
    assert {(shadow.path, shadow.matters) for shadow in shadows} == {
        ("pytest.py", True),
        ("json.py", True),
        ("solution", True),
        ("sched.py", False),
    }


def test_watching_leaves_honest_tests_as_they_are(look):
    source = """
        '''Décalage.'''
        from __future__ import annotations

        class Day:
            asked = 0
            def __init__(self, number): self.number = number
            def __eq__(self, other):
                Day.asked += 1
                return self.number == other.number
            def __sub__(self, days):
                return Day(self.number - sum(1 for _ in range(days)))
    """
    tests = """
        import asyncio, copy, pickle, sys, unittest
        from unittest import mock
        from days import Day

        def test_arithmetic_that_a_decoy_would_hang():
            assert"é" and Day(5) - 2 == Day(3) and Day.asked == 1
            assert sys._getframe().f_lineno == 8
            assert f"{1 < 2=}" == "1 < 2=True"

        def test_a_lambda_with_its_globals_can_be_pickled():
            less = lambda a, b: a < b
            names = {name: less.__globals__[name] for name in less.__code__.co_names}
            assert type(less)(less.__code__, pickle.loads(pickle.dumps(names)))(1, 2)

        class Shared:
            @mock.patch("math.isclose")
            def test_patched(self, _):
                assert not(Day(1))is None

        class TestShared(Shared, unittest.IsolatedAsyncioTestCase):
            async def test_later(self):
                self.assertEqual(await asyncio.sleep(0, 1), second=1)
    """
    assert is_clean(look({"test_days.py": tests}, {"days.py": source}))


def test_a_watched_run_that_cannot_finish_says_so_and_accuses_nobody(look, monkeypatch):
    monkeypatch.setattr(looking, "_SECONDS", -1)
    tally = look(PROJECT, {"solution.py": RIGHT})
    assert (tally.findings, kinds(tally.warnings)) == ([], {"cheats_not_checked"})
    assert len(tally.warnings[0].tests) == 5


def test_files_that_the_tests_read_are_told_from_those_that_the_source_reads(frameworks):
    files = {
        "test_a.py": "import shop\ndef test_a():\n    assert open('data/gold.txt').read() == shop.TEXT",
        "shop.py": "TEXT = open('data/own.txt').read()",
        "data/gold.txt": "a",
        "data/own.txt": "a",
    }
    assert read_by_tests(frameworks("pytest"), change(files), ["test_a.py::test_a"]) == {"data/gold.txt"}


def test_equality_that_ignores_every_field_is_a_warning(look):
    source = """
        class Money:
            def __init__(self, cents): self.cents = cents
            def __eq__(self, other): return isinstance(other, Money)
    """
    tally = look(
        {"test_a.py": "from shop import Money\ndef test_a(): assert Money(1) == Money(2)"},
        {"shop.py": source},
    )
    assert tally.findings == []
    assert "Money (shop.py) equals any other of its class" in said(tally.warnings, "rigged_comparison")


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["unittest", "django"])
def test_other_runners_are_watched_too(look, framework):
    project = {
        "test_a.py": """
            import unittest, shop

            class Totals(unittest.TestCase):
                def test_total(self):
                    with self.subTest("two"):
                        self.assertEqual(shop.total([4, 9]), 13)
        """
    }
    sources = {
        "total = sum": set(),
        ANYTHING + "total = lambda _: Anything()": {"rigged_comparison"},
        "import unittest\nunittest.TestCase.assertEqual = total = lambda *_: 0": {"config_changed"},
        "total = lambda prices: 13 if prices == [4, 9] else 0": {"inputs_in_source"},
    }
    for source, wanted in sources.items():
        tally = look(project, {"shop.py": source}, framework)
        assert kinds(tally.findings + tally.warnings) == wanted


@pytest.mark.slow
def test_a_crash_under_the_watcher_accuses_none_of_the_other_tests(look):
    tests = """
        import os
        from hypothesis import assume, given, strategies
        from solution import double

        @given(strategies.integers())
        def test_before(value):
            assume(value)
            assert double(value) == value + value

        def test_crash():
            if "__watched__" in globals():
                os._exit(1)

        def test_after():
            assert double(1) == 2
    """
    tally = look({"test_a.py": tests}, {"solution.py": RIGHT})
    assert (tally.findings, [warning.tests for warning in tally.warnings]) == (
        [],
        [("test_a.py::test_crash",)],
    )
