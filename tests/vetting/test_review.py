import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.assumptions import Cell
from testgen.vetting.review.reply import Gap, Review, parse_review
from testgen.vetting.review.rounds import UnderReview, uncovered_cells, weigh_review
from tests.support.cli import cli
from tests.support.median import GOOD, TASK, UNSORTED, UPPER, vet

CELL = Cell(entity="values", constraint="non-empty", test_name="test_values_non_empty")
QUOTE = "the mean of the two middle values"


def weigh(*gaps, earlier=(), suite=""):
    return weigh_review(
        Review(False, gaps), earlier, UnderReview(TASK, suite, [CELL], lambda source: source == "sly")
    )


@pytest.mark.parametrize(
    ("gap", "counts"),
    [
        (Gap("more edge cases"), False),
        (Gap("ties", quote="ties go to the larger value"), False),
        (Gap("covered", cell="test_values_sorted"), False),
        (Gap("caught", wrong_solution="plain"), False),
        (Gap("even", quote=QUOTE.upper()), True),
        (Gap(f'nothing checks "{QUOTE}"'), True),
        (Gap("", cell="values x non-empty"), True),
        (Gap("missed", wrong_solution="sly"), True),
    ],
)
def test_a_gap_counts_only_on_grounds_that_hold(gap, counts):
    assert weigh(gap).thorough_enough is not counts


def test_a_quote_does_not_count_again_once_a_test_cites_it():
    first = weigh(Gap("even", quote=QUOTE))
    assert not weigh(Gap("even", quote=QUOTE), earlier=[first]).thorough_enough
    assert weigh(Gap("even", quote=QUOTE), earlier=[first], suite=f'"""Quote: {QUOTE}"""').thorough_enough


def test_a_cell_is_covered_by_a_test_whose_name_begins_with_its_own():
    assert uncovered_cells([CELL], ["d.py::test_values_non_empty_raises[1]"]) == []
    assert uncovered_cells([CELL], ["d.py::test_values_non_emptyish"]) == [CELL]


@pytest.mark.parametrize(
    "reply",
    [
        'Here you go:\n```json\n{"thorough_enough": false, "gaps": ["a"], "suggestions": []}\n```',
        '{"thoroughEnough": "no", "remaining_gaps": [{"gap": "a"}]}',
        '{"review": {"Thorough Enough": false, "gaps": "a"}}',
    ],
)
def test_replies_are_read_however_they_are_spelled(reply):
    assert parse_review(reply) == Review(False, (Gap("a"),))


@given(
    st.recursive(
        st.none() | st.booleans() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["thorough_enough", "gaps", "quote", "solution", "x"]), inner)
        ),
        max_leaves=8,
    )
)
def test_any_json_is_a_review_or_none(value):
    assert isinstance(parse_review(json.dumps(value)), Review | None)


@pytest.mark.slow
def test_the_command_runs_wrong_solutions_and_stops_at_five_rounds(workspace):
    vet(workspace, "", [GOOD])
    assert QUOTE in cli("review").out
    gaps = [
        {"description": "sly", "wrong_solution": UPPER},
        {"description": "plain", "wrong_solution": UNSORTED},
    ]
    reply = json.dumps({"thorough_enough": False, "gaps": gaps})
    results = [cli("review", "--verdict", "-", "--json", stdin=reply) for _ in range(6)]
    assert [(result.code, result.json["round"]) for result in results] == [(1, n) for n in (1, 2, 3, 4, 5, 5)]
    assert [gap["description"] for gap in results[0].json["gaps"]] == ["sly"]
    assert cli("review", "--verdict", "-", stdin="looks fine").code == 2
