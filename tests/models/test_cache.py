from dataclasses import replace

import pytest

from testgen.models import Request, Text, complete_all
from testgen.models.cache import Cached
from testgen.support.errors import ModelError
from tests.support.scripted_model import ScriptedModel

ASK = Request("ask")


def test_a_later_run_is_answered_from_disk():
    first = Cached(ScriptedModel(Text("é \ud800")), "here").complete(ASK)
    assert not first.cached
    assert Cached(ScriptedModel("other"), "here").complete(ASK) == replace(first, cached=True)


@pytest.mark.parametrize(
    ("field", "value"),
    {
        "prompt": "other",
        "system": "s",
        "temperature": 1,
        "max_tokens": 9,
        "n": 2,
        "seed": 1,
        "schema": {},
        "grammar": "g",
        "stop": ("x",),
    }.items(),
)
def test_every_field_tells_requests_apart(field, value):
    model = Cached(ScriptedModel("a"), "here")
    model.complete(ASK)
    assert not model.complete(replace(ASK, **{field: value})).cached


def test_models_and_endpoints_do_not_share_replies():
    Cached(ScriptedModel("a"), "here").complete(ASK)
    assert not Cached(ScriptedModel("a"), "there").complete(ASK).cached
    assert not Cached(ScriptedModel("a", name="other"), "here").complete(ASK).cached


def test_failures_and_blank_replies_are_not_kept():
    model = Cached(ScriptedModel(ModelError("down"), " ", "good"), "here")
    complete_all(model, [ASK])
    model.complete(ASK)
    assert model.complete(ASK).texts == (Text("good"),)


def test_a_half_written_reply_is_neither_kept_nor_served(testgen_home):
    model = Cached(ScriptedModel(Text("ha", truncated=True), "whole", "again"), "here")
    model.complete(ASK)
    assert model.complete(ASK).texts == (Text("whole"),)
    [entry] = testgen_home.rglob("*.json")
    entry.write_text(entry.read_text().replace("false", "true"))  # as the first release kept it
    assert model.complete(ASK).texts == (Text("again"),)


def test_a_reply_that_a_grammars_limit_ended_is_kept():
    model, request = Cached(ScriptedModel(Text("on and", truncated=True)), "here"), replace(ASK, grammar="g")
    model.complete(request)
    assert model.complete(request).cached


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b'{"texts": [{"content": 1}]}'])
def test_a_damaged_entry_is_a_miss(testgen_home, damage):
    model = Cached(ScriptedModel("old", "new"), "here")
    model.complete(ASK)
    [entry] = testgen_home.rglob("*.json")
    entry.write_bytes(damage)
    assert model.complete(ASK).texts == (Text("new"),)
    assert model.complete(ASK).cached


def test_a_cache_that_cannot_be_written_loses_no_reply(testgen_home):
    (testgen_home / "cache").write_text("a file in the way")
    assert Cached(ScriptedModel("a"), "here").complete(ASK).texts == (Text("a"),)


def test_writers_of_one_entry_leave_one_whole_file(testgen_home):
    replies = complete_all(Cached(ScriptedModel("a" * 500_000), "here"), [ASK] * 16)
    assert {reply.texts for reply in replies} == {(Text("a" * 500_000),)}
    assert len([path for path in testgen_home.rglob("*") if path.is_file()]) == 1
