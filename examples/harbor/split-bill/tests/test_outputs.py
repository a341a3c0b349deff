import runpy

import pytest


def split_cents(*args):
    return runpy.run_path("shares.py")["split_cents"](*args)


@pytest.mark.parametrize(
    ("total", "weights", "shares"),
    [
        (0, [4, 1], [0, 0]),
        (7, [5], [7]),
        (5, [1, 1, 1, 1], [2, 1, 1, 1]),
        (2, [0, 1, 1, 1], [0, 1, 1, 0]),
        (11, [5, 3, 1], [6, 4, 1]),
        (1, [2, 3, 3], [0, 1, 0]),
        (-1, [1, 1], [-1, 0]),
        (-200, [1, 1, 1], [-67, -67, -66]),
        (10**20 + 1, [1, 1], [5 * 10**19 + 1, 5 * 10**19]),
    ],
)
def test_shares(total, weights, shares):
    assert split_cents(total, weights) == shares


@pytest.mark.parametrize("weights", [[], [0, 0], [3, -1]])
def test_bad_weights(weights):
    with pytest.raises(ValueError):  # noqa: PT011
        split_cents(50, weights)


def test_formatting_still_works():
    format_cents = runpy.run_path("shares.py")["format_cents"]
    assert [format_cents(cents) for cents in (0, -5, 12345)] == ["0.00", "-0.05", "123.45"]
