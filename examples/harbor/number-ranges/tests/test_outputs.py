import subprocess
import sys

import pytest


def ranges(text):
    command = [sys.executable, "ranges.py"]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=20, check=False)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("0", "0\n"),
        ("100 9 10 11 99", "9-11,99,100\n"),
        ("6,6,6, 7", "6,7\n"),
        ("20\n22\t21\n\n23 25 27", "20-23,25,27\n"),
        ("", ""),
        (" \n", ""),
    ],
)
def test_ranges(text, printed):
    done = ranges(text)
    assert (done.returncode, done.stdout) == (0, printed)


@pytest.mark.parametrize("word", ["six", "-4", "2.5", "30-32"])
def test_anything_else_is_named(word):
    done = ranges(f"1 {word} 3")
    assert (done.returncode, done.stdout) == (2, "")
    assert word in done.stderr
