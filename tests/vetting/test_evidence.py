import pytest

from testgen import InputError, api
from tests.support.median import GOOD, TASK, UNSORTED, UPPER, accepts, evidence, median, named, vet

EVEN = "def test_even():\n    assert median([1, 2, 3, 4]) == 2.5\n"
QUOTED_EVEN = """
def test_even():
    '''Quote: "the mean of the two middle values"'''
    assert median([1, 2, 3, 4]) == 2.5
"""


def test_each_kind_of_test_gets_its_evidence(workspace):
    draft = """
        def test_example():
            assert median([3, 1, 2]) == 2

        def test_against_the_example():
            assert median([3, 1, 2]) == 1

        def test_even():
            assert median([1, 2, 3, 4]) == 2.5

        def test_wrong():
            assert median([1, 1, 5]) == 5

        def test_empty():
            assert median([]) is None
    """
    report = vet(workspace, draft, [GOOD, GOOD, median(empty="return None"), median(empty="return None")])
    assert evidence(report) == {
        "test_example": "example",
        "test_against_the_example": "refuted",
        "test_even": "agreed",
        "test_wrong": "refuted",
        "test_empty": "unconfirmed",
    }
    assert report.ok
    assert accepts(workspace, GOOD, report)
    assert not accepts(workspace, UPPER, report)


def test_one_buggy_witness_in_five_cannot_veto_the_test_that_catches_it(workspace):
    assert evidence(vet(workspace, EVEN, [GOOD] * 4 + [UPPER])) == {"test_even": "agreed"}


def test_one_witness_is_not_an_agreement(workspace):
    assert evidence(vet(workspace, EVEN, [GOOD])) == {"test_even": "unconfirmed"}


def test_a_witness_that_fails_an_example_has_no_vote(workspace):
    report = vet(workspace, EVEN, [GOOD, GOOD, UNSORTED, UNSORTED, UNSORTED])
    assert evidence(report) == {"test_even": "agreed"}
    assert [witness.qualified for witness in report.witnesses] == [True, True, False, False, False]
    assert "median([3, 1, 2]) == 2" in report.witnesses[2].reason


def test_a_real_quote_blocks_when_witnesses_are_too_few_and_an_invented_one_does_not(workspace):
    invented = QUOTED_EVEN.replace("test_even", "test_invented").replace("mean of", "sum of")
    report = vet(workspace, QUOTED_EVEN + invented)
    assert evidence(report) == {"test_even": "quoted", "test_invented": "unconfirmed"}
    assert [named(report, name).blocking for name in evidence(report)] == [True, False]


def test_witnesses_that_all_contradict_a_quote_raise_a_question(workspace):
    report = vet(workspace, QUOTED_EVEN, [UPPER] * 3)
    assert evidence(report) == {"test_even": "unconfirmed"}
    assert report.questions[0].test == "draft.py::test_even"
    assert accepts(workspace, GOOD, report), "their shared mistake must not become a derived test"


def test_an_example_that_witnesses_contradict_becomes_a_question(workspace):
    report = vet(workspace, "", [GOOD] * 3, task=TASK + "    >>> median([1, 2, 9])\n    9\n")
    assert (report.questions[0].call, report.questions[0].options) == ("median([1, 2, 9])", ("2", "9"))
    assert not accepts(workspace, GOOD, report), "copies of one witness do not outweigh the description"
    report = vet(
        workspace, "", [GOOD] * 3, task=(workspace / "task.md").read_text(), answers={"median([1,2,9])": "2"}
    )
    assert accepts(workspace, GOOD, report)


def test_different_witnesses_that_pass_the_other_examples_outweigh_one(workspace):
    witnesses = [median(first=f"note = {n}") for n in range(3)]
    report = vet(workspace, EVEN, witnesses, task=TASK + "    >>> median([1, 2, 9])\n    9\n")
    assert report.questions[0].call == "median([1, 2, 9])"
    assert evidence(report) == {"test_even": "agreed"}
    assert accepts(workspace, GOOD, report)


def test_tests_that_cannot_fail_are_left_out(workspace):
    draft = """
        def test_nothing():
            median([1])

        def test_true():
            assert median([1]) == 1 or True

        def test_swallowed():
            try:
                assert median([1]) == 5
            except Exception:
                pass

        def test_ignores_the_solution():
            assert sorted([2, 1]) == [1, 2]

        @pytest.mark.skip
        def test_skipped():
            assert median([1]) == 1

        def test_unfilled():
            '''Ties are broken fairly.'''
            pytest.fail("unfilled: test_unfilled")
    """
    report = vet(workspace, draft, [GOOD, GOOD])
    assert set(evidence(report).values()) == {"refuted"}
    assert report.uncovered == ("Ties are broken fairly.",)


