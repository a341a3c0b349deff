import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen import InputError
from testgen.frameworks.python.suites.checks import docstring
from tests.support.cli import plain_pytest
from tests.support.median import GOOD, UPPER, accepts, evidence, median, named, vet

NONE_IF_EMPTY = median(empty="return None")
AWKWARD = """
    from __future__ import annotations
    import unittest, json
    import pytest
    import solution as s
    from solution import median, invented
    from hypothesis import given, strategies as st

    CASES = [([1, 2], 1.5), ([1, 1, 5], 5), ([], None)]  # é

    @pytest.fixture
    def values():
        return [5, 1, 3]

    def test_fixture(values): assert s.median(values) == 3

    # Named rows.
    @pytest.mark.parametrize("given_values,want", CASES, ids=["even", "wrong", "empty"])
    def test_rows(given_values, want):
        assert median(given_values) == want

    @pytest.mark.parametrize("a", [1, 2])
    @pytest.mark.parametrize("b", [2])
    def test_stacked(a, b):
        assert median([a, a, b]) == 1

    @given(st.lists(st.integers(-9, 9), min_size=1))
    def test_property(xs):
        assert min(xs) <= median(xs) <= max(xs)

    class TestAllWrong:
        '''Gone with its tests.'''
        def test_invented(self):
            assert invented(json.dumps(1)) == 1

    class Old(unittest.TestCase):
    \tdef test_equal(self):
    \t\tself.assertEqual(median([2, 2]), 2)

    def test_twice():
        assert median([1]) == 2

    def test_twice():
        assert median([1]) == 1
"""


def test_any_pytest_draft_is_vetted_case_by_case_and_the_suite_runs_alone(workspace):
    report = vet(workspace, AWKWARD, [GOOD, GOOD, NONE_IF_EMPTY, NONE_IF_EMPTY], header="")
    assert evidence(report) == {
        "test_fixture": "agreed",
        "test_rows[even]": "agreed",
        "test_rows[wrong]": "refuted",
        "test_rows[empty]": "unconfirmed",
        "test_stacked[2-1]": "agreed",
        "test_stacked[2-2]": "refuted",
        "test_property": "agreed",
        "TestAllWrong::test_invented": "refuted",
        "Old::test_equal": "agreed",
        "test_twice": "agreed",
    }
    suite = (workspace / report.suite).read_text()
    assert "invented" not in suite
    assert "import testgen" not in suite
    assert "# Named rows." in suite
    assert accepts(workspace, GOOD, report)
    assert accepts(workspace, NONE_IF_EMPTY, report)
    assert not accepts(workspace, UPPER, report)
    tests = [
        n for n in ast.walk(ast.parse(suite)) if isinstance(n, ast.FunctionDef) and n.name.startswith("test")
    ]
    assert suite.count("# Evidence: ") == len(tests)


def test_a_name_that_only_an_unconfirmed_test_imports_need_not_exist(workspace):
    header = "from solution import median, helper\n"
    report = vet(workspace, "def test_helper():\n    assert helper() == 1\n", header=header)
    assert accepts(workspace, GOOD, report)


def test_the_same_input_gives_the_same_suite(workspace, tmp_path, monkeypatch):
    first = vet(workspace, "def test_even():\n    assert median([1, 2]) == 1.5\n", [GOOD, GOOD, UPPER])
    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "elsewhere"))
    second = vet(
        tmp_path / "copy", "def test_even():\n    assert median([1, 2]) == 1.5\n", [GOOD, GOOD, UPPER]
    )
    assert first == second
    assert (workspace / first.suite).read_bytes() == (tmp_path / "copy" / second.suite).read_bytes()


def test_an_edited_suite_is_replaced_only_with_force(workspace):
    suite = workspace / vet(workspace).suite
    suite.write_bytes(suite.read_bytes().replace(b"\n", b"\r\n"))
    vet(workspace)
    suite.write_text(suite.read_text() + "# mine\n")
    with pytest.raises(InputError, match="--force"):
        vet(workspace)
    assert "# mine" in suite.read_text()
    vet(workspace, force=True)
    assert "# mine" not in suite.read_text()


