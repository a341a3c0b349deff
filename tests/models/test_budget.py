import threading

import pytest

from testgen.models import Budget, Metered, Request, complete_all
from testgen.models.cache import Cached
from testgen.models.concurrency import pause
from testgen.support.errors import BudgetError
from tests.support.scripted_model import ScriptedModel

ASK = Request("ask")


def test_cached_calls_are_counted_but_not_spent():
    model = Metered(Cached(ScriptedModel("a"), "here"), Budget(tokens=16))
    for _ in range(3):
        model.complete(ASK)
    assert (model.usage.total_tokens, model.usage.spent_tokens, model.usage.calls) == (45, 15, 3)


def test_the_reply_that_ends_a_shared_budget_is_kept_and_no_call_follows():
    budget, second = Budget(tokens=20), ScriptedModel("b")
    Metered(ScriptedModel("a"), budget).complete(ASK)
    assert Metered(second, budget).complete(ASK).texts
    with pytest.raises(BudgetError, match="20 tokens"):
        Metered(second, budget).complete(ASK)
    assert len(second.requests) == 1


def test_a_call_in_flight_is_dropped_when_time_runs_out():
    release = threading.Event()
    model = Metered(ScriptedModel(lambda _: release.wait() and "late"), Budget(seconds=0.05))
    with pytest.raises(BudgetError, match=r"0\.05 seconds"):
        model.complete(ASK)
    release.set()


def test_a_dropped_call_stops_waiting_to_retry():
    ended = threading.Event()

    def retrying(_):
        try:
            pause(3600)
        finally:
            ended.set()

    inner = ScriptedModel(retrying)
    [result] = complete_all(Metered(inner, Budget(seconds=0.3)), [ASK])
    assert isinstance(result, BudgetError)
    assert not inner.requests or ended.wait(60)


def test_concurrent_calls_are_all_counted():
    model = Metered(ScriptedModel("a"), Budget(seconds=1e300))
    complete_all(model, [ASK] * 100)
    assert (model.usage.calls, model.usage.total_tokens) == (100, 1500)
