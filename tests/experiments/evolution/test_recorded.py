"""Tuning `vet` on recordings. These are made up, so they prove the wiring and nothing about a setting."""

from dataclasses import replace

import pytest

import testgen
from testgen.experiments.bench.recorded.data import read_recordings
from testgen.experiments.evolution.configs import override
from testgen.experiments.evolution.measuring.fitness import Rejections
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.replaying import functions, recordings
from testgen.experiments.evolution.replaying.records import Replay
from testgen.experiments.evolution.search import evolve
from testgen.store import VETTING, RunFilter, Store, store_path
from testgen.support.errors import InputError
from testgen.vetting.vet import vet_draft
from tests.support import write_files
from tests.support.cli import cli
from tests.support.recordings import ALSO_RIGHT, DESCRIPTION, MEDIAN, RIGHT, UPPER, write_recordings


@pytest.fixture
def search(tmp_path, monkeypatch):
    """`search(is_sound, ...)` on 40 tasks, whose suites accept the reference if `is_sound(precision)`."""
    tasks = [MEDIAN | {"number": number, "bare": f"# {number}\n{MEDIAN['bare']}"} for number in range(40)]
    plan = SearchPlan(recorded=str(write_recordings(tmp_path / "data", tasks)), sleep_ms=0, max_runs=1000)
    monkeypatch.setattr("testgen.experiments.evolution.measuring.measure.open_model", None)

    def search(is_sound, **options):
        def replay(recording, precision, draw, sandbox):
            return [Replay(2, 1, Rejections(not is_sound(precision)))]

        monkeypatch.setattr(recordings, "replay_function", replay)
        return evolve(replace(plan, **options))

    return search


@pytest.fixture
def vet(workspace):
    """Vets a wrong test that four of five witnesses pass."""
    bodies = [UPPER + f"# {number}\n" for number in range(4)] + [RIGHT]
    files = {f"witnesses/{number}.py": f"def median(values):\n{body}" for number, body in enumerate(bodies)}
    draft = "from solution import median\n\ndef test_even():\n    assert median([1, 3]) == 3\n"
    write_files(workspace, files | {"task.md": DESCRIPTION, "draft.py": draft})

    def vet():
        report = testgen.vet("task.md", "draft.py", witnesses="witnesses")
        return next(test.blocking for test in report.tests if "test_even" in test.id), report.warnings

    return vet


def test_an_adopted_precision_is_checked_on_unseen_tasks_and_reaches_the_users_vet(search, vet):
    assert vet() == (True, ())
    outcome = search(lambda precision: precision > 0.6)
    assert [contest.status == "adopted" for contest in outcome.decided] == [True, False, False, False, False]
    assert (outcome.spent_tokens, outcome.held_out[1].mean) == (0, 1)
    with Store() as store:
        played = {task for contest in outcome.decided for task in contest.tasks}
        assert not played & store.runs.task_ids(RunFilter(role="holdout")).keys()
        in_force = [store.configs.in_force(*whose) for whose in ((VETTING, "debugging"), ("local",))]
        assert [config.precision_weight for config in in_force] == [0.6, 0.6]
        assert store.stats().averages["score"] is None
    blocks, warnings = vet()
    assert (blocks, "precision_weight 0.8, not the default 0.6" in warnings[0]) == (False, True)
    assert not search(lambda precision: precision > 0.6).runs


def test_changes_that_do_nothing_are_not_adopted_and_the_search_ends(search):
    outcome = search(lambda _: True)
    assert (len(outcome.decided), outcome.stopped_because) == (5, "No other precision_weight has beaten 0.6.")
    assert "adopted" not in {contest.status for contest in outcome.decided}


def test_a_search_that_is_cut_short_after_an_adoption_checks_it_at_the_next_start(search):
    assert not search(lambda precision: precision > 0.6, max_runs=10).held_out
    assert search(lambda precision: precision > 0.6, max_contests=1).held_out[1].low > 0


def test_one_task_shows_its_fitness_at_each_value(search):
    outcome = search(lambda precision: precision > 0.6, task="3")
    assert (outcome.decided, "0.6: 0.00, 0.8: 1.00" in outcome.stopped_because) == ([], True)


def test_vet_says_so_when_it_cannot_read_what_was_tuned(vet):
    store_path().write_bytes(b"not a database" * 100)
    blocks, warnings = vet()
    assert (blocks, "a tuned one cannot be read" in warnings[0]) == (True, True)


def test_a_setting_that_would_reach_nothing_is_refused(search):
    with pytest.raises(InputError, match="only precision_weight"):
        search(None, tune=("prompts",))
    with Store("write") as store, pytest.raises(InputError, match="only precision_weight"):
        override(store, VETTING, {"witnesses": 9})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--recorded", "absent"], "no such folder"),
        (["--recorded", ".", "--model", "local"], "needs no model"),
        (["--model", "vet"], "--recorded DIR"),
    ],
)
def test_bad_usage_is_refused_before_the_store_exists(words, cause, workspace):
    result = cli("evolve", *words)
    assert (result.code, cause in " ".join(result.err.split()), store_path().exists()) == (2, True, False)


@pytest.mark.slow
def test_a_replay_vets_without_the_key_and_another_value_reuses_its_executions(tmp_path, monkeypatch):
    task = MEDIAN | {"solutions": [UPPER, UPPER, UPPER, ALSO_RIGHT, ALSO_RIGHT, *MEDIAN["solutions"][5:]]}
    (recording,) = read_recordings(write_recordings(tmp_path, [task]))
    seen = []

    def watched(materials, executions, policy):
        vetting = vet_draft(materials, executions, policy)
        seen.append((repr(materials), executions.fresh))
        return vetting

    monkeypatch.setattr(functions, "vet_draft", watched)
    lenient, strict = (functions.replay_function(recording, value, 0, "auto") for value in (0.0, 0.8))
    assert [replay.rejected.reference for replay in (*lenient, *strict)] == [True] * 5 + [False] * 5
    assert {len(replay.rejected.wrong) for replay in strict} == {4}
    assert not [materials for materials, _ in seen if "(n - 1) // 2]) / 2" in materials]
    functions.replay_function(recording, 1.0, 0, "auto")
    assert [fresh for _, fresh in seen[-6:]] == [0] * 6
