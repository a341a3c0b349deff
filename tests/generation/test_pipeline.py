import json
from dataclasses import replace

import pytest

from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import generate_suite
from testgen.models import Budget, Metered, Text
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import ModelError
from tests.support.generation import APPROVED, BATCHES, code, example_solution, job_of, prompts
from tests.support.scripted_model import ScriptedModel

WRONG = code("def batches(items, size):\n    return []")


def objection(**gap):
    return json.dumps({"thorough_enough": False, "gaps": [{"description": "More is needed.", **gap}]})


def blocking(made):
    return {test.case.name for test in made.vetting.blocking}


def test_a_wrong_test_is_thrown_out_and_tokens_are_counted(generate):
    model = BATCHES.model()

    made = generate(model, seed=2)

    assert "test_batches_last_shorter" in blocking(made)
    assert "are_padded" not in made.vetting.suite
    assert made.total_tokens == made.spent_tokens == 15 * len(model.requests)
    assert {request.seed // 1000 for request in model.requests} == {2}
    assert not any("def test_" in prompt or "def batches" in prompt for prompt in prompts(model, "witness"))
    assert not any(str(made.vetting.target.task.workspace) in request.prompt for request in model.requests)


def test_more_witnesses_are_written_only_while_too_few_qualify(generate):
    model = replace(BATCHES, witness=[WRONG, *BATCHES.witness]).model()

    made = generate(model)

    assert len(prompts(model, "witness")) == 4
    assert "test_batches_last_shorter" in blocking(made)


def test_without_qualified_witnesses_only_the_examples_block_and_no_round_is_wasted(generate):
    model = replace(BATCHES, witness=[WRONG]).model()

    made = generate(model)

    assert {test.evidence for test in made.vetting.blocking} == {"example"}
    assert len(prompts(model, "witness")) == 4
    assert not prompts(model, "reflect")


def test_a_piece_that_stops_the_file_from_loading_is_dropped(generate):
    fatal = code("SIZE = 1 / 0\n\ndef test_batches_empty():\n    assert batches([], SIZE) == []")

    made = generate(replace(BATCHES, drafts=BATCHES.drafts | {"boundary": [fatal]}).model())

    assert "test_batches_last_shorter" in blocking(made)
    assert any("stopped pytest" in warning for warning in made.warnings)


def test_a_cut_off_draft_keeps_its_whole_tests(generate):
    whole = BATCHES.drafts["boundary"][0].removesuffix("```")
    cut = Text(whole + "\ndef test_cut():\n    assert batches([1], 1)", truncated=True)

    made = generate(replace(BATCHES, drafts=BATCHES.drafts | {"boundary": [cut]}).model())

    assert "test_batches_empty" in blocking(made)
    assert "test_cut" not in made.inputs.draft
    assert any("max_tokens" in warning for warning in made.warnings)


def test_unreadable_assumptions_are_asked_for_again_with_the_reason(generate):
    model = replace(BATCHES, describe=['{"entities": 7}', *BATCHES.describe]).model()

    made = generate(model)

    assert "assumptions.schema.json" in prompts(model, "describe")[1]
    assert made.assumptions.interface == "batches(items, size)"


def test_an_objection_without_grounds_ends_the_review(generate):
    made = generate(replace(BATCHES, review=[objection()]).model())

    assert (len(made.reviews), made.open_gaps) == (1, ())


def test_a_wrong_solution_that_passes_drives_a_new_test(generate):
    wrong = example_solution("batches", "correct").replace(
        "    return", "    size = min(size, 40)\n    return"
    )
    test = code('def test_big():\n    "Any size."\n    assert len(batches(list(range(50)), 50)) == 1')
    drafts = BATCHES.drafts | {"correctness": [*BATCHES.drafts["correctness"], test]}
    model = replace(BATCHES, drafts=drafts, review=[objection(wrong_solution=wrong), APPROVED]).model()

    made = generate(model)

    assert any("min(size, 40)" in prompt for prompt in prompts(model, "draft"))
    assert "test_big" in blocking(made)
    assert (len(made.reviews), made.open_gaps) == (2, ())


def test_a_reviewer_who_is_never_content_stops_at_five_rounds_with_the_gap_open(generate):
    tests = [
        code(f'def test_{n}():\n    "Size {n}."\n    assert batches([1], {n}) == [[1]]') for n in range(2, 9)
    ]
    script = replace(BATCHES, drafts={"correctness": tests}, review=[objection(quote="splits a list into")])

    made = generate(script.model(), min_comprehensiveness_score=1, target_comprehensiveness_score=1)

    assert len(made.reviews) == 5
    assert [gap.description for gap in made.open_gaps] == ["More is needed."]


@pytest.mark.parametrize("nonsense", ["", "Colourless green ideas.", "{}", code("x = 1")])
def test_nonsense_is_an_error_even_where_the_examples_would_make_a_suite(generate, nonsense):
    with pytest.raises(ModelError, match="no usable test and no usable solution"):
        generate(ScriptedModel(nonsense))


def test_a_model_that_breaks_halfway_is_an_error(generate):
    reply = BATCHES.replier()
    model = ScriptedModel(lambda r: ModelError("gone") if job_of(r.prompt) == "draft" else reply(r))

    with pytest.raises(ModelError, match="gone"):
        generate(model)


def test_a_spent_budget_leaves_the_tests_that_the_witnesses_back(batches_job):
    scripted = BATCHES.model()
    model = Metered(scripted, Budget(tokens=45))

    made = generate_suite(batches_job, GeneratorConfig(), Models(model, model, one_at_a_time=True))

    assert [job_of(request.prompt) for request in scripted.requests] == ["describe", "witness", "witness"]
    assert {test.evidence for test in made.vetting.blocking} == {"example", "agreed"}
    assert "partial" in made.warnings[0]


def test_a_row_that_only_a_wrong_design_fails_is_kept(generate):
    table = code("""
        @pytest.mark.parametrize("size", [3, 4, 50])
        def test_one_full_batch(size):
            "Any size."
            assert len(batches(list(range(size)), size)) == 1
    """)

    made = generate(replace(BATCHES, drafts=BATCHES.drafts | {"boundary": [table]}).model())

    assert {f"test_one_full_batch[{size}]" for size in (3, 4, 50)} <= blocking(made)


def test_tests_are_read_from_every_block_of_a_reply(generate):
    helper = code("def one(item):\n    return [item]")
    second = code('def test_single():\n    "One item."\n    assert batches(one(7), 9) == [[7]]')
    usage = code("shown = batches(None, 0)")
    reply = f"A helper:\n{helper}\nFirst:\n{BATCHES.drafts['boundary'][0]}\nThen:\n{second}\nNot:\n{usage}"

    made = generate(replace(BATCHES, drafts=BATCHES.drafts | {"boundary": [reply]}).model())

    assert {"test_batches_empty", "test_single"} <= blocking(made)
    assert "shown" not in made.inputs.draft
