from xml.etree import ElementTree

import pytest

from testgen.experiments.trials.curves.compute import compute_curves
from testgen.experiments.trials.curves.plots import plots_of, write_plots
from testgen.experiments.trials.curves.records import Overlap, mean, rate_difference, sign_test
from testgen.store import Trial
from testgen.support.errors import InputError


def trial(task, reward, passed=True, protocol=True, **fields):
    fields = {"agent": "builtin", "folder": "/nowhere"} | fields
    return Trial(task_id=str(task), reward=reward, tests_passed=passed, protocol=protocol, **fields)


def counts(share):
    return share.hits, share.total


def test_prediction_is_split_by_difficulty_in_its_natural_order():
    hard = [trial(1, 0, difficulty="Hard"), trial(2, 1, False, difficulty="hard")]
    easy = [
        trial(3, 1, difficulty="easy"),
        trial(4, 0.5, difficulty="easy"),
        trial(5, 0, False, difficulty="easy"),
    ]
    rows = compute_curves(hard + easy).prediction
    assert [
        (r.difficulty, counts(r.when_passed), counts(r.when_failed), counts(r.agreement)) for r in rows
    ] == [
        ("easy", (1, 2), (0, 1), (2, 3)),
        ("hard", (0, 1), (1, 1), (0, 2)),
        ("all", (1, 3), (1, 2), (2, 5)),
    ]


def test_errors_and_unverified_trials_are_counted_apart():
    curves = compute_curves([trial(1, 1), trial(2, None, error="no reward"), trial(3, None, False)])
    assert (curves.verified, curves.unverified, curves.errors) == (1, 1, {"no reward": 1})
    assert counts(curves.prediction[0].agreement) == counts(curves.iterations[0].solved) == (1, 1)


def test_long_runs_share_a_bin():
    curves = compute_curves([trial(n, n % 2, iterations=n) for n in (1, 4, 5, 40)])
    assert [(r.iterations, counts(r.solved)) for r in curves.iterations] == [
        ("1", (1, 1)),
        ("4-5", (1, 2)),
        ("11+", (0, 1)),
    ]


def test_repeats_of_a_task_do_not_pass_for_new_tasks():
    repeats, distinct = ([trial(n % tasks, n % 2) for n in range(40)] for tasks in (4, 40))
    wide, narrow = (compute_curves(trials).prediction[0].when_passed for trials in (repeats, distinct))
    assert wide.value == narrow.value
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low)


def test_two_tasks_do_not_give_a_narrow_interval():
    assert compute_curves([trial(1, 1), trial(1, 0), trial(2, 1)]).prediction[0].when_passed.low < 0.2


def test_overlap_weighs_suites_equally_and_says_what_is_missing():
    overlaps = [Overlap(20, 10, 10, 30), Overlap(2, 4, 2, 5), Overlap(unmeasured="no reference")]
    curves = compute_curves([trial(n, 1, overlap=overlap.to_json()) for n, overlap in enumerate(overlaps)])
    assert (curves.overlap[0].shared.value, curves.overlap[0].jaccard.value) == (0.75, 0.5)
    assert curves.overlap_unmeasured == {"no reference": 1}


def test_the_comparison_pairs_one_agents_trials_by_task():
    held = [
        trial(1, 1, tokens=500),
        trial(2, 1, tokens=700),
        trial(3, None, False),
        trial(4, None, error="x"),
    ]
    free = [trial(n, r, None, False, tokens=100) for n, r in ((1, 0), (2, 1), (3, 0), (4, 1))]
    both = compute_curves([*held, *free, trial(1, 1, None, False, agent="codex")]).comparison
    assert (counts(both.with_protocol.solved), both.with_protocol.errors) == ((2, 3), 1)
    assert (both.paired.tasks, both.paired.better, both.paired.worse) == (3, 1, 0)
    assert (both.paired.tokens.value, both.paired.tokens.total, both.paired.cost.value) == (500, 2, None)
    assert compute_curves(held).comparison is None


def test_intervals_match_the_textbook():
    assert mean(range(1, 11)).high == pytest.approx(7.666, abs=0.005)
    assert mean([3]).low is None
    assert sign_test(8, 1) == pytest.approx(20 / 512)
    assert rate_difference([0] * 18).high == pytest.approx(1.96 / 20, abs=0.001)


def test_a_label_stays_text_in_a_plot():
    plots = plots_of(compute_curves([trial(1, 1, difficulty="<b>&\x00")]))
    assert list(plots) == ["prediction.svg", "iterations.svg"]
    assert "<b>&" in [node.text for node in ElementTree.fromstring(plots["prediction.svg"])]


def test_only_its_own_plots_are_replaced(tmp_path):
    curves = compute_curves([trial(1, 1)])
    assert write_plots(curves, tmp_path, force=False) == write_plots(curves, tmp_path, force=False)
    (tmp_path / "iterations.svg").write_text("<svg>mine</svg>")
    with pytest.raises(InputError, match="--force"):
        write_plots(curves, tmp_path, force=False)


def test_the_oracle_and_nop_are_no_agent_without_the_protocol():
    checks = [trial(1, 1, protocol=False, agent="oracle"), trial(1, 0, protocol=False, agent="nop")]
    assert compute_curves([trial(1, 1), *checks]).comparison is None
    both = compute_curves([trial(1, 1), trial(1, 0, protocol=False), *checks]).comparison
    assert counts(both.without_protocol.solved) == (0, 1)
