"""Replies are found by their prompt, so a recording replays only while the prompts stay as they were."""

import platform
from pathlib import Path

import pytest

from testgen.models import open_model

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "v1" / "recordings"


@pytest.mark.parametrize(
    ("name", "drafted"),
    [
        ("capable", "batches([1, 2, 3], 2) == [[1, 2], [3]]"),
        ("small", "batches([5, 6, 7], 2) == [[5, 6], [7]]"),
    ],
    ids=["capable", "small"],
)
def test_a_recording_of_the_first_release_replays(generate, tmp_path, name, drafted):
    recorded = (RECORDINGS / f"{name}.jsonl").read_text()
    path = tmp_path / "calls.jsonl"
    path.write_text(recorded.replace("Python 3.11.7", f"Python {platform.python_version()}"))

    made = generate(open_model(f"replay:{path}"), witnesses=4)

    assert drafted in made.vetting.suite
    assert not [warning for warning in made.warnings if "call failed" in warning]
