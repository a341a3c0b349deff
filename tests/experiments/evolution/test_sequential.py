import random

import pytest

from testgen.experiments.evolution.contests import MAX_PAIRS, MIN_PAIRS, weigh

CONTESTS = 1000


def simulate(draw):
    """The share of challengers adopted, and the mean number of pairs played."""
    chance, adopted, pairs = random.Random(0), 0, 0
    for _ in range(CONTESTS):
        differences = []
        while (standing := weigh(differences, MAX_PAIRS - len(differences))).status == "open":
            differences.append(draw(chance))
        adopted += standing.status == "adopted"
        pairs += standing.pairs
    return adopted / CONTESTS, pairs / CONTESTS


def report(name, result):
    print(f"\n{name}: {result[0]:.1%} adopted, {result[1]:.0f} pairs on average")
    return result


def test_an_equal_challenger_is_rarely_adopted():
    assert report("equal", simulate(lambda chance: chance.gauss(0, 0.3)))[0] <= 0.05


def test_a_better_challenger_is_usually_adopted():
    assert report("better by 0.15", simulate(lambda chance: chance.gauss(0.15, 0.3)))[0] >= 0.80


def test_a_worse_challenger_is_dropped_early():
    adopted, pairs = report("worse by 0.15", simulate(lambda chance: chance.gauss(-0.15, 0.3)))
    assert adopted <= 0.002
    assert pairs < 20


def test_many_small_wins_do_not_hide_rare_disasters():
    """The mean is 0. A t-test or a sign test would adopt this challenger on its first run of wins."""
    skewed = simulate(lambda chance: -0.9 if chance.random() < 0.1 else 0.1)
    assert report("equal, skewed", skewed)[0] <= 0.05


@pytest.mark.parametrize(
    ("differences", "remaining", "status"),
    [
        ([1] * MIN_PAIRS, 0, "adopted"),
        ([1] * (MIN_PAIRS - 1), 1, "open"),
        ([], MIN_PAIRS - 1, "undecided"),
        ([0] * 19, 41, "open"),
        ([0] * 20, 40, "dropped"),
        ([-1] * 3, 57, "dropped"),
        ([0.01] * 60, 0, "undecided"),
    ],
)
def test_verdicts_at_the_edges(differences, remaining, status):
    assert weigh(differences, remaining).status == status
