from hypothesis import given
from hypothesis import strategies as st

from testgen.dashboard.pages.configs import word_diff
from testgen.dashboard.pages.evolution import timeline
from testgen.store import ConfigChange, Point


def point(day, fitness):
    return Point(day, f"2026-01-0{day}T00:00:00Z", 1, 500, fitness)


def test_an_adoption_follows_the_last_run_before_it_and_unmeasured_runs_are_left_out():
    adoption = ConfigChange(
        kind="adopted", model="local", from_config_id=1, to_config_id=2, created_at="2026-01-02T12:00:00Z"
    )
    chart = timeline("fitness", [point(1, 0.0), point(2, None), point(3, 1.0)], [adoption])
    assert [(m.x, m.y, m.trend_y, m.adopted) for m in chart.marks] == [
        (25, 100, 100, True),
        (75, 0, 50, False),
    ]


@given(st.text("ab .\n", max_size=30), st.text("ab .\n", max_size=30))
def test_a_word_diff_loses_no_text_and_leaves_only_shared_words_unmarked(old, new):
    sides = word_diff(old, new)
    assert ["".join(span.text for span in side) for side in sides] == [old, new]
    before, after = (["".join(span.text.split()) for span in side if not span.changed] for side in sides)
    assert before == after
