"""The loop's decisions, with whole runs replaced by a fitness function."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from testgen.experiments.evolution import search
from testgen.experiments.evolution.configs import override
from testgen.experiments.evolution.holdout import compare
from testgen.experiments.evolution.measuring.measure import Unusable
from testgen.experiments.evolution.measuring.mistakes import Mistakes
from testgen.experiments.evolution.measuring.tasks import TaskPool, side_of
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.plot import climb_svg
from testgen.experiments.evolution.search import evolve
from testgen.store import EVOLUTION_PROGRESS, Contest, RunFilter, Store, StoredRun, Trajectory, default_config
from testgen.support.config import Settings
from testgen.support.errors import BackendError, InputError, ModelError
from tests.support.evolving import proposal, stand_in, toy_set
from tests.support.scripted_model import ScriptedModel


def likes_witnesses(config, task):
    return 0.9 if config.witnesses > 4 else 0.2


@pytest.fixture
def world(tmp_path, monkeypatch):
    """`world.run(fitness, reply, ...)` starts a search. By default, a fifth witness wins and is proposed."""
    world = SimpleNamespace(
        plan=SearchPlan(suite=toy_set(tmp_path / "toys.json"), sleep_ms=0, max_contests=1)
    )
    monkeypatch.setattr(search, "open_sandbox", lambda name: None)
    monkeypatch.setattr(
        "testgen.experiments.evolution.measuring.runs.missed_by_examples",
        lambda *_: Mistakes(["a mistake"], []),
    )

    def run(fitness=likes_witnesses, reply=None, measure=None, **options):
        world.model = ScriptedModel(reply or proposal(witnesses=5))
        monkeypatch.setattr(
            "testgen.experiments.evolution.measuring.measure.open_model", lambda name, **_: world.model
        )
        monkeypatch.setattr(
            "testgen.experiments.evolution.measuring.runs.measure", measure or stand_in(fitness)
        )
        return evolve(replace(world.plan, **options))

    world.run = run
    with Store() as world.store:
        yield world


def in_force(world, task_type="_global_", model="local"):
    return world.store.configs.in_force(model, task_type)


def test_a_better_challenger_is_adopted_and_the_reasons_are_recorded(world):
    outcome = world.run()
    assert in_force(world).witnesses == 5
    assert in_force(world, model="ollama:other").witnesses == 4
    (change,) = world.store.configs.history()
    assert change.changes == {"witnesses": {"from": 4, "to": 5}}
    assert (change.kind, change.reasoning, change.expected_improvement) == ("adopted", "A hunch.", 0.2)
    assert (change.actual_improvement, change.quality_delta) == pytest.approx((0.7, 3.5))
    assert Counter(run.role for run in outcome.runs) == {"study": 5, "champion": 7, "challenger": 7}
    (proposer,) = [run for run in world.store.runs.each() if run.proposed_change]
    assert (proposer.meta_model, proposer.change_accepted) == ("local", True)
    assert proposer in outcome.runs
    assert not outcome.warnings, "the advice on a small set is given once, at the start"
    assert world.store.configs.best("local").pass_count == 7


def test_both_sides_play_the_same_unseen_tasks_with_the_same_seeds(world):
    runs = world.run().runs
    played = {
        role: [(r.task_id, r.seed) for r in runs if r.role == role] for role in ("champion", "challenger")
    }
    assert played["champion"] == played["challenger"]
    world.run(reply=proposal(witnesses=6))
    prompt = world.model.requests[0].prompt
    assert "adds" in prompt
    assert not [task for task, _ in played["champion"] if f"add_{task[4:]}(" in prompt]
    assert not {run.task_id for run in runs if run.role == "study"} & dict(played["champion"]).keys()


@pytest.mark.parametrize(
    ("fitness", "pairs"),
    [(lambda config, task: 1.1 - likes_witnesses(config, task), 4), (lambda *_: 0.5, 20)],
)
def test_a_worse_or_equal_challenger_is_not_adopted(world, tmp_path, fitness, pairs):
    (contest,) = world.run(fitness, suite=toy_set(tmp_path / "many.json", 100)).decided
    assert (contest.status, len(world.store.contests.pairs(contest))) == ("dropped", pairs)
    assert in_force(world).witnesses == 4


def test_a_budget_too_small_says_so_and_the_contest_goes_on_at_the_next_start(world):
    first = world.run(max_runs=4)  # ends between the two halves of a pair
    assert len(first.runs) == 4
    assert "too small to decide" in first.unfinished
    second = world.run()
    assert [contest.id for contest in second.decided] == [first.open_contest.id]
    assert len(second.runs) == 14 - 3
    assert not world.model.requests


def test_the_champions_runs_serve_the_next_contest(world):
    world.run(reply=proposal(witnesses=3), fitness=lambda config, task: 0.1 if config.witnesses == 3 else 0.9)
    again = world.run(reply=proposal(temperature=0.4), fitness=lambda *_: 0.1)
    assert Counter(run.role for run in again.runs) == {"study": 5, "challenger": 3}


def test_a_contest_is_cancelled_when_the_user_replaces_its_champion(world):
    world.run(max_runs=4)
    with Store("write") as store:
        override(store, "local", {"temperature": 1})
    assert [contest.status for contest in world.run().decided] == ["cancelled"]


def test_a_task_that_was_studied_later_leaves_an_open_contest(world):
    last = world.run(max_runs=1).open_contest.tasks[0]
    outcome = world.run(task=last, max_runs=2)
    assert [run.task_id for run in outcome.runs] == [last, last]
    assert "Nothing can be adopted" in outcome.warnings[0]
    assert last not in {run.task_id for run in world.run().runs}


def test_nothing_is_adopted_without_references(world, tmp_path):
    outcome = world.run(suite=toy_set(tmp_path / "bare.json", references=False), max_runs=3)
    assert [run.fitness for run in outcome.runs] == [None] * 3
    assert "nothing can be adopted" in outcome.warnings[0]
    assert not world.store.contests.find()


def test_an_override_must_beat_the_global_best_again_when_that_changes(world, tmp_path):
    suite = toy_set(tmp_path / "mixed.json", 80, ("conversion", "debugging"))
    world.run(suite=suite, task_type="Debugging")
    assert [in_force(world, kind).witnesses for kind in ("debugging", "conversion")] == [5, 4]

    def likes_heat(config, task):
        return 1.0 if config.temperature > 0.3 else likes_witnesses(config, task)

    outcome = world.run(likes_heat, proposal(temperature=0.4), suite=suite, max_contests=2, max_runs=200)
    assert [(c.task_type, c.status == "adopted") for c in outcome.decided] == [
        ("_global_", True),
        ("debugging", False),
    ]
    assert in_force(world, "debugging") == in_force(world)


def test_a_global_loser_that_wins_on_one_type_becomes_its_override_on_fresh_tasks(world, tmp_path):
    def split(config, task):
        return 0.5 if config.witnesses == 4 else 0.8 if task.category == "debugging" else 0.15

    suite = toy_set(tmp_path / "mixed.json", 150, ("debugging", "conversion"))
    lost, won = world.run(split, suite=suite, max_contests=2, max_runs=200).decided
    assert (lost.status, won.status, won.task_type) == ("dropped", "adopted", "debugging")
    assert not {pair.task_id for pair in world.store.contests.pairs(lost)} & set(won.tasks)
    assert [in_force(world, kind).witnesses for kind in ("debugging", "conversion")] == [5, 4]


def test_neighbours_keep_climbing_in_a_direction_that_wins(world):
    world.run(
        lambda config, task: {4: 0.0, 5: 0.5, 6: 1.0}.get(config.witnesses, 0),
        "?",
        tune=("witnesses",),
        max_contests=3,
        max_runs=200,
    )
    assert in_force(world).witnesses == 6
    assert [contest.id for contest in world.store.contests.find(limit=2)] == [2, 3]


def test_a_dry_run_decides_as_usual_and_writes_nothing(world, testgen_home):
    assert world.run(dry_run=True).decided[0].status == "adopted"
    assert not list(testgen_home.iterdir())
    world.run(max_runs=2)
    before = {path: path.read_bytes() for path in testgen_home.iterdir() if not path.name.endswith("-shm")}
    world.run(dry_run=True)
    assert before == {path: path.read_bytes() for path in before}


def test_progress_reaches_other_processes(world):
    world.run(max_runs=3)
    payload = world.store.events.latest(EVOLUTION_PROGRESS).payload
    expected = {
        "runNumber": 3,
        "totalRuns": 3,
        "currentScore": 500,
        "bestScore": 500,
        "lastChange": "witnesses 4 -> 5",
    }
    assert payload.items() >= expected.items()


def test_an_outage_stops_a_search_but_a_daemon_waits_longer_each_time(world, monkeypatch):
    waits, faults = [], [ModelError("down")] * 4

    def measure(*args):
        if faults:
            raise faults.pop()
        return stand_in(likes_witnesses)(*args)

    monkeypatch.setattr(search.time, "sleep", waits.append)
    with pytest.raises(ModelError):
        world.run(measure=measure)
    assert len(world.run(measure=measure, outlast_outages=True, max_runs=2, sleep_ms=1500).runs) == 2
    assert waits == [2, 4, 8, 1.5]


def test_a_task_that_cannot_run_is_passed_over_and_never_scored(world):
    bad = world.run(max_runs=1).open_contest.tasks[0]
    good = stand_in(likes_witnesses)
    (contest,) = world.run(
        measure=lambda job, *rest: Unusable("odd") if job.task.id == bad else good(job, *rest)
    ).decided
    assert contest.status == "adopted"
    assert not world.store.runs.count(RunFilter(task_id=bad))
    with pytest.raises(BackendError, match="in a row"):
        world.run(measure=lambda *_: Unusable("odd"))


def test_the_token_budget_counts_the_meta_reasoner(world):
    outcome = world.run(settings=Settings(token_budget=10))
    assert (len(outcome.runs), outcome.spent_tokens) == (5, 15)
    assert "10 tokens is spent" in outcome.stopped_because


@pytest.mark.parametrize(
    "options", [{"task": "nope"}, {"task_type": "debugging"}, {"tune": ("heat",)}, {"meta_model": "gpt"}]
)
def test_a_bad_plan_is_refused_before_the_store_exists(world, testgen_home, options):
    with pytest.raises(InputError):
        world.run(**options)
    assert not list(testgen_home.iterdir())


def test_the_result_is_scored_on_tasks_that_the_search_never_used(world):
    searched = {run.task_id for run in world.run().runs}
    names = ["best", "start", "default"]
    assert compare(replace(world.plan, max_runs=5), names).tasks == 2
    found = compare(world.plan, names)
    held_out = world.store.runs.task_ids(RunFilter(role="holdout"))
    assert found.tasks == found.held_out == len(held_out)
    assert set(held_out.values()) == {2}  # start and default are one configuration here
    assert not searched & held_out.keys()
    assert [entrant.fitness for entrant in found.entrants] == pytest.approx([0.9, 0.2, 0.2])
    assert found.entrants[1].gain.mean == pytest.approx(0.7)


def test_the_plot_has_a_dot_for_each_run_and_marks_the_adoption(world):
    runs = world.run().runs
    svg = ElementTree.fromstring(climb_svg(world.store, RunFilter()))
    assert len(svg.findall("{*}circle")) == len(runs)
    assert any("witnesses 4 -> 5: adopted" in text.text for text in svg.findall("{*}text"))
    assert "not checked yet" in climb_svg(world.store, RunFilter())
    compare(world.plan, ["best", "previous"])
    checked = climb_svg(world.store, RunFilter())
    assert ("+0.700 (+0.700 to +0.700) on" in checked, 'class="interval"' in checked) == (True, True)


def test_a_control_plays_a_second_draw_and_changes_nothing_even_if_chance_lets_it_win(world):
    def lucky(job, *rest):
        return stand_in(lambda *_: float(job.attempt))(job, *rest)

    (contest,) = world.run(measure=lucky, control=True, max_contests=None).decided
    assert (contest.status, world.store.configs.history()) == ("adopted", [])
    assert not world.model.requests


def test_figures_of_the_first_definition_of_fitness_are_never_pooled_with_new_ones(world):
    with Store("write") as store:
        for model in ("local", "ollama:other"):
            old = StoredRun(task_id="old", role="study", fitness=1.0, model=model)
            store.runs.save(old, Trajectory(), default_config(model))
        sides = {
            "champion_id": 1,
            "challenger_id": 2,
            "proposal_type": "keep",
            "changes": {},
            "reasoning": "",
        }
        store.contests.open(Contest(model="local", task_type="_global_", task_set="0a", tasks=[], **sides))
    assert world.store.stats().averages["fitness"] == 1
    world.run(lambda *_: 0.5, max_runs=12)
    stats = world.store.stats()
    assert (stats.total_runs, stats.averages["fitness"], stats.trend["fitness"].direction) == (
        14,
        0.5,
        "flat",
    )
    assert {point.fitness for point in world.store.series()} == {None, 0.5}
    assert [best.fitness for best in world.store.configs.bests()] == [0.5, None]
    assert climb_svg(world.store, RunFilter()).count("<circle") == 12
    assert world.store.contests.get(1).status == "cancelled"


def test_the_built_in_tasks_can_decide_a_contest():
    sides = Counter(map(side_of, TaskPool(SearchPlan()).everything))
    assert sides["contest"] >= 18
    assert min(sides["study"], sides["holdout"]) >= 4


def test_two_searches_on_one_store_share_a_contest_and_adopt_it_once(world):
    world.run(max_runs=1)
    with ThreadPoolExecutor() as threads:
        list(threads.map(evolve, [replace(world.plan, max_runs=14)] * 2))
    contest = world.store.contests.find()[0]
    assert (contest.status, len(world.store.contests.pairs(contest))) == ("adopted", 7)
    assert [change.contest_id for change in world.store.configs.history()] == [contest.id]
