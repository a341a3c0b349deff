import signal
import subprocess
import sys
import threading

import pytest

from testgen.models import Request, complete_all
from testgen.support.errors import ModelError
from tests.support.model_server import ModelServer, Response
from tests.support.scripted_model import ScriptedModel


def test_calls_overlap_and_keep_their_order():
    together = threading.Barrier(3, timeout=60)

    def answer(request):
        together.wait()
        return ModelError("no") if request.prompt == "b" else request.prompt

    a, b, c = complete_all(ScriptedModel(answer), map(Request, "abc"))
    assert (a.texts[0].content, str(b), c.texts[0].content) == ("a", "no", "c")


def test_no_requests_give_no_replies():
    assert complete_all(ScriptedModel("a"), []) == []


def test_a_bug_is_not_mistaken_for_a_failed_call():
    with pytest.raises(ZeroDivisionError):
        complete_all(ScriptedModel(ZeroDivisionError()), [Request("a")])


def test_ctrl_c_does_not_wait_for_replies():
    code = """
import signal, sys
from testgen.models import *
signal.signal(signal.SIGINT, signal.default_int_handler)
complete_all(Metered(open_model("ollama:m", base_url=sys.argv[1])), [Request("a", n=2)] * 20)
"""
    called, release = threading.Event(), threading.Event()
    with ModelServer(lambda _: (called.set(), release.wait()) and Response()) as server:
        process = subprocess.Popen([sys.executable, "-c", code, server.url], stderr=subprocess.DEVNULL)
        try:
            assert called.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == -signal.SIGINT
        finally:
            release.set()
            process.kill()
