import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.experiments.bench.recorded.data import read_recordings
from testgen.experiments.bench.recorded.drafts import find_asserts, write_draft
from testgen.experiments.bench.slices import Slice
from testgen.frameworks.python.drafts.draft import Draft
from testgen.support.errors import InputError
from tests.support.recordings import ALSO_RIGHT, DESCRIPTION, MEDIAN, write_recordings

PACK = "pack/humanevalpack.jsonl"
SOLUTIONS = "codet/HumanEval_codegen16B_code_solution.jsonl"


def test_samples_are_joined_by_prompt_halved_and_cut_at_the_next_statement(tmp_path):
    median, double = read_recordings(write_recordings(tmp_path))
    assert (median.entry.description, len(median.witnesses), len(double.held_out)) == (DESCRIPTION, 5, 2)
    assert median.held_out[2] == MEDIAN["bare"] + ALSO_RIGHT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_does_not_matter_how_the_files_were_saved(tmp_path, encoding):
    before = read_recordings(write_recordings(tmp_path), gpt4=True)
    for path in list(tmp_path.rglob("*.jsonl")):
        path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
        path.rename(path.with_name(path.name.upper()))
    assert read_recordings(tmp_path, gpt4=True) == before


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (PACK, lambda text: "", "holds no tasks"),
        (PACK, lambda text: text[:-20], "line 2 is not valid JSON"),
        (PACK, lambda text: "[1]\n", "line 1: expected named fields"),
        (PACK, lambda text: text.replace("buggy_solution", "other"), "`buggy_solution` is missing"),
        (SOLUTIONS, lambda text: text.split("\n")[0], "has no row for task Python/0"),
        (SOLUTIONS, lambda text: text.replace("samples", "other"), "`samples` must be"),
    ],
)
def test_damage_is_named_with_its_file(tmp_path, name, damage, message):
    path = write_recordings(tmp_path) / name
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        read_recordings(tmp_path)


def test_reflexions_files_are_needed_only_for_gpt4(tmp_path):
    (write_recordings(tmp_path) / "gpt4_tests.jsonl").unlink()
    assert len(read_recordings(tmp_path)) == 2
    with pytest.raises(InputError, match=r"gpt4_tests\.jsonl.*reflexion"):
        read_recordings(tmp_path, gpt4=True)


def test_two_candidates_for_one_file_are_refused(tmp_path):
    write_recordings(tmp_path / "a")
    write_recordings(tmp_path / "b")
    with pytest.raises(InputError, match="Keep one"):
        read_recordings(tmp_path)


def test_a_slice_is_named_then_cut(tmp_path):
    entries = [recording.entry for recording in read_recordings(write_recordings(tmp_path))]
    assert Slice(("double", "HumanEval/0", "2")).of(entries) == entries[::-1]
    assert Slice(offset=1, limit=5).of(entries) == entries[1:]
    assert Slice(shuffle=1, limit=1).of(entries) == entries[1:]
    with pytest.raises(InputError, match="only 2 tasks"):
        Slice(offset=2).of(entries)


def test_only_distinct_asserts_that_parse_and_call_the_function_are_kept():
    sample = "assert f(1)==2, 'why'\nassert f( 1 ) == 2\nassert g(1)\n"
    sample += "assert f([1,\n  2]) == 3\nassert f(a=1, a=2)\nassert f(["
    assert find_asserts([sample], "f") == ["assert f(1) == 2", "assert f([1, 2]) == 3"]


@given(
    st.lists(st.sampled_from(["assert ", "f(", ")", "1", " == ", "\n", " ", "'", "\\", "await ", "\0", "#"]))
)
def test_any_sample_gives_a_draft_that_compiles(parts):
    asserts = find_asserts(["assert f(" + "".join(parts)], "f")
    tree = ast.parse(write_draft(asserts, "def f(x): ...", "f"))
    compile(tree, "draft", "exec")
    assert sum(isinstance(node, ast.FunctionDef) for node in tree.body) == len(asserts)


def test_a_draft_imports_what_the_stub_provides():
    draft = write_draft(["assert f(g(math.pi))"], "import math\nimport os\ndef g(x): ...\ndef f(x): ...", "f")
    assert draft.startswith("import math\nfrom solution import f, g\n")


def test_a_quoting_draft_really_quotes():
    draft = write_draft(["assert median([1]) == 1"], DESCRIPTION, "median", quoting=True)
    assert Draft(draft, "draft.py", DESCRIPTION).functions["test_0"].quote
