import runpy

import pytest


def free_slots(*args):
    return runpy.run_path("solution.py")["free_slots"](*args)


@pytest.mark.parametrize(
    ("busy", "shortest", "gaps"),
    [
        ([], 100, [(100, 200)]),
        ([], 101, []),
        ([(110, 190), (120, 130)], 5, [(100, 110), (190, 200)]),
        ([(150, 170), (130, 150)], 0, [(100, 130), (170, 200)]),
        ([(0, 20), (90, 105), (195, 240), (300, 310)], 1, [(105, 195)]),
        ([(250, 260)], 1, [(100, 200)]),
        ([(150, 150)], 60, [(100, 200)]),
        ([(101, 199)], 0, [(100, 101), (199, 200)]),
        ([(100, 200)], 0, []),
        ([(119, 140), (160, 181)], 20, [(140, 160)]),
    ],
)
def test_gaps(busy, shortest, gaps):
    assert free_slots(busy, 100, 200, shortest) == gaps


def test_the_diary_is_left_alone():
    busy = [(7, 9), (1, 3)]
    free_slots(busy, 0, 10, 1)
    assert busy == [(7, 9), (1, 3)]


def test_an_empty_day_has_no_gap():
    assert free_slots([], 5, 5, 0) == []


@pytest.mark.parametrize(("busy", "start", "end"), [([(40, 30)], 0, 10), ([], 10, 9)])
def test_time_does_not_run_backwards(busy, start, end):
    with pytest.raises(ValueError):  # noqa: PT011
        free_slots(busy, start, end, 1)
