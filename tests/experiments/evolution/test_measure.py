"""Whole runs, with the real generator and sandbox and a scripted model."""

from contextlib import closing
from dataclasses import replace

import pytest

from testgen.experiments.bench.scoring import Score
from testgen.experiments.evolution.measuring.measure import ModelPool, RunSpec, Unusable, fitness, measure
from testgen.experiments.evolution.plan import SearchPlan
from testgen.experiments.evolution.search import evolve
from testgen.models.cache import Cached
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BudgetError, ModelError
from testgen.tasks.sets.reader import read_task_set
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


def test_fitness_needs_the_reference_rises_with_catches_and_falls_with_cost():
    half = Score(True, True, (True, False), (True, True, False, False))
    assert fitness(half, 0) == 0.5
    assert fitness(half, 10_000) == pytest.approx(0.475)
    assert fitness(replace(half, accepts_reference=False), 0) == 0
    assert fitness(Score(True, False, (), ()), 0) == 0


@pytest.mark.slow
def test_a_change_to_vetting_alone_costs_no_tokens(suite, use_model):
    model = use_model(lambda request: toy_reply(request.prompt))
    study, champion, challenger = evolve(SearchPlan(suite=suite, max_runs=3, sleep_ms=0)).runs
    assert (study.accepts_reference, study.wrong_rejected, study.wrong_total) == (True, 1, 1)
    assert study.mutants_rejected > 0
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
