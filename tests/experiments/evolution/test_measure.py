"""Whole runs, with the real generator and sandbox and a scripted model."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from testgen.experiments.evolution.measuring.fitness import Rejections, fitness
from testgen.experiments.evolution.measuring.measure import ModelPool, RunSpec, Unusable, measure
from testgen.experiments.evolution.measuring.mistakes import missed_by_examples
from testgen.experiments.evolution.measuring.runs import Harness
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.search import evolve
from testgen.models.cache import Cached
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BudgetError, ModelError
from testgen.tasks.sets.reader import read_task_set
from testgen.tasks.sets.records import AnswerKey, TaskEntry
from tests.support.evolving import SECRET, toy_reply, toy_set
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def suite(tmp_path):
    return toy_set(tmp_path / "toys.json")


@pytest.fixture
def use_model(monkeypatch):
    def use(step):
        model = ScriptedModel(step)
        monkeypatch.setattr(
            "testgen.experiments.evolution.measuring.measure.open_model", lambda name, **_: Cached(model, "")
        )
        return model

    return use


def measure_one(suite, **settings):
    with closing(ModelPool(Settings(**settings))) as models:
        return measure(
            RunSpec(read_task_set(suite)[0], GeneratorConfig(), 1, "study"), models, Settings(**settings)
        )


def test_fitness_rises_with_catches_and_falls_with_correct_solutions_rejected_and_cost():
    half = Rejections(False, (), (True, False), (True, True, False, False))
    assert fitness(half, 0) == 0.75
    assert fitness(replace(half, wrong=(False,), mutants=()), 0) == 0.5
    assert fitness(half, 10_000) == pytest.approx(0.75 * 0.95)
    assert fitness(replace(half, correct=(True, False)), 0) == pytest.approx(0.5)
    assert fitness(replace(half, reference=True), 0) == 0


def test_only_real_mistakes_that_the_examples_miss_are_counted_and_their_tasks_come_first():
    reference = "def size(x):\n    return x if x > 0 else -x\n"
    plain, subtle = "def size(x):\n    return 0\n", "def size(x):\n    return x\n"
    key = AnswerKey(
        reference, "assert [size(x) for x in (-2, -1, 0, 1, 2)] == [2, 1, 0, 1, 2]", (plain, subtle)
    )
    roomy = TaskEntry("roomy", "size", "Write `size(x)`.\n\nassert size(3) == 3\n", key=key)
    flat = replace(roomy, id="flat", key=AnswerKey(subtle, wrong_solutions=(plain,)))
    missed = missed_by_examples(roomy, key, Settings())
    assert missed.wrong == [subtle]
    assert missed.mutants
    assert not [source for source in missed.mutants if "x >= 0" in source], "that one changes nothing"
    harness = Harness(None, SearchPlan(), None, None, None)
    assert (harness.next_to_play([flat, roomy]), harness.next_to_play([flat])) == ([roomy], [flat])


@pytest.mark.slow
def test_a_suite_that_rejects_another_correct_solution_loses_for_it(suite, use_model):
    use_model(lambda request: toy_reply(request.prompt))
    row = json.loads(Path(suite).read_text())["tasks"][0]
    row["correct_solutions"] = [
        "def add_1(x):\n    return 1 + x\n",
        "def add_1(x):\n    return 1 + x * (x != 2)\n",
    ]
    Path(suite).write_text(json.dumps(row))
    made = measure_one(suite)
    assert (made.run.accepts_reference, made.trajectory.report["correct_rejected"]) == (True, 1)
    assert made.run.fitness == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.slow
def test_a_change_to_vetting_alone_costs_no_tokens(suite, use_model):
    model = use_model(lambda request: toy_reply(request.prompt))
    study, champion, challenger = evolve(SearchPlan(suite=suite, max_runs=3, sleep_ms=0)).runs
    assert (study.accepts_reference, study.wrong_rejected, study.wrong_total) == (True, 1, 1)
    assert study.mutants_total == 0, "the example kills them all"
    assert 0.5 < study.fitness < 1
    assert 0 < study.score <= 1000
    assert champion.spent_tokens == champion.total_tokens == challenger.total_tokens
    assert challenger.spent_tokens == 0
    assert not [request for request in model.requests if SECRET in request.system + request.prompt]


def test_the_meta_reasoner_learns_of_a_false_alarm_and_nothing_of_the_answer_key(suite, use_model):
    model = use_model(lambda request: toy_reply(request.prompt, slip=1))
    (run,) = evolve(SearchPlan(suite=suite, max_runs=1)).runs
    assert (run.fitness, run.accepts_reference) == (0, False)
    with Store() as store:
        alarm = store.runs.trajectory(run).false_alarms[0]
    prompt = model.requests[-1].prompt
    assert f"The wrong tests: {alarm}" in prompt
    assert SECRET not in prompt


def test_a_model_that_only_talks_nonsense_scores_nothing_and_is_an_error(suite, use_model):
    use_model("Lovely weather.")
    with pytest.raises(ModelError, match="no usable"):
        evolve(SearchPlan(suite=suite, max_runs=1))
    with Store() as store:
        assert [(run.fitness, run.total_tests) for run in store.runs.each()] == [(0, 0)]


def test_a_run_cut_short_by_the_budget_or_an_outage_is_no_measurement(suite, use_model):
    use_model(lambda request: toy_reply(request.prompt))
    with pytest.raises(BudgetError):
        measure_one(suite, token_budget=10)
    use_model(ModelError("down"))
    with pytest.raises(ModelError, match="down"):
        measure_one(suite)


def test_a_fault_on_one_task_is_told_from_an_outage(suite, use_model):
    use_model(lambda request: "yes" if request.prompt.startswith("Say") else ModelError("too long"))
    assert measure_one(suite) == Unusable("too long")
