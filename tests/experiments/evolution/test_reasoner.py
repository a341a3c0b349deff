import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.experiments.evolution.configs import STEPS, TUNABLE, diff, tunable, values_of
from testgen.experiments.evolution.measuring.tasks import builtin_tasks
from testgen.experiments.evolution.proposing.bounds import bounded, leak, neighbours
from testgen.experiments.evolution.proposing.briefing import Briefing, Failure
from testgen.experiments.evolution.proposing.reasoner import Consultation, propose
from testgen.store import StoredRun
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BudgetError, ModelError
from tests.support.evolving import proposal
from tests.support.scripted_model import ScriptedModel

DEFAULT = GeneratorConfig()
TASKS = builtin_tasks()
SHOWN = [task for task in TASKS if task.id in ("hour-to-twelve", "clock-to-seconds", "share-sweets")]
LEAK = partial(leak, shown=SHOWN, everything=TASKS)


def consult(*replies, small=False, allowed=TUNABLE, tried=(), may_keep=True):
    model = ScriptedModel(*replies, small=small)
    failure = Failure("the suite rejected a correct solution", "long " * 5000, ["test_noon"], "suite " * 5000)
    briefing = Briefing([StoredRun(task_id="t", fitness=0.25)], ["1 of 1 suites failed."], [failure] * 3, [])
    hashes = {config.config_hash for config in tried}
    return propose(model, Consultation(DEFAULT, briefing, allowed, hashes, LEAK, may_keep, 0)), model


def test_every_setting_but_the_models_can_be_tuned():
    assert set(values_of(DEFAULT)) - set(TUNABLE) == {"primary_model", "reflection_model"}
    assert {diff(DEFAULT, near)[0].setting for near in neighbours(DEFAULT, TUNABLE)} == set(TUNABLE)


def test_the_model_sees_the_configuration_the_runs_the_patterns_and_the_failures():
    made, model = consult("Here you are:\n```json\n" + proposal(maxRoundsPerCategory="2") + "\n```")
    assert made.challenger.max_rounds_per_category == 2
    assert (made.type, made.reasoning, made.expected_improvement) == ("update_params", "A hunch.", 0.2)
    for part in (
        "temperature = 0.3",
        DEFAULT.reflection_prompt,
        "fitness 0.25",
        "1 of 1 suites",
        "test_noon",
    ):
        assert part in model.requests[0].prompt


def test_a_step_that_is_too_large_is_clamped_and_explained():
    made, _ = consult(proposal(temperature=0.9, witnesses=1, anti_cheat_weight=0.85))
    assert {name: move["to"] for name, move in made.changes.items()} == {
        "temperature": 0.4,
        "witnesses": 3,
        "anti_cheat_weight": 0.85,
    }
    assert made.notes == (
        "Clamped temperature from 0.9 to 0.4: a step is at most 0.1.",
        "Clamped witnesses from 1 to 3: a step is at most 1.",
    )


def test_a_model_cannot_choose_a_provider_or_a_setting_that_is_not_tuned():
    made, _ = consult(
        proposal(primary_model="cli:claude", temperature=0.4, witnesses=5), allowed=tunable(["vetting"])
    )
    assert list(made.changes) == ["witnesses"]
    assert "Refused primary_model" in made.explanation


@pytest.mark.parametrize(
    "prompt",
    [
        "Remember that parking_fee is capped.",
        "Try inputs such as convert(12) as well.",
        "Note that `share` gives a list.",
        "An hour has 3600 of them.",
        "Check that what is left over goes one each.",
        "Check how sweets reach the children.",
    ],
)
def test_a_prompt_with_facts_about_tasks_is_refused(prompt):
    made, _ = consult(proposal("update_prompts", category_prompts={"boundary": prompt}))
    assert made.challenger.category_prompts == DEFAULT.category_prompts
    assert "a prompt must suit every task" in made.explanation


@pytest.mark.parametrize(
    "prompt",
    [
        "Check empty inputs, a single element, zero and negative numbers, and values on each side of a limit.",
        "Work out each expected result by hand, and share no input between tests. Use pytest.raises(ValueError).",
    ],
)
def test_general_advice_is_let_through(prompt):
    made, _ = consult(proposal("update_prompts", category_prompts={"boundary": prompt}))
    assert (made.type, made.challenger.category_prompts["boundary"]) == ("update_prompts", prompt)


@pytest.mark.parametrize(
    "reply",
    ["", "Sorry.", "[1]", proposal(), proposal(temperature="warm"), '{"changes": 3}', ModelError("down")],
)
def test_a_neighbour_is_tried_when_nothing_is_usable(reply):
    made, _ = consult(reply)
    assert made.changes == {"precision_weight": {"from": 0.6, "to": 0.5}}
    assert "neighbouring" in made.explanation


def test_a_spent_budget_is_not_mistaken_for_a_poor_reply():
    with pytest.raises(BudgetError):
        consult(BudgetError("spent"))


def test_a_loser_gets_no_second_chance():
    lower, higher = (GeneratorConfig(precision_weight=weight) for weight in (0.5, 0.7))
    ask = partial(consult, proposal(precision_weight=0.5), allowed=["precision_weight"])
    assert ask(tried=[lower])[0].challenger == higher
    assert ask(tried=[lower, higher])[0].type == "keep"


def test_keep_is_honoured_but_not_for_ever():
    assert consult(proposal("keep"))[0].type == "keep"
    assert consult(proposal("keep"), may_keep=False)[0].type == "update_weights"


def test_a_small_model_picks_from_a_short_menu():
    made, model = consult(json.dumps({"reasoning": "More.", "change": "raise witnesses"}), small=True)
    (request,) = model.requests
    assert made.challenger.witnesses == 5
    assert len(request.prompt) < 1800
    assert "raise witnesses" in request.schema["properties"]["change"]["enum"]


def test_a_small_model_rewords_a_prompt_in_a_call_of_its_own():
    choice = json.dumps({"reasoning": "Clearer.", "change": "reword reflection_prompt"})
    made, _ = consult(
        choice, '{"instruction": "Name one untested case."}', small=True, allowed=["reflection_prompt"]
    )
    assert made.challenger.reflection_prompt == "Name one untested case."


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["to", "boundary"]), inner),
    max_leaves=3,
)


@given(
    st.dictionaries(st.sampled_from([*TUNABLE, "category_prompts", "primary_model"]), ANYTHING, max_size=4)
)
def test_whatever_is_asked_the_step_is_bounded(wishes):
    config, _ = bounded(DEFAULT, wishes, TUNABLE, LEAK)
    assert config.primary_model == "local"
    for name, step in STEPS.items():
        assert abs(getattr(config, name) - getattr(DEFAULT, name)) <= step + 1e-9
