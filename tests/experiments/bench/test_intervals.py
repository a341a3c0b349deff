import pytest

from testgen.experiments.bench.intervals import per_task, pooled, wilson


def test_wilson_matches_the_textbook_interval():
    share = wilson([True] * 81 + [False] * 182)
    assert (share.low, share.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_nothing_to_count_is_not_zero():
    assert wilson([]).value is pooled([(0, 0)]).value is None
    assert str(wilson([])) == "-"


def test_pooling_counts_solutions_and_per_task_counts_tasks():
    tasks = [(9, 9), (0, 1), (0, 0)]
    assert (pooled(tasks).value, per_task(tasks).value) == (0.9, 0.5)


def test_the_bootstrap_is_repeatable_and_resamples_tasks():
    tasks = [(50, 50)] * 5 + [(0, 50)] * 5
    assert pooled(tasks) == pooled(reversed(tasks))
    assert (pooled(tasks).low, pooled(tasks).high) == (0.2, 0.8)  # 500 independent trials would give 46-54%


def test_a_few_perfect_tasks_claim_no_certainty():
    assert pooled([(20, 20), (5, 5)]).low == wilson([True, True]).low
    assert (pooled([(3, 7)]).low, pooled([(3, 7)]).high) == (0, 1)
