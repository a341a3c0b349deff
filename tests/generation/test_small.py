"""The way of prompting a small model."""

from contextlib import closing

import pytest

from testgen.generation.authors import grammars
from testgen.models import Request, open_model
from testgen.support.calls import parse_call
from testgen.tasks.records import Task
from tests.support.generation import BATCHES, code, example_solution, example_task, generate_with
from tests.support.model_server import ModelServer, chat_response
from tests.support.scripted_model import ScriptedModel

ONE_ROUND = {"min_comprehensiveness_score": 1, "target_comprehensiveness_score": 1}
HARD_CODED = code("""
    def batches(items, size):
        if size == 2:
            return [[1, 2], [3, 4]]
        return [[item] for item in items]
""")
ASSERTS = """\
assert batches([1, 2, 3, 4], 2) == [[1, 2], [3, 4]]
assert batches([5, 6, 7], 2) == [[5, 6], [7]]
assert batches([5, 6], 2) == [[6, 5]]
assert batches([5], -3) == []
"""


def small_model(*witnesses):
    def reply(request):
        if "asserts" in request.prompt:
            return ASSERTS
        return (
            witnesses[min(request.seed, len(witnesses) - 1)]
            if "def " in request.grammar
            else "A test is missing for size."
        )

    return ScriptedModel(reply, small=True)


def test_asserts_become_a_table_without_repeats_or_inputs_unlike_the_task(generate):
    model = small_model(*BATCHES.witness)

    made = generate(model)

    assert "batches([5, 6, 7], 2) == [[5, 6], [7]]" in made.vetting.suite
    assert "[[6, 5]]" in made.inputs.draft
    assert "[[6, 5]]" not in made.vetting.suite
    assert "-3" not in made.inputs.draft
    assert made.inputs.draft.count("[[5, 6], [7]]") == 1
    assert all(request.grammar and len(request.prompt) < 700 for request in model.requests)
    assert len({request.prompt[:150] for request in model.requests}) == 1


def test_nothing_is_drafted_again_once_no_mutant_survives(generate):
    made = generate(small_model(*BATCHES.witness))

    assert (made.vetting.kills.survivors, bool(made.uncovered)) == ((), True)
    assert (max(made.rounds.values()), made.reflections) == (1, ())


def test_every_other_witness_has_examples_held_back(generate):
    model = small_model(*BATCHES.witness)

    generate(model)

    shown = {r.seed: "[[7], [8], [9]]" in r.prompt for r in model.requests if "def " in r.grammar}
    assert shown == {0: False, 1: True}


def test_copies_and_hard_coded_witnesses_do_not_count(generate):
    original = BATCHES.witness[0]
    model = small_model(original, HARD_CODED, original.replace("):\n", "):  # again\n"))

    made = generate(model)

    assert [witness.name for witness in made.inputs.witnesses] == ["witness-1"]
    assert {test.evidence for test in made.vetting.blocking} == {"example"}
    assert not any("asserts" in request.prompt for request in model.requests)


def test_a_hosted_model_may_talk_before_and_after_its_code(generate):
    tried_out = BATCHES.witness[0].removesuffix("```") + "assert batches([1], 1) == 'wrong'\n```"
    replies = [
        chat_response(f"Here is the code:\n{tried_out}"),
        chat_response(f"Sure.\n\n{BATCHES.witness[1]}\n\n" + "It loops. " * 500, ending="length"),
    ]

    def reply(got):
        prompt = got.body["messages"][-1]["content"]
        return chat_response(ASSERTS) if "asserts" in prompt else replies["passes the test" in prompt]

    with ModelServer(reply) as server, closing(open_model("openai:m-3b", base_url=server.url)) as model:
        made = generate(model, **ONE_ROUND)

    assert [bool(witness.disqualified) for witness in made.vetting.witnesses] == [False, False]
    assert "batches([5, 6, 7], 2) == [[5, 6], [7]]" in made.vetting.suite


def test_the_user_hears_why_there_is_no_witness(generate):
    made = generate(small_model("Here is the code:"), **ONE_ROUND)

    assert "serve as a witness (the first begins 'Here is the code:')" in made.warnings[0]


def test_a_class_gets_short_test_functions(workspace):
    source = example_solution("rate_limiter", "correct")

    def reply(request):
        if "pytest test" in request.prompt:
            return code("def test_x():\n    limiter = RateLimiter(1, 5)\n    assert limiter.allow(3)")
        return code(source.replace("times", f"times{request.seed}"))

    task = example_task("rate_limiter", workspace)
    made = generate_with(ScriptedModel(reply, small=True), task, witnesses=2, **ONE_ROUND)

    assert made.uncovered == ()
    assert made.inputs.draft.count("limiter.allow(3)") == 2


def test_a_task_that_names_no_function_is_given_a_signature(workspace):
    def reply(request):
        if "first line" in request.prompt:
            return "def twice(n):"
        if "asserts" in request.prompt:
            return "assert twice(3) == 6\n"
        return code(f"def twice(n):\n    return {('n + n', '2 * n')[request.seed]}")

    task = Task("task", "Double a number.", workspace)
    made = generate_with(ScriptedModel(reply, small=True), task, witnesses=2, **ONE_ROUND)

    assert made.assumptions.interface == "twice(n)"
    assert "twice(3)" in {call for test in made.vetting.blocking for call in test.case.calls}


@pytest.mark.slow
def test_the_embedded_engine_accepts_each_grammar_and_keeps_to_the_types():
    call = parse_call('f([(1, "a"), (2, "b")], {"k": 1.5}, (1, 2), {1}, None)')
    with closing(open_model("local:HuggingFaceTB/SmolLM2-135M-Instruct", cache=False)) as model:

        def reply(grammar, tokens):
            return (
                model.complete(Request("Write Python.", grammar=grammar, max_tokens=tokens)).texts[0].content
            )

        assert reply(grammars.asserts("f", [call], [True], 1, tiny=False), 24).startswith("assert f([")
        assert reply(grammars.asserts("f", [], [], 1, tiny=True), 24).startswith("assert f(")
        assert reply(grammars.asserts("f", [parse_call("f()")], [1], 1, tiny=True), 24).startswith(
            "assert f() == "
        )
        assert reply(grammars.test_source("test_a", 2), 24).startswith("```python\ndef test_a():")
        assert reply(grammars.function_source("f", None, None, stepwise=True), 24).startswith("```python\n")
        assert reply(grammars.function_source("f", None, 0, stepwise=False), 24).startswith("```python\n")
        assert reply(grammars.SIGNATURE, 24).startswith("def ")
