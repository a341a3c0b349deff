import json

import pytest

from testgen.frameworks.python.mutants.make import PythonMutator
from testgen.mutation.score import mutate
from testgen.support.errors import InputError
from testgen.workspace import Change
from tests.support import write_files
from tests.support.running import open_runner, solution, source

MODULE = """
    import functools

    SIZES = ("small",)
    FIRST = SIZES[0]
    STEP = 2

    def make_table():
        return {"on": True}

    TABLE = make_table()

    @functools.cache
    def stride(start, extra=1):
        return start + STEP + extra

    class Box:
        def __init__(self):
            self.__open = TABLE["on"]

        def is_open(self):
            return self.__open

    def count_down(n):
        while n:
            n = n >> 1
        return n

    def unused(a):
        return -a
"""
SUITE = """
    import pytest
    from pkg.core import Box, count_down, stride

    def test_warms_the_cache(): stride(0)
    def test_stride(): assert stride(0) > 2
    def test_fills(box): pass
    def test_box(box): assert box.is_open()
    @pytest.mark.parametrize("n", [1])
    def test_count_down(n): assert count_down(n) == 0
    def test_wrong(): assert stride(0) == "three"
"""
CHECKOUT = solution(MODULE, "src/pkg/core.py")
CONFTEST = """
    import pytest
    from pkg.core import Box

    @pytest.fixture(scope="session")
    def box(): return Box()
"""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    files = {
        "pytest.ini": "[pytest]\naddopts = -x -n auto --cov=pkg --cov-fail-under=100",
        "src/pkg/__init__.py": "",
        "src/pkg/core.py": MODULE,
        "tests/conftest.py": CONFTEST,
        "tests/test_core.py": SUITE,
    }
    with open_runner(write_files(tmp_path_factory.mktemp("project"), files)) as shared:
        yield shared


@pytest.fixture(scope="module")
def report(runner):
    return mutate(PythonMutator(runner), CHECKOUT, "src/pkg/core.py", ["tests"], all_killers=True)


def on_draft(runner, code, draft, **options):
    change = solution(code).with_files({"draft.py": source(draft)})
    return mutate(PythonMutator(runner), change, "solution.py", ["draft.py"], **options)


def fates(report):
    return {result.mutant.description: result.status for result in report.results}


def test_the_kill_matrix_is_that_of_running_everything_afresh(runner, report):
    mutants = [Change("mutant", {report.path: result.mutant.content()}) for result in report.results]
    for result, run in zip(report.results, runner.run_tests(["tests"], mutants, timeout=0.2), strict=True):
        failed = {test for test, outcome in run.outcomes.items() if outcome.status != "passed"}
        assert set(result.killed_by) == failed - set(report.failing), result.mutant.diff
        assert (result.status == "invalid") == bool(run.collection_error), result.mutant.diff


def test_stopping_at_the_first_killer_changes_no_verdict(runner, report):
    quick = mutate(PythonMutator(runner), CHECKOUT, "src/pkg/core.py", ["tests"])
    for first, every in zip(quick.results, report.results, strict=True):
        assert first.status == every.status
        assert len(first.killed_by) == (first.status == "killed")
        assert set(first.killed_by) <= set(every.killed_by)


def test_the_report_counts_each_fate_and_names_failing_tests(runner, report):
    found = json.loads(json.dumps(report.to_json()))
    assert {result.status for result in report.results} == {"killed", "survived", "not covered", "invalid"}
    assert (
        found["mutants"]
        == found["killed"] + len(found["survivors"])
        == len(report.results) - found["invalid"]
    )
    assert found["score"] == found["killed"] / found["mutants"]
    assert "-    return -a\n+    return a\n" in found["survivors"][-1]["diff"]
    assert list(found["failing_tests"]) == ["tests/test_core.py::test_wrong"]
    assert (runner.project.root / report.path).read_bytes() == source(MODULE)


def test_a_program_is_mutated_for_tests_that_start_it(runner):
    code = "def main():\n    print(len('ab') + len(''))\nif __name__ == '__main__':\n    main()"
    draft = "import subprocess\ndef test_it(): assert subprocess.check_output(['python', 'solution.py']) == b'2\\n'"
    report = on_draft(runner, code, draft)
    assert [result.mutant.description for result in report.survivors] == ["replace `+` with `-`"]
    assert report.killed == 4


def test_an_import_that_breaks_inside_a_test_is_no_kill(runner):
    report = on_draft(runner, "X = [None][0]", "def test_it():\n    import solution")
    assert fates(report) == {"replace `0` with `-1`": "survived", "replace `0` with `1`": "invalid"}


def test_a_test_that_needs_an_earlier_one_makes_no_false_kill(runner):
    draft = """
        from solution import add
        ready = []
        def test_prepare(): ready.append(1)
        def test_add(): assert add(1, 0) == 1 and ready
    """
    report = on_draft(runner, "def add(a, b):\n    return a + b", draft)
    assert fates(report) == {"return None": "killed", "replace `+` with `-`": "survived"}


def test_select_and_limit_narrow_the_work(runner):
    draft = "from solution import f\ndef test_weak(): f()\ndef test_strong(): assert f() == [1, 2, 3]"
    report = on_draft(
        runner, "def f():\n    return [1, 2, 3]", draft, select=["draft.py::test_weak"], limit=3
    )
    assert (report.mutants, report.killed) == (3, 0)


def test_nothing_to_mutate_gives_no_score(runner):
    assert on_draft(runner, "def f(): pass", "from solution import f\ndef test_it(): f()").score is None


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        ("def test_it(): 1 / 0", "ZeroDivisionError"),
        ("import nothing", "No module named"),
        ("", "no test ran"),
    ],
)
def test_a_suite_with_no_passing_test_is_refused(runner, draft, said):
    with pytest.raises(InputError, match=f"no test passes.*{said}"):
        on_draft(runner, "x = 1", draft)


def test_a_missing_solution_is_named(runner):
    with pytest.raises(InputError, match=r"gone\.py: no such file"):
        mutate(PythonMutator(runner), CHECKOUT, "gone.py", ["tests"])


def test_a_case_whose_id_differs_at_each_collection_still_kills(runner):
    draft = """
        import uuid, pytest
        from solution import short
        @pytest.mark.parametrize("text", [uuid.uuid4().hex, uuid.uuid4().hex])
        def test_it(text): assert short(text) == text[:8]
    """
    report = on_draft(runner, "def short(text):\n    return text[:8]\n", draft)
    assert report.killed == report.mutants > 0
