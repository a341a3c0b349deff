import json
from pathlib import Path

import pytest

from testgen.experiments.trials.result import TrialResult
from tests.support import write_files
from tests.support.dashboard import save_trial, words

OUTPUT = "logs/verifier/test-stdout.txt"
JUNIT = '<testsuite><testcase name="fine"/><testcase name="odd"><failure message="3 is not 4"/></testcase></testsuite>'
CTRF = {
    "results": {"tests": [{"name": "odd", "status": "failed", "message": "3 is not 4"}, {"name": "fine"}]}
}
CRASH = {
    "source": "agent",
    "observation": {"results": [{"content": "Segfault", "extra": {"is_error": True}}]},
}


@pytest.fixture
def page_of(client, store, tmp_path):
    def page_of(files, **fields):
        folder = write_files(tmp_path / "trial", files)
        return words(client.get(f"/trials/{save_trial(store, 'csv', folder=str(folder), **fields).id}"))

    return page_of


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"logs/verifier/junit.xml": JUNIT}, "odd 3 is not 4"),
        ({"logs/verifier/junit.xml": "<cut", "logs/verifier/ctrf.json": json.dumps(CTRF)}, "odd 3 is not 4"),
        (
            {OUTPUT: "PASSED t.py::fine\n\x1b[31mFAILED\x1b[0m t.py::odd - 3 is not 4\n"},
            "t.py::odd 3 is not 4",
        ),
        ({OUTPUT: "FAIL: odd (t.T)\nFAILED (failures=1)\n"}, "odd (t.T)"),
        ({OUTPUT: "--- PASS: TestFine\n--- FAIL: TestOdd (0.00s)\nFAIL\n"}, "TestOdd"),
        ({OUTPUT: "test fine ... ok\ntest odd ... FAILED\n"}, "odd"),
        ({OUTPUT: "ok 1 - fine\nnot ok 2 - odd one\n"}, "odd one"),
    ],
)
def test_the_hidden_tests_that_failed_are_named(page_of, files, named):
    assert f"1 hidden test failed {named}" in page_of(files, reward=0.0)


@pytest.mark.parametrize(
    ("files", "fields", "on_its_page", "in_the_list"),
    [
        (
            {"result.json": '{"timed_out": true}'},
            {"seconds": 60},
            "ran out of time , after 60 s",
            "ran out of time",
        ),
        (
            {"logs/agent/trajectory.json": json.dumps({"steps": [CRASH]})},
            {"agent": "command"},
            "ended with an error. Segfault",
            "the agent crashed",
        ),
        (
            {},
            {"error": "codex failed (no login).", "reward": None},
            "codex failed (no login).",
            "codex failed",
        ),
        ({}, {"reward": None}, "hidden ones were not run", "its own tests did not pass"),
    ],
)
def test_a_timeout_or_a_crash_is_given_as_the_cause(page_of, client, files, fields, on_its_page, in_the_list):
    assert on_its_page in page_of(files, **{"reward": 0.0} | fields)
    assert in_the_list in words(client.get("/trials"))


def test_a_log_is_cut_to_its_end_and_a_link_out_of_the_folder_is_not_followed(page_of, tmp_path):
    (tmp_path / "private").write_text("not the trial's")
    (tmp_path / "trial/logs/verifier").mkdir(parents=True)
    (tmp_path / "trial" / OUTPUT).symlink_to(tmp_path / "private")
    page = page_of({"logs/agent/codex.txt": f"the beginning{'.' * 100_000}the end"})
    assert [part in page for part in ("the end", "the beginning", "not the trial's")] == [True, False, False]


def test_a_trial_of_the_first_release_opens_and_keeps_its_address_when_saved_again(client, store):
    folder = Path(__file__).parents[1] / "fixtures/v1/trial/trials/double__command"
    row = TrialResult.read(folder).row(folder)
    address = f"/trials/{store.trials.save(row).id}"
    save_trial(store, "another")
    store.trials.save(row)
    assert "The agent's output, logs/agent/command.txt" in words(client.get(address))
