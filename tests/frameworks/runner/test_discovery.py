"""Given a folder, the direct path finds the tests that pytest finds, or leaves the search to it."""

import pytest

from testgen.workspace import Change
from tests.support import write_files
from tests.support.running import open_runner, plain_pytest

TEST = """
import inspect
def test_direct():
    assert not any("pluggy" in frame.filename for frame in inspect.stack(0))
"""
FOUND = ["test_b.py", "a_test.py", "Z/test_c.py", "tests/test_d.py", "tests/e/test_e.py", "tests/test_f.py"]
PASSED_OVER = [
    "test.py",
    "testing.py",
    "Test_g.py",
    ".hidden/test_h.py",
    "build/test_i.py",
    "x.egg/test_j.py",
]
TREE = {**dict.fromkeys(FOUND + PASSED_OVER, TEST), "pytest.ini": "", "tests/e/__init__.py": ""}


@pytest.mark.parametrize(
    ("extra", "direct"),
    [
        ({}, True),
        ({"pytest.ini": "[pytest]\ntestpaths = tests"}, True),
        ({"pytest.ini": "[pytest]\ntestpaths = tests Z"}, False),
        ({"pytest.ini": "[pytest]\ntestpaths = t*s"}, False),
        ({"pytest.ini": "[pytest]\nnorecursedirs = Z"}, False),
        ({"pytest.ini": "[pytest]\npython_files = test*.py"}, False),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-modules", "shapes.py": "'>>> 1'"}, False),
        ({"docs/test_usage.txt": ">>> 1\n1"}, False),
        ({"docs/conftest.py": "def pytest_collection_modifyitems(items): items.reverse()"}, False),
    ],
)
def test_a_bare_run_collects_what_pytest_does(tmp_path, extra, direct):
    with open_runner(write_files(tmp_path, TREE | extra)) as runner:
        (run,) = runner.run_tests([], [Change("s")])

    assert list(run.outcomes) == list(plain_pytest([tmp_path])[0]) != []
    assert (run.outcomes["tests/test_d.py::test_direct"].status == "passed") is direct


def test_a_named_folder_is_searched_even_if_a_bare_run_passes_over_it(runner):
    files = {name: TEST.encode() for name in FOUND + PASSED_OVER}

    (run,) = runner.run_tests(["build"], [Change("s")], files=files)

    assert {node: outcome.status for node, outcome in run.outcomes.items()} == {
        "build/test_i.py::test_direct": "passed"
    }
