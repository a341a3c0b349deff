import pytest

from testgen.frameworks.choose import open_framework
from testgen.mutation.changes import mutate_change
from testgen.support.config import load_settings
from testgen.workspace import Change
from testgen.workspace.change import UNCHANGED
from tests.support import write_files
from tests.support.running import source

PRICES = """
    import logging

    audit = logging.getLogger("audit")

    def total(amount, member):
        audit.info("asked for %d", amount + 1)
        if member:
            cached = None
            return amount - 5
        if amount > 3:
            return amount * 2
        return amount

    def old(a):
        return -a
"""
NAMES = "def short(name):\n    return name[:2]\n"
TESTS = """
    import unittest
    from shop import names, prices

    class Shop(unittest.TestCase):
        def test_large(self): self.assertEqual(prices.total(4, False), 8)
        def test_small(self): self.assertEqual(prices.total(2, False), 2)
        def test_wrong(self): self.assertEqual(prices.total(3, False), 0)
"""
FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": PRICES,
    "shop/names.py": NAMES,
    "tests/__init__.py": "",
    "tests/test_prices.py": TESTS,
    "tests/test_names.py": "import unittest\nfrom shop.names import short\n"
    "class Names(unittest.TestCase):\n    def test_short(self): self.assertEqual(short('abc'), 'ab')\n",
}
BEFORE = Change(
    "base",
    {"shop/prices.py": b"def total(amount, member):\n    return amount\n\ndef old(a):\n    return -a\n"},
).with_files({"shop/names.py": None})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("project"), FILES)


@pytest.fixture(scope="module")
def framework(root):
    with open_framework(root, load_settings(root, framework="pytest")) as opened:
        yield opened


def check_the_shop(framework):
    score = mutate_change(framework, BEFORE, UNCHANGED, tests=["tests/test_prices.py"], seconds=600)
    assert score.unreached == {"shop/prices.py": [8, 9]}
    assert {
        (s.file, s.line, s.before.strip(), s.after.strip()) for s in score.survivors if s.status == "survived"
    } == {
        ("shop/prices.py", 10, "if amount > 3:", "if amount >= 3:"),
        ("shop/prices.py", 10, "if amount > 3:", "if amount > 2:"),
    }
    assert {r.line for r in score.results if r.file == "shop/prices.py"} == {7, 9, 10, 11}
    assert {r.status for r in score.results if r.file == "shop/names.py"} == {"killed"}
    assert list(score.failing) == ["tests/test_prices.py::Shop::test_wrong"]
    assert (score.not_tried, score.mutants) == (0, score.killed + len(score.survivors))


def test_only_changed_lines_are_mutated_and_only_passing_tests_kill(framework):
    check_the_shop(framework)


@pytest.mark.slow
def test_unittest_gives_the_same_score(root):
    with open_framework(root, load_settings(root, framework="unittest")) as framework:
        check_the_shop(framework)


def test_without_time_the_rest_is_counted_as_not_tried(framework):
    score = mutate_change(framework, BEFORE, UNCHANGED, seconds=0)
    assert score.not_tried > 0
    assert score.unreached == {"shop/prices.py": [8, 9]}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"tests/test_prices.py": b""}, "No source changed"),
        ({"shop/names.py": NAMES.encode() + b"def gone(): return 1\n"}, "only deletes"),
        (
            {"shop/names.py": b"def short(name: str):\n    'Doc.'\n    return (name\n[:2])"},
            "nothing to mutate",
        ),
        ({"shop/names.py": None, "shop/util.py": NAMES.encode()}, "nothing to mutate"),
        ({"shop/prices.py": source(PRICES).replace(b"amount + 1", b"0")}, "nothing to mutate"),
        ({"web/cart.ts": b""}, "No mutants can be made of web/cart.ts"),
    ],
    ids=["tests", "deletion", "formatting", "move", "logging", "language"],
)
def test_a_change_with_nothing_to_mutate_says_why(framework, files, said):
    score = mutate_change(framework, Change("base", files), UNCHANGED, seconds=600)
    assert (score.mutants, score.unreached) == (0, {})
    assert said in score.notes[0]


def test_lines_that_run_only_in_a_subprocess_are_told_from_those_that_never_run(framework):
    program = b"import sys\nif sys.argv[1:]:\n    name = sys.argv\nprint('ok')\n"
    test = (
        b"import subprocess\ndef test_it(): assert subprocess.check_output(['python', 'tool.py']) == b'ok\\n'"
    )
    after = Change("branch", {"tool.py": program, "tests/test_tool.py": test})
    score = mutate_change(framework, UNCHANGED, after, tests=["tests/test_tool.py"], seconds=600)
    assert score.unreached == {"tool.py": [3]}
    assert {r.status for r in score.results if r.line == 4} == {"killed"}
