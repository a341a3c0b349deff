"""What every framework must do, with its real program. `junit` knows only a report, and has tests of its own."""

import pytest

from testgen.frameworks.choose import FRAMEWORKS
from testgen.frameworks.records import FAILURES, NOT_BUILT, Selection
from testgen.workspace import UNCHANGED, Change
from tests.support import write_files
from tests.support.kits import KITS, WRONG, each_of
from tests.support.running import open_project


@pytest.fixture(scope="module", params=each_of(KITS))
def kit(request):
    return request.param


@pytest.fixture(scope="module")
def framework(kit, tmp_path_factory):
    root = kit.lay_out(tmp_path_factory.mktemp("project"))
    write_files(root, {kit.path("main"): kit.tests(good=kit.check(2, 4), bad=kit.check(2, 5), later=None)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TESTGEN_HOME", str(tmp_path_factory.mktemp("home")))
        with open_project(root, "python -m unittest" if kit.name == "unittest" else None) as found:
            assert found.name == kit.name
            yield found


def run(framework, files=(), added=None, **options):
    change = Change("change", {path: text.encode() for path, text in (added or {}).items()})
    return framework.run([change], Selection(files, exact=True, **options))[0]


def statuses(run):
    return {test: outcome.status for test, outcome in run.outcomes.items()}


def test_every_framework_is_tried_here():
    assert FRAMEWORKS.keys() - {"junit"} == KITS.keys()


def test_the_projects_tests_are_listed_and_run_under_the_same_ids(kit, framework):
    assert framework.test_files() == [kit.path("main"), kit.path("old")]
    sources = {path: framework.read(UNCHANGED, path) for path in framework.test_files()}
    listed = [test for path, source in sources.items() for test in framework.list_tests(path, source)]
    result = run(framework)
    assert (sorted(result.outcomes), result.collection_error) == (sorted(listed), "")
    assert statuses(result) == {
        kit.id_of("main", "good"): "passed",
        kit.id_of("main", "bad"): "failed",
        kit.id_of("main", "later"): "skipped",
        kit.id_of("old", "zero"): "passed",
    }
    failure = result.outcomes[kit.id_of("main", "bad")]
    assert (failure.exception, "4" in failure.message, "5" in failure.message) == (
        "AssertionError",
        True,
        True,
    )


def test_each_change_gets_its_own_run_and_one_that_does_not_build_gives_no_outcome(kit, framework):
    test = kit.id_of("main", "good")
    changes = [Change(text, {kit.source: kit.solution(text).encode()}) for text in (WRONG, "n *")]
    wrong, broken, right = framework.run([*changes, UNCHANGED], Selection([kit.path("main")], [test]))
    assert (statuses(wrong), statuses(right)) == ({test: "failed"}, {test: "passed"})
    assert (broken.outcomes, list(broken.unloaded)) == ({}, [kit.path("main")])


def test_chosen_tests_are_reported_in_the_order_given(kit, framework):
    chosen = [kit.id_of("main", "good"), kit.id_of("old", "zero"), kit.id_of("main", "bad")]
    assert list(run(framework, [kit.path("main"), kit.path("old")], tests=chosen).outcomes) == chosen


def test_a_file_that_does_not_load_costs_only_its_own_tests(kit, framework):
    new, old = kit.path("new"), kit.path("old")
    result = run(framework, [new, old], {new: kit.tests(one="1 +* )")})
    assert result.passed == [kit.id_of("old", "zero")]
    assert new in result.unloaded or result.outcomes[kit.id_of("new", "one")].exception == NOT_BUILT


def test_a_test_of_code_that_is_not_there_costs_no_other(kit, framework):
    tests = kit.tests(early=kit.missing or "unwritten()", fine=kit.check(1, 2))
    result = run(framework, [kit.path("new")], {kit.path("new"): tests})
    assert result.passed == [kit.id_of("new", "fine")]
    assert result.outcomes[kit.id_of("new", "early")].status in FAILURES


def test_a_hang_or_a_crash_costs_no_other_test(kit, framework):
    tests = kit.tests(a=kit.hang, b=kit.exit, c=kit.check(1, 2))
    result = run(
        framework, [kit.path("new")], {kit.path("new"): tests}, seconds=0.4 if not kit.program else 2
    )
    expected = {"a": "timeout", "b": "crashed", "c": "passed"}
    assert statuses(result) == {kit.id_of("new", name): status for name, status in expected.items()}


def test_a_mutant_is_killed_or_survives_by_the_tests(kit, framework):
    from testgen.mutation.score import mutate

    solution = Change("solution", {kit.source: kit.solution("n * 2 + 0").encode()})
    report = mutate(framework.mutator, solution, kit.source, [kit.path("main")])
    fates = {
        result.mutant.after.strip(" \t;").removeprefix("return "): result.status for result in report.results
    }
    assert (fates["n * 3 + 0"], fates["n * 2 + 1"], fates["n * 2 - 0"]) == ("killed", "killed", "survived")
