"""Every setting of the configuration changes what happens."""

from dataclasses import replace

import pytest

from testgen.generation.authors import calling
from testgen.generation.authors.calling import open_models
from testgen.support.config import Settings
from testgen.support.config.generator import CATEGORIES, GeneratorConfig
from tests.support.generation import BATCHES, code, example_solution, job_of, plan, prompts
from tests.support.scripted_model import ScriptedModel

FORBIDDING = plan("batches", last_shorter="correctness", no_cheating="anti_cheat")
# One cell is never covered, and each round covers another.
ENDLESS = replace(
    BATCHES,
    describe=[plan("batches", **{f"rule_{n}": "correctness" for n in range(6)})],
    drafts={
        "correctness": [
            code(f'def test_batches_rule_{n}():\n    "Rule {n}."\n    assert batches([{n}], 2) == [[{n}]]')
            for n in range(5)
        ]
    },
)


def test_the_words_and_numbers_of_the_configuration_reach_the_requests(generate):
    model = replace(BATCHES, describe=[FORBIDDING]).model()

    generate(
        model,
        temperature=0.05,
        max_tokens=3000,
        min_tests_per_category=3,
        max_tests_per_category=8,
        anti_cheat_weight=0.5,
        category_prompts={category: f"Do {category} well." for category in CATEGORIES},
        anti_cheat_prompt="Trust nobody.",
        reflection_prompt="Think again.",
    )

    first = {p.partition("## Category: ")[2].split()[0]: p for p in reversed(prompts(model, "draft"))}
    assert {r.temperature for r in model.requests if job_of(r.prompt) != "witness"} == {0.05}
    assert {request.max_tokens for request in model.requests} == {3000}
    assert "Do boundary well." in first["boundary"]
    assert "3 to 8 test functions" in first["boundary"]
    assert "Trust nobody." in first["anti_cheat"]
    assert "3 to 4 test functions" in first["anti_cheat"]
    assert "Think again." in prompts(model, "reflect")[0]


def test_order_cap_and_weights_shape_the_suite(generate):
    usual, model = generate(BATCHES.model()), BATCHES.model()

    made = generate(
        model,
        category_order=CATEGORIES[::-1],
        min_tests_per_category=1,
        max_tests_per_category=1,
        anti_cheat_weight=0,
        environment_weight=0,
    )

    assert usual.vetting.suite.index("last_shorter") < usual.vetting.suite.index("batches_empty")
    assert made.vetting.suite.index("last_shorter") > made.vetting.suite.index("batches_empty")
    assert "are_padded" in usual.inputs.draft
    assert "are_padded" not in made.inputs.draft
    assert (usual.metrics.anti_cheat_coverage, made.metrics.anti_cheat_coverage) == (1, 0)
    assert not any("# Workspace" in request.prompt for request in model.requests)


def test_precision_sets_the_agreement_and_changes_no_first_request(generate):
    script = replace(BATCHES, witness=[*BATCHES.witness, code(example_solution("batches", "buggy"))])
    lenient, strict = script.model(), script.model()

    made = [generate(m, witnesses=3, precision_weight=w) for m, w in ((lenient, 0.2), (strict, 1.0))]

    covered = [not any(cell.constraint == "last_shorter" for cell in run.uncovered) for run in made]
    assert covered == [True, False]
    assert len(prompts(lenient, "witness")) == 3
    assert set(lenient.requests[1:6]) == set(strict.requests[1:6])


@pytest.mark.parametrize(
    ("most", "least", "target", "rounds", "warned"),
    [(3, 1, 10, 3, False), (3, 1, 1, 1, False), (1, 1, 10, 1, False), (1, 10, 10, 2, True)],
)
def test_rounds_end_at_the_target_or_the_cap_and_the_minimum_buys_one_more(
    generate, most, least, target, rounds, warned
):
    made = generate(
        ENDLESS.model(),
        max_rounds_per_category=most,
        min_comprehensiveness_score=least,
        target_comprehensiveness_score=target,
    )

    assert made.rounds["correctness"] == rounds
    assert [reflection.productive for reflection in made.reflections] == [True] * (rounds - 1)
    assert any("under the minimum" in warning for warning in made.warnings) == warned


def test_the_reflection_model_reflects_and_reviews_and_does_nothing_else(generate):
    primary, critic = ENDLESS.model(), replace(ENDLESS, reflect=["- try a huge size"]).model()

    generate(primary, critic, max_rounds_per_category=2, min_comprehensiveness_score=1)

    assert {job_of(request.prompt) for request in critic.requests} == {"reflect", "review"}
    assert {job_of(request.prompt) for request in primary.requests} == {"describe", "witness", "draft"}
    assert "- try a huge size" in prompts(primary, "draft")[-1]


def test_the_configuration_names_the_models_unless_the_user_does(monkeypatch):
    monkeypatch.setattr(calling, "open_model", lambda name, **_: ScriptedModel("", name=name))
    config = GeneratorConfig(primary_model="ollama:a", reflection_model="ollama:b")
    for chosen, names in ((None, ["ollama:a", "ollama:b"]), ("ollama:c", ["ollama:c", "ollama:c"])):
        with open_models(config, Settings(model=chosen)) as models:
            assert [models.primary.profile.name, models.reflection.profile.name] == names
