import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.frameworks.python.drafts.target import Target
from testgen.generation.draft.growing import DraftPiece, GrowingDraft
from testgen.tasks.records import Task

SUBJECT = Target(Task("add", "Write add.", Path()), "testgen_tests.py", "solution", {"add": "solution"})
EMPTY = GrowingDraft(
    SUBJECT, {"TASK_ROOT": "TASK_ROOT = Path()", "read": "def read():\n    return TASK_ROOT"}
)
ONE = "def test_one():\n    assert add(0, 1) == 1"
TWO = "def test_two():\n    assert add(1, 1) == 2"


def grown(*sources, limit=None):
    draft = EMPTY
    for source in sources:
        draft = draft.with_piece(DraftPiece("correctness", source, limit))
    return draft


@pytest.mark.parametrize("broken", ["def test_bad(:\n    assert", "def test_bad(a, a):\n    assert a"])
def test_a_block_that_does_not_compile_takes_no_other_with_it(broken):
    assert list(grown(f"{ONE}\n\n{broken}\n\n{TWO}").tests) == ["test_one", "test_two"]


def test_a_repeated_test_is_kept_once():
    assert list(grown(ONE, f"{ONE}\n\n{TWO}").tests) == ["test_one", "test_two"]


def test_different_tests_of_one_name_are_numbered():
    other, third = ONE.replace("0", "-0"), ONE.replace("0", "0.0")
    assert list(grown(ONE, f"{other}\n\n{third}").tests) == ["test_one", "test_one_2", "test_one_3"]


def test_a_clashing_helper_is_renamed_where_its_own_piece_uses_it():
    first = "LIMIT = 1\n\ndef test_a():\n    assert add(LIMIT, 0) == 1"
    second = 'LIMIT = 2\n\ndef test_b():\n    assert add(LIMIT, 0) == 2, "LIMIT"'
    source = grown(first, second).source
    assert "LIMIT_2 = 2" in source
    assert "add(LIMIT, 0) == 1" in source
    assert 'add(LIMIT_2, 0) == 2, "LIMIT"' in source


def test_the_same_test_on_a_different_helper_is_not_a_repeat():
    piece = "LIMIT = {}\n\ndef test_a():\n    assert add(LIMIT, 0) == LIMIT"
    assert list(grown(piece.format(1), piece.format(2)).tests) == ["test_a", "test_a_2"]


def test_a_solution_written_into_the_draft_is_replaced_by_an_import():
    source = grown(f"def add(a, b):\n    return a + b\n\n{ONE}\n\nprint(add(1, 2))").source
    assert source == f"from solution import add\n\n\n{ONE}\n"


def test_imports_are_mended():
    piece = "import os\nfrom your_module import add\n\ndef test_a():\n    assert add(math.pi, 0) == pytest.approx(3)"
    assert grown(piece).source.startswith("import math\n\nimport pytest\n\nfrom solution import add\n\n\ndef")


def test_a_helper_comes_with_what_it_needs():
    source = grown("def test_a():\n    assert read()").source
    assert source.index("import Path") < source.index("TASK_ROOT =") < source.index("def read")


def test_tests_beyond_the_limit_are_left_out():
    assert list(grown(f"{ONE}\n\n{TWO}", limit=1).tests) == ["test_one"]


FRAGMENTS = [
    ONE,
    TWO,
    "X = 1; Y = 2",
    "import a.b as c",
    "from . import x",
    "from __future__ import annotations",
]
FRAGMENTS += [
    "@",
    "'''",
    "class TestA:\n  def test_a(self): assert X",
    "X = (",
    ")",
    "\0",
    "é = '\ud800'",
    "  x",
]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=5), max_size=3))
def test_any_replies_give_a_draft_that_compiles(pieces):
    source = grown(*("\n\n".join(parts) for parts in pieces)).source
    compile(ast.parse(source), "draft", "exec")
