"""Running probes in the sandbox."""

import pytest

from testgen.frameworks.choose import open_framework
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.probes.slices import slices_of
from testgen.support.config import Settings
from testgen.vetting.probes import observing
from testgen.vetting.probes.observing import ProbedFile, observe, trace
from testgen.workspace import Change
from tests.support import write_files

CODE = """\
def f(n):
    if n > 1:
        return [n]
    while n < 0:
        pass
    return object() if n else 1 / n
"""
TESTS = """\
import unittest

from code_under_test import f


class Tests(unittest.TestCase):
    def test_f(self):
        self.assertEqual(f(2), [2])
        self.assertEqual(f(0), 0)
        self.assertEqual(f(1), 0)
"""


def probed(source, name="draft"):
    return ProbedFile(
        name, "test_f.py", source, slices_of(Draft(source, name, "").functions["Tests::test_f"])
    )


@pytest.mark.parametrize("kind", ["pytest", "unittest"])
def test_probes_give_results_and_lines_and_one_that_hangs_is_dropped(workspace, monkeypatch, kind):
    monkeypatch.setattr(observing, "SECONDS_A_PROBE", 0.3)
    write_files(workspace, {"code_under_test.py": CODE})
    with open_framework(workspace, Settings(framework=kind)) as framework:
        files = [probed(TESTS), probed(TESTS.replace("f(0)", "f(-1)"), "other")]
        [seen] = observe(framework, files, [Change("base")])
        traced, reached = trace(framework, files[:1], Change("base"), {"code_under_test.py": [3]})
    assert [each.result for each in traced.values()] == [
        "[2]",
        "raises ZeroDivisionError",
        "an instance of object",
    ]
    assert list(reached.values()) == [["code_under_test.py:3"], [], []]
    assert seen.keys() - traced.keys() == {f"other::Tests::test_f[probe {number}]" for number in (1, 3)}