def test_flaky_and_order_dependent_tests_are_left_out(workspace):
    draft = """
        import random
        SEEN = []

        def test_first():
            SEEN.append(1)
            assert median([4]) == 4

        def test_needs_the_first():
            assert median(SEEN) == 1

        @pytest.mark.parametrize("n", range(8))
        def test_coin(n):
            assert median([random.random()]) > 0.5
    """
    report = vet(workspace, draft, [GOOD, median(first="a = 1"), median(first="a = 2")])
    assert named(report, "test_first").evidence == "agreed"
    assert "order-dependent" in named(report, "test_needs_the_first").reason
    assert sum("flaky" in test.reason for test in report.tests if "coin" in test.id) >= 6


def test_witnesses_that_hang_exit_or_flood_are_just_disqualified(workspace, monkeypatch):
    monkeypatch.setenv("TESTGEN_TEST_TIMEOUT", "0.3")
    broken = [
        "def median(v):\n    while True: pass\n",
        "import os\nos._exit(0)\n",
        "def median(v):\n    while True: print('x' * 9999)\n",
        "def median(:\n",
        "",
    ]
    report = vet(workspace, EVEN, [GOOD, GOOD, *broken])
    assert [witness.qualified for witness in report.witnesses] == [True, True] + [False] * 5
    assert evidence(report) == {"test_even": "agreed"}


def test_an_unconfirmed_test_that_timed_out_is_not_run(workspace, monkeypatch):
    monkeypatch.setenv("TESTGEN_TEST_TIMEOUT", "0.3")
    hangs = median(empty="while True: pass")
    report = vet(
        workspace, "def test_empty():\n    assert median([]) == 0\n", [median(empty="return 0"), hangs]
    )
    assert evidence(report) == {"test_empty": "unconfirmed"}
    assert accepts(workspace, hangs, report)


def test_with_no_examples_a_witness_that_does_nothing_does_not_qualify(workspace):
    duds = ["def median(v):\n    raise NotImplementedError\n", "def other(): pass\n"]
    report = vet(workspace, EVEN, [GOOD, GOOD, *duds], task=TASK.split("    >>>")[0])
    assert evidence(report) == {"test_even": "agreed"}


def test_a_suite_with_no_blocking_test_is_written_and_is_not_ok(workspace):
    report = vet(workspace, EVEN, task=TASK.split("    >>>")[0])
    assert not report.ok
    assert "xfail" in (workspace / report.suite).read_text()


@pytest.mark.parametrize("draft", ["def test_a(:\n", "raise RuntimeError('no')\ndef test_a(): assert 0\n"])
def test_a_draft_that_cannot_be_used_is_refused_and_nothing_is_written(workspace, draft):
    with pytest.raises(InputError, match=r"draft\.py"):
        vet(workspace, draft, [GOOD])
    assert sorted(path.name for path in workspace.iterdir()) == ["draft.py", "task.md", "witnesses"]


def test_witnesses_that_passed_a_coin_toss_prove_little_when_as_many_failed_it(workspace):
    task, draft = "Write `odd(n)`. For example, odd(3) == True.\n", "def test_four():\n    assert odd(4)\n"
    lucky, unlucky = "def odd(n):\n    return n > 0\n", "def odd(n):\n    return n < 0\n"
    report = vet(workspace, draft, [lucky] * 3 + [unlucky] * 3, task, "from solution import odd\n")
    assert (evidence(report), report.blocking) == ({"test_four": "unconfirmed"}, 1)


def test_vetting_again_without_the_witnesses_warns(workspace):
    assert vet(workspace, EVEN, [GOOD, GOOD]).warnings == ()
    report = api.vet(workspace / "task.md", workspace / "draft.py", workspace=workspace)
    assert evidence(report) == {"test_even": "unconfirmed"}
    assert "--witnesses" in report.warnings[0]


def test_an_async_test_that_nothing_can_run_is_left_out_with_the_remedy(workspace):
    report = vet(workspace, f"async {EVEN}", [GOOD, GOOD])
    assert "asyncio.run" in named(report, "test_even").reason
