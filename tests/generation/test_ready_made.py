"""The tests that are made without a model, run on solutions that keep or break the rule."""

import pytest

from testgen.generation.draft import ready_made
from testgen.generation.draft.growing import GrowingDraft
from testgen.generation.facts import read_task
from testgen.support.config import Settings
from testgen.tasks.records import Task
from testgen.tasks.state import new_task
from testgen.vetting.job import open_job


@pytest.mark.parametrize(
    ("rule", "keeps", "breaks"),
    [
        ("Do not use `sorted`.", "sorted = 1  # sorted(x)\nprint(sorted)", "order = sorted"),
        ("Do not call `.sort()`.", "def sort(x): ...", "def f(x): x.sort()"),
        ("Do not import `heapq`.", "import bisect", "from heapq import nlargest"),
        ("Do not use `statistics.median`.", "import statistics", "from statistics import median as m"),
        ("Use only the standard library.", "import os.path", "def f():\n    import numpy"),
    ],
)
def test_a_prohibition_is_checked_on_the_syntax_tree(workspace, rule, keeps, breaks):
    with open_job(new_task(Task("t", f"Write `top(x)`. {rule}", workspace), "suite.py"), Settings()) as job:
        facts = read_task(job)
    [piece] = ready_made.prohibition_tests(facts, 1).values()
    draft = GrowingDraft(facts.target, ready_made.helpers(facts)).with_piece(piece)
    suite = {"__file__": str(workspace / "suite.py")}
    exec(draft.source, suite)
    [name] = draft.tests

    (workspace / "solution.py").write_text(keeps)
    suite[name]()
    (workspace / "solution.py").write_text(breaks)
    with pytest.raises(AssertionError):
        suite[name]()
