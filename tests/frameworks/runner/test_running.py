import pytest

from testgen.support.errors import InputError
from testgen.workspace import Change
from tests.support.running import solution, source, statuses

THREE = """
    from solution import f
    def test_one(): assert f(1) == 1
    def test_two(): assert f(2) == 2
    def test_three(): assert f(3) == 3
"""
IDENTITY = "def f(x): return x"
both_paths = pytest.mark.parametrize("plain", [False, True], ids=["direct", "pytest"])


def run(runner, draft, *solutions, **options):
    solutions = [solution(s) if isinstance(s, str) else s for s in solutions]
    return runner.run_tests(["draft.py"], solutions, files={"draft.py": source(draft)}, **options)


@both_paths
def test_each_solution_gets_its_own_outcomes(runner, plain):
    right, wrong = run(runner, THREE, IDENTITY, "def f(x): return {1: 1, 2: 5}[x]", plain=plain)
    assert list(right.outcomes) == ["draft.py::test_one", "draft.py::test_two", "draft.py::test_three"]
    assert set(statuses(right).values()) == {"passed"}
    _, two, three = wrong.outcomes.values()
    assert (two.status, two.exception, three.exception) == ("failed", "AssertionError", "KeyError")
    assert two.message.startswith("assert 5 == 2")


@both_paths
@pytest.mark.parametrize(
    ("trouble", "status"),
    [
        ("while True: pass", "timeout"),
        ("while True: print('x' * 100_000)", "timeout"),
        ("os._exit(0)", "crashed"),
        ("os.killpg(0, 9)", "crashed"),
        ("raise KeyboardInterrupt", "crashed"),
        ("raise SystemExit(0)", "failed"),
        ("input()", "failed"),
        ("os.fork()", "passed"),
    ],
)
def test_trouble_in_one_test_is_data_and_the_rest_still_run(runner, plain, trouble, status):
    troubled = f"import os\ndef f(x):\n  if x == 2:\n    {trouble}\n  return x"
    (result,) = run(runner, THREE, troubled, timeout=0.15, plain=plain)
    assert statuses(result) == {"test_one": "passed", "test_two": status, "test_three": "passed"}


def test_a_test_that_blocks_without_using_the_processor_times_out(runner):
    (result,) = run(
        runner, THREE, "import time\ndef f(x): return time.sleep(999) if x == 2 else x", timeout=0.1
    )
    assert statuses(result) == {"test_one": "passed", "test_two": "timeout", "test_three": "passed"}


def test_waiting_is_not_charged_as_processor_time(runner):
    (result,) = run(runner, THREE, "import time\ndef f(x): return time.sleep(0.1) or x", timeout=0.05)
    assert set(statuses(result).values()) == {"passed"}


@both_paths
@pytest.mark.parametrize(
    ("broken", "said"),
    [
        ("def f(:", "SyntaxError"),
        ("g = 1", "ImportError"),
        ("raise SystemExit", "SystemExit"),
        ("import os; os._exit(0)", "exited"),
    ],
)
def test_a_solution_that_cannot_be_imported_is_a_collection_error(runner, plain, broken, said):
    (result,) = run(runner, THREE, broken, plain=plain)
    assert not result.outcomes
    assert said in result.collection_error


def test_a_draft_that_does_not_parse_is_a_collection_error(runner):
    assert "SyntaxError" in run(runner, "def test_(:", IDENTITY)[0].collection_error


def test_a_solution_that_kills_its_supervisor_spoils_only_itself(runner):
    killer, after = run(runner, THREE, "import os; os.kill(os.getppid(), 9)", IDENTITY)
    assert "killed" in killer.collection_error
    assert set(statuses(after).values()) == {"passed"}


@both_paths
def test_one_solution_leaves_nothing_for_the_next(runner, plain):
    draft = """
        import json, os, pathlib, tempfile
        import solution
        def test_clean():
            places = [pathlib.Path(folder, "litter") for folder in (".", tempfile.gettempdir(), pathlib.Path.home())]
            assert not any(place.exists() for place in places) and not hasattr(json, "litter")
            assert pathlib.Path("data/input.txt").read_text() == "original"
            for place in places:
                place.write_text("")
            json.litter = 1
            pathlib.Path("data/input.txt").write_text("replaced")
            os.chmod("data", 0)
        def test_helper_is_gone():
            assert os.path.exists("helper.py") == solution.HELPED
    """
    helped = Change("helped", {"solution.py": b"HELPED = True ", "helper.py": b""})
    runs = run(runner, draft, helped, "HELPED = False", helped, plain=plain)
    assert [set(statuses(result).values()) for result in runs] == [{"passed"}] * 3


def test_a_process_left_behind_does_not_meet_the_next_solution(runner):
    daemon = """
        import os, time
        if not os.fork():
            os.setsid()
            while True:
                open(os.path.expanduser("~/alive"), "w").close()
                time.sleep(0.005)
        time.sleep(0.05)
        def f(x): return x
    """
    watcher = "import os, time\ndef f(x): return time.sleep(0.05) or x + os.path.exists(os.path.expanduser('~/alive'))"
    assert set(statuses(run(runner, THREE, daemon, watcher)[1]).values()) == {"passed"}


def test_a_solution_cannot_replace_the_draft(runner):
    cheat = Change("cheat", {"solution.py": b"def f(x): return 0", "draft.py": b"def test_one(): pass"})
    assert set(statuses(run(runner, THREE, cheat)[0]).values()) == {"failed"}


def test_none_removes_a_file(runner):
    draft = "import os\ndef test_there(): assert os.path.exists('data/input.txt')"
    runs = run(runner, draft, Change("without", {"data/input.txt": None}), Change("with"))
    assert [statuses(result)["test_there"] for result in runs] == ["failed", "passed"]


@both_paths
def test_select_sets_the_order_and_a_repeat_keeps_its_worst_outcome(runner, plain):
    draft = """
        calls = []
        def test_unwanted(): assert False
        def test_only_once():
            calls.append(1)
            assert len(calls) != 2
        class TestFresh:
            def test_instance(self):
                assert not vars(self)
                self.used = True
    """
    names = ["TestFresh::test_instance"] * 2 + ["test_only_once"] * 3 + ["test_unknown"]
    (result,) = run(runner, draft, IDENTITY, select=[f"draft.py::{name}" for name in names], plain=plain)
    assert list(statuses(result).items()) == [
        ("TestFresh::test_instance", "passed"),
        ("test_only_once", "failed"),
    ]


def test_fixture_failures_are_errors(runner):
    draft = """
        import pytest
        @pytest.fixture
        def late():
            yield
            raise OSError
        def test_teardown(late): pass
        def test_unknown(nothing): pass
        def test_builtin(tmp_path, capsys):
            print("said")
            assert capsys.readouterr().out == "said\\n" and tmp_path.is_dir()
    """
    expected = {"test_teardown": "error", "test_unknown": "error", "test_builtin": "passed"}
    assert statuses(run(runner, draft, IDENTITY)[0]) == expected


def test_the_hash_seed_is_the_one_asked_for(runner):
    draft = "def test_hash(): assert hash('text') == 0"
    said = [
        run(runner, draft, IDENTITY, hash_seed=seed)[0].outcomes["draft.py::test_hash"].message
        for seed in (0, 7, 0)
    ]
    assert said[0] == said[2] != said[1]


@pytest.mark.parametrize("path", ["../escape.py", "/escape.py"])
def test_a_file_outside_the_workspace_is_refused(runner, path):
    with pytest.raises(InputError, match="outside the workspace"):
        run(runner, THREE, Change("escape", {path: b""}))
