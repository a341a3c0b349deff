from concurrent.futures import ThreadPoolExecutor

import pytest

from testgen.install.witnesses import clear_witnesses, store_witness, witness_brief
from testgen.support.errors import InputError
from testgen.vetting.saved import StoredAnswers, save_answers
from testgen.vetting.witnesses import BUILD_SCRIPT, task_witnesses
from tests.support import write_files
from tests.support.cli import cli
from tests.support.hooks import begin, lock

SOURCE = "def double(n):\n    return 2 * n\n"
ASSUMPTIONS = "### ENTITIES\n- n: the drafter's own idea\n### INTERFACE\ndef double(n: int) -> int\n"


def stored(state):
    return [dict(witness.files) for witness in task_witnesses(state, None).changes]


def test_the_brief_has_the_answers_and_the_interface_and_nothing_else_of_the_drafters(workspace):
    state = begin(workspace)
    write_files(state.folder, {"assumptions.md": ASSUMPTIONS, "draft.py": "def test_secret(): ..."})
    save_answers(state, StoredAnswers({"double(-1)": "raises ValueError", "draft.py::test_secret": "yes"}))
    brief = witness_brief(state)
    assert all(words in brief for words in ("twice n", "double(-1) raises ValueError", "n: int) -> int"))
    assert not any(words in brief for words in ("test_secret", "own idea"))


def test_storing_prints_only_an_acknowledgement(workspace):
    state = begin(workspace)
    assert cli("witness", "-", stdin=SOURCE.encode("utf-16")).out == "Stored. Witnesses so far: 1.\n"
    assert stored(state) == [{"solution.py": SOURCE.encode()}]
    clear_witnesses(state)
    assert stored(state) == []


def test_a_folder_keeps_its_layout_without_clutter(workspace, tmp_path):
    state = begin(workspace, "pkg/core.py")
    folder = write_files(tmp_path / "w", {"pkg/core.py": "1", "pkg/util.py": "2", "conftest.py": "3"})
    store_witness(state, str(folder))
    assert stored(state) == [{"pkg/core.py": b"1", "pkg/util.py": b"2"}]


def test_in_a_project_a_witness_is_a_change_and_may_be_a_diff(workspace, tmp_path):
    state = begin(write_files(workspace, {"shop.py": "old\n"}))
    assert "solution.py" not in witness_brief(state)
    diff = "--- a/shop.py\n+++ b/shop.py\n@@ -1 +1 @@\n-old\n+new\n"
    write_files(tmp_path, {"fix.diff": diff, "stale.diff": diff.replace("-old", "-other")})
    store_witness(state, str(tmp_path / "fix.diff"))
    with pytest.raises(InputError, match=r"shop\.py"):
        store_witness(state, str(tmp_path / "stale.diff"))
    assert stored(state) == [{"shop.py": b"new\n"}]


def test_python_for_a_solution_that_is_not_python_builds_it(workspace, tmp_path):
    state = begin(workspace, "report.csv")
    write_files(tmp_path, {"make.py": "pass", "made.csv": "a,b"})
    store_witness(state, str(tmp_path / "make.py"))
    store_witness(state, str(tmp_path / "made.csv"))
    assert stored(state) == [{BUILD_SCRIPT: b"pass"}, {"report.csv": b"a,b"}]


def test_witnesses_handed_in_together_are_all_kept(workspace, tmp_path):
    state = begin(workspace)
    write_files(tmp_path, {"w.py": SOURCE})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: store_witness(state, str(tmp_path / "w.py")), range(8)))
    assert len(stored(state)) == 8


@pytest.mark.parametrize(("source", "message"), [("", "empty"), ("def double(:", "not valid Python")])
def test_what_cannot_be_a_witness_is_refused(workspace, tmp_path, source, message):
    write_files(tmp_path, {"w.py": source})
    with pytest.raises(InputError, match=message):
        store_witness(begin(workspace), str(tmp_path / "w.py"))


def test_no_witness_is_taken_after_the_lock(workspace, tmp_path):
    write_files(tmp_path, {"w.py": SOURCE})
    with pytest.raises(InputError, match="locked"):
        store_witness(lock(begin(workspace)), str(tmp_path / "w.py"))


def test_a_solution_in_another_language_is_handed_in_as_it_is(workspace):
    state, source = begin(workspace, "src/double.ts"), "export const double = (n: number) => 2 * n\n"
    assert "the whole of src/double.ts" in witness_brief(state)
    assert cli("witness", "-", stdin=source).code == 0
    assert stored(state) == [{"src/double.ts": source.encode()}]
