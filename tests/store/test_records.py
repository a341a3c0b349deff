import csv
import io
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from testgen.store import RunFilter, Store, StoredRun, Trajectory, Trial, events, export, store_path
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError
from testgen.support.events import Event, Progress, Stage
from tests.support.cli import cli

CONFIG = GeneratorConfig()


@pytest.fixture
def store():
    with Store("write") as opened:
        yield opened


def save(store, task_id="t", config=CONFIG, **fields):
    return store.runs.save(StoredRun(task_id=task_id, **fields), Trajectory(), config)


def test_a_run_comes_back_as_it_was_saved(store):
    trajectory = Trajectory(
        task_description="'); DROP TABLE x; -- 日本", report={"ok": True}, matrix=[{"a": 1}]
    )
    run = StoredRun(
        task_id="t", score=700, fitness=0.5, accepts_reference=False, proposed_change={"type": "keep"}
    )
    saved = store.runs.save(run, trajectory, CONFIG)
    assert re.fullmatch(r"tg-\d{8}-\d{6}-\w+", saved.run_id)
    assert store.runs.get(saved.run_id) == saved
    assert store.runs.trajectory(saved) == trajectory
    store.runs.revise(saved, replace(trajectory, report={"ok": False}, suite_text="half a pair: \ud800"))
    assert store.runs.trajectory(saved).report == {"ok": False}


def test_configurations_are_told_apart_by_their_prompts_and_only_the_best_is_in_force(store):
    other = GeneratorConfig(reflection_prompt="Think again.")
    runs = [save(store, score=300), save(store, config=other, score=900), save(store, score=400)]
    assert [(run.config_id, run.is_best) for run in runs] == [(1, True), (2, True), (1, False)]
    best = store.configs.best("local")
    assert (best.config_id, best.total_runs, best.score, best.run_id) == (1, 2, 400, runs[2].run_id)


def test_runs_are_filtered_sorted_and_paged(store):
    for day in range(1, 10):
        save(store, f"Task_{day % 3}", score=day * 7 % 10, created_at=f"2030-01-0{day}T00:00:00Z")
    page = store.runs.page(sort="score", descending=False, limit=3, offset=2)
    assert ([run.score for run in page.items], page.total) == ([3, 4, 5], 9)
    assert store.runs.page(RunFilter(search="task_1", since=datetime(2030, 1, 4, tzinfo=UTC))).total == 2
    assert store.runs.page(RunFilter(search="%")).total == 0
    with pytest.raises(InputError, match="cannot be sorted"):
        store.runs.page(sort="id; DROP TABLE testgen_runs")


def test_the_trend_follows_what_is_in_force_and_ignores_noise(store):
    for index in range(12):
        save(store, score=500 + 50 * (index % 2) + index, fitness=index // 6 / 2)
        save(store, role="challenger", score=0, fitness=0.0)
    stats = store.stats()
    assert stats.total_runs == 24
    assert {name: trend.direction for name, trend in stats.trend.items()} == {
        "score": "flat",
        "fitness": "rising",
    }
    assert [(point.runs, point.fitness) for point in store.series(points=2)] == [(6, 0), (6, 0.5)]


def test_events_are_throttled_bounded_and_seen_by_another_connection(store, monkeypatch):
    monkeypatch.setattr(events, "KEPT_EVENTS", 5)
    monkeypatch.setattr(events.time, "monotonic", lambda: 1.0)
    listen = store.events.listener("t")
    for event in (Event(), Stage("x" * 9000), *(Progress("tests", done, 99) for done in range(100))):
        listen(event)
    with Store() as reader:
        first, *counts = reader.events.after(0)
        assert len(first.payload["title"]) == 2000
        assert [event.payload["done"] for event in counts] == [0, 99]
        for _ in range(9):
            listen(Stage("more"))
        assert [event.id for event in reader.events.after(0)] == [8, 9, 10, 11, 12]


def test_a_trial_that_is_run_again_replaces_its_row(store):
    trial = Trial(task_id="t", agent="nop", protocol=False, error="no reward", folder="/a")
    store.trials.save(trial)
    again = store.trials.save(replace(trial, error=None, reward=0.0, findings=[{"kind": "no_tests"}]))
    store.trials.save(replace(trial, folder="/b", agent="oracle"))
    assert store.trials.page(agent="nop").items == [again]
    assert len(store.trials.all()) == 2


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1"])
def test_no_csv_cell_is_a_formula(store, text):
    save(store, text, workspace='a,"b"\nc')
    (row,) = csv.DictReader(io.StringIO("".join(export.as_csv(store, RunFilter())), newline=""))
    assert (row["task_id"], row["workspace"]) == (f"'{text}", 'a,"b"\nc')


def test_the_commands_read_an_empty_store_without_creating_it(workspace, testgen_home):
    assert cli("stats", "--json").json["total_runs"] == 0
    assert cli("export").json["runs"] == []
    assert not list(testgen_home.iterdir())


def test_stats_filters_by_task_and_time(store, workspace):
    save(store, "a", created_at="2001-01-01T00:00:00Z")
    save(store, "a", score=640)
    save(store, "b")
    assert cli("stats", "--task", "a", "--since", "2d", "--json").json["averages"]["score"] == 640
    assert cli("stats", "--since", "2000-12-31").out.startswith("3 runs")
    assert cli("stats", "--since", "lately").code == 2


def test_export_replaces_its_own_file_and_no_other(store, workspace):
    save(store)
    for _ in range(2):
        assert cli("export", "--output", "out.json").code == 0
    document = json.loads((workspace / "out.json").read_text())
    assert document["runs"][0]["config_id"] == document["configs"][0]["id"]
    (workspace / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        export.check_replaceable(workspace / "notes.csv", force=False)
    with pytest.raises(InputError, match="database itself"):
        export.check_replaceable(store_path(), force=True)
