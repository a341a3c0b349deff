from dataclasses import replace

import pytest

from testgen.experiments.bench.lab import open_lab
from testgen.experiments.bench.memory import Memory
from testgen.experiments.bench.recorded import task as recorded_task
from testgen.experiments.bench.recorded.checks import SuiteRunner
from testgen.experiments.bench.recorded.data import read_recordings
from testgen.experiments.bench.recorded.task import Oracle, RecordedJob, bench_task
from testgen.experiments.bench.recorded.variants import VARIANTS
from testgen.frameworks.python.runner import Runner
from testgen.tasks.sets.records import TaskEntry
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials, Policy
from testgen.vetting.questions.question import Question
from testgen.vetting.vet import vet_draft
from tests.support.cli import cli
from tests.support.recordings import write_recordings

DOUBLE = TaskEntry("double", "double", "Write `double(n)`.\n\n>>> double(2)\n4\n")


@pytest.fixture
def data(tmp_path):
    return write_recordings(tmp_path / "data")


@pytest.mark.slow
def test_the_command_scores_every_row_and_resumes(data, workspace):
    (table,) = cli("bench", data, "--json", "--jobs", 2).json["tables"]
    median, double = table["tasks"]
    suites = median["suites"]
    assert (median["drafted"], median["subtle"], median["correct"]) == (2, [5, 6], [7])
    # The majority shares a mistake with the draft, which fools CodeT's rule. Nothing then counts as caught.
    for name in ("as_written", "codet", "codet_examples"):
        assert not suites[name]["accepts_reference"]
        assert (suites[name]["catches_planted"], suites[name]["subtle_caught"]) == (False, [])
        assert suites[name]["correct_rejected"] == [7]
    assert (suites["examples_only"]["catches_planted"], suites["examples_only"]["subtle_caught"]) == (
        True,
        [],
    )
    assert (suites["vetted_3"]["accepts_reference"], suites["vetted_3"]["subtle_caught"]) == (True, [5, 6])
    assert 1 <= len(median["asked"]) <= 3
    assert [double["suites"][name]["catches_planted"] for name in ("examples_only", "codet")] == [False, True]
    # The second task has no example_test, so its wrong sample is not known to be subtle.
    assert [table["rows"][0][name]["total"] for name in ("subtle_caught", "subtle_caught_in_all_tasks")] == [
        2,
        3,
    ]
    assert table["rows"][0]["rejects_reference"]["value"] == 0.5

    again = cli("bench", data, "--task", "median")
    assert again.code == 0
    assert "Vetted, 3 questions" in again.out
    assert list(workspace.iterdir()) == []


def test_vetting_sees_no_answer_key_and_a_rerun_executes_nothing(data, monkeypatch):
    recording = read_recordings(data)[1]
    seen = []

    def watched(materials, *rest):
        seen.append(repr(materials))
        return vet_draft(materials, *rest)

    monkeypatch.setattr(recorded_task, "vet_draft", watched)
    job = RecordedJob(recording, VARIANTS["no-examples"], "auto")
    first = bench_task(job)
    assert "n + n" in "".join(seen)
    assert not [
        secret for secret in ("2 * n", "n + 2", "n * n", "n << 1", "check", ">>>") if secret in "".join(seen)
    ]

    ask, counts = Runner.ask, []
    monkeypatch.setattr(Runner, "ask", lambda *args: counts.append(args[3]) or ask(*args))
    assert bench_task(job) == first
    assert not any(counts)
    assert bench_task(replace(job, fresh=True)) == first
    assert any(counts)


def test_a_false_alarm_is_reported_with_its_evidence(data):
    recording = replace(read_recordings(data, gpt4=True)[1], gpt4_solutions=())
    suites = bench_task(RecordedJob(recording, VARIANTS["quoted-gpt4"], "auto")).suites
    assert suites["quotes_not_blocking"].accepts_reference
    (alarm,) = suites["vetted_0"].false_alarms
    assert (alarm.evidence, alarm.checks) == ("quoted", ("double(3) == 7",))


def test_the_reference_answers_as_a_person_would():
    draft = "from solution import double\n" + "".join(
        f"def test_{name}():\n    assert {check}\n"
        for name, check in {"yes": "double(3) > 5", "no": "double(3) > 9", "skip": "double(None) > 0"}.items()
    )
    with open_lab(DOUBLE, test_timeout=0.3) as lab:
        vetting = vet_draft(Materials(lab.task, lab.suite, draft), Executions(lab.framework), Policy())
        reference = lab.solution("def double(n):\n    while n < 0: pass\n    return 2 * n\n")
        oracle = Oracle(reference, draft, Executions(lab.framework))
        calls = [Question(f"double({n})", None, (), (), "") for n in (4, None, -1)]
        tests = [Question(None, f"draft.py::test_{name}", (), (), "") for name in ("yes", "no", "skip")]
        assert [oracle.answer(q, vetting) for q in calls + tests] == [
            "8",
            "skip",
            "skip",
            "yes",
            "no",
            "skip",
        ]


def test_remembered_outcomes_follow_a_test_and_not_its_name_or_place(tmp_path):
    template = (
        "import pytest\nfrom solution import double\n\n@pytest.mark.parametrize('n, twice', [{}])\n"
        "def test_table(n, twice):\n    assert double(n) == twice\n"
    )
    right, square, broken = (f"def double(n):\n    return {body}\n" for body in ("2 * n", "n * n", "("))
    with open_lab(DOUBLE) as lab:
        runner = SuiteRunner(lab, Memory(tmp_path / "memory.json"), right)
        for rows, rejected in {
            "(2, 4)": {broken},
            "(3, 6), (2, 4)": {square, broken},
            "(0, 0), (2, 4)": {broken},
            "pytest.param(3, 6, marks=pytest.mark.xfail(reason='doubt')), (2, 4)": {broken},
            "(3, 9)": {right, broken},
        }.items():
            assert runner.rejected(template.format(rows), [right, square, broken]) == rejected, rows


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Give one of"),
        (["missing"], "no such file or folder"),
        (["."], "no file under it is named humanevalpack"),
        ([".", "--variant", "tiny"], "no such variant"),
        ([".", "--record", "calls.jsonl"], "--record has no meaning with recordings"),
    ],
)
def test_bad_usage_is_explained(workspace, args, message):
    result = cli("bench", *args, "--json")
    assert result.code == 2
    assert message in result.json["error"]
