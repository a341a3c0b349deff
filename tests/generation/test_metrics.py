import pytest

from testgen.generation import metrics
from testgen.generation.metrics import Metrics
from testgen.vetting.suite.minimize import Kills


@pytest.mark.parametrize(
    ("counts", "balance"), [([3, 3, 3], 1), ([6, 0, 0], 0), ([1, 3], 0.75), ([0, 0], 0), ([2], 1)]
)
def test_balance_falls_from_even_counts_to_a_single_category(counts, balance):
    assert metrics.category_balance(counts) == pytest.approx(balance)


def test_comprehensiveness_weighs_cells_and_mutants_alike():
    assert metrics.comprehensiveness(4, 0, Kills(4, {}, ("a", "b"))) == 7.75
    assert metrics.comprehensiveness(4, 2, None) == 5.5
    assert metrics.comprehensiveness(0, 0, None) == 1


def test_the_score_runs_to_a_thousand():
    assert Metrics(10, 1, 1, 0, 0, 1).score == 1000
    assert Metrics(5, 0.5, 1, 1, 1, 0.25).score == 550


def test_token_efficiency_is_comprehensiveness_per_ten_thousand_tokens():
    assert metrics.token_efficiency(8, 4000) == 0.2
    assert metrics.token_efficiency(8, 100) == 1


def test_a_name_is_discovered_only_as_a_whole_word():
    assert metrics.parameter_discovery(["id", "price"], 'row["price"], valid') == 0.5
    assert metrics.parameter_discovery([], "") == 1
