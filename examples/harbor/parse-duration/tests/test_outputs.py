import runpy

import pytest


def parse_duration(*args):
    return runpy.run_path("solution.py")["parse_duration"](*args)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0s", 0), ("45s", 45), ("90m", 5400), ("3d", 259200), ("1d2h3m4s", 93784), ("  7h   08m ", 25680)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "  ", "12", "h", "5 m", "10m1h", "1h1h", "1.5h", "-3s", "2w", "4H", "1h!"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError):  # noqa: PT011
        parse_duration(text)