def test_in_a_test_folder_a_bare_pytest_collects_the_suite(workspace):
    (workspace / "tests").mkdir()
    report = vet(workspace, "def test_even():\n    assert median([1, 2]) == 1.5\n", [GOOD, GOOD])
    assert report.suite == "tests/test_median.py"
    assert f"{report.blocking} failed" in plain_pytest(cwd=workspace).out, (
        "collected before any solution exists"
    )
    (workspace / "solution.py").write_text(GOOD)
    assert f"{report.blocking} passed" in plain_pytest(cwd=workspace).out


def test_minimize_drops_what_adds_neither_a_requirement_nor_a_kill(workspace):
    draft = "".join(f"def test_odd_{n}():\n    assert median([{n}, 0, 99]) == {n}\n" for n in range(1, 7))
    draft += "def test_even():\n    assert median([1, 2, 4, 8]) == 3\n"
    draft += "def test_floats():\n    '''Floats work.'''\n    assert median([0.5, 0.1, 0.9]) == 0.5\n"
    report = vet(workspace, draft, [GOOD] * 3, minimize=True)
    assert sum(test.in_suite for test in report.tests if "test_odd" in test.id) <= 1
    assert named(report, "test_floats").blocking
    assert report.mutation.killed >= 0.8 * report.mutation.mutants
    assert accepts(workspace, GOOD, report)
    assert not accepts(workspace, UPPER, report)


def test_survivors_of_the_best_witness_bring_in_derived_inputs(workspace):
    report = vet(workspace, "", [GOOD] * 3, minimize=True)
    assert not accepts(workspace, UPPER, report)


@given(st.lists(st.text(st.sampled_from("\"\\'\n\r\0 a#\u2028\x1b"), max_size=12), min_size=1, max_size=3))
def test_any_text_stays_inside_its_docstring(lines):
    (function,) = ast.parse(f"def f():\n    {docstring(lines)}\n").body
    assert [type(node) for node in function.body] == [ast.Expr]
    assert isinstance(function.body[0].value, ast.Constant)


TABLES = """
    import pytest
    from solution import median

    TOLERANCE = 1e-9  # as written
    SOME = [
        # Even counts.
        ([1, 2], 1.5),  # a half
        ([1, 1, 5], 5),  # wrong
        ([9], 9),
    ]
    SHARED = [([2, 4], 3), ([1, 1, 7], 7), ([8], 8)]
    ONE = [([1, 4], 2.5), ([1, 1, 6], 6)]

    @pytest.mark.parametrize("values,want", SOME)
    def test_some(values, want):
        '''Kept  as it is.'''
        assert abs(median(values) - want) < TOLERANCE

    @pytest.mark.parametrize("values,want", SHARED)
    def test_shared(values, want):
        assert median(values) == want

    def test_reader():
        assert median(SHARED[1][0]) == 1

    @pytest.mark.parametrize("values,want", ONE)
    def test_one(values, want,):
        assert want - median(values) == 0

    def test_exists():
        assert callable(median)
"""


def test_the_suite_reads_as_the_draft_did_without_what_adds_nothing(workspace):
    report = vet(workspace, TABLES, [GOOD] * 3, header="")
    suite = (workspace / report.suite).read_text()
    for kept in (
        "1e-9  # as written\nSOME = [\n    # Even counts.\n    ([1, 2], 1.5),  # a half\n    ([9], 9),\n]\n",
        "SOME)\ndef test_some(values, want):\n    '''Kept  as it is.'''\n    # Evidence: agreed by 3 of 3 witnesses.\n",
        "([1, 1, 7], 7), ([8], 8)]\n\n",
        '"values,want", [([2, 4], 3), ([8], 8)])',
        "\n\ndef test_one():\n",
        "witnesses.\n    want = 2.5\n    assert want - median([1, 4])",
    ):
        assert kept in suite
    assert ("ONE" in suite, "test_exists" in suite, report.uncovered) == (False, False, ())
    assert accepts(workspace, GOOD, report)
    (workspace / "solution.py").unlink(missing_ok=True)
    again = (workspace / vet(workspace, suite, [GOOD] * 4, header="").suite).read_text()
    assert ("3 of 3" in again, again.count("# Evidence")) == (False, again.count("def test"))
