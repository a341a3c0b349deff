import gzip
import json

import pytest

from testgen.support.errors import InputError
from testgen.tasks.description import read_description
from testgen.tasks.sets.harbor import read_harbor_task
from testgen.tasks.sets.reader import pick_task, read_task_set

PROMPT = 'def double(n):\n    """Twice n."""\n'
HUMANEVAL = {
    "task_id": "HumanEval/7",
    "prompt": PROMPT,
    "entry_point": "double",
    "canonical_solution": "    return n + n\n",
    "test": "def check(candidate):\n    assert candidate(3) == 6\n",
}
PACK = HUMANEVAL | {
    "task_id": "Python/7",
    "buggy_solution": "    return n\n",
    "test": HUMANEVAL["test"] + "check(double)",
}
MBPP = {
    "task_id": "Mbpp/7",
    "prompt": '"""\nDouble a tuple.\n"""\n',
    "entry_point": "double",
    "canonical_solution": "def double(n):\n    return n + n\n",
    "assertion": "assert double((1,)) == (1, 1)",
    "base_input": [[[1]]],
    "plus_input": [[[2, 3]]],
}
QUIXBUGS = {
    "name": "double",
    "docstring": '"""\nTwice n.\n"""',
    "buggy_program": "def double(n):\n    return n",
    "solution": "def double(n):\n    return n + n",
    "tests": "def test1():\n    assert double(3) == 6",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(tmp_path, *rows):
    return read_task_set(write(tmp_path, {"set.json": "\n\n".join(map(json.dumps, rows))}) / "set.json")


@pytest.mark.parametrize("row", [HUMANEVAL, PACK, MBPP, QUIXBUGS])
def test_hidden_tests_judge_a_solution_and_stay_out_of_sight(tmp_path, row):
    [entry] = read(tmp_path, row)
    assert (entry.name, entry.entry_point) == ("double", "double")
    exec(entry.key.reference + "\n" + entry.key.hidden_tests, {})
    for wrong in ("def double(n): return 0", *entry.key.wrong_solutions):
        with pytest.raises(AssertionError):
            exec(wrong + "\n" + entry.key.hidden_tests, {})
    assert "n + n" not in repr(entry) + repr(entry.key)


def test_quixbugs_starts_from_its_buggy_program(tmp_path):
    [entry] = read(tmp_path, QUIXBUGS)
    assert (entry.files, entry.category) == ({"solution.py": "def double(n):\n    return n\n"}, "debugging")


def test_extra_inputs_get_back_the_tuples_that_json_lost(tmp_path):
    assert read(tmp_path, MBPP)[0].key.inputs == (((1,),), ((2, 3),))


def test_reads_gzip_and_refuses_it_cut_short(tmp_path):
    data, path = gzip.compress(json.dumps(MBPP).encode()), tmp_path / "set.jsonl.gz"
    path.write_bytes(data)
    assert read_task_set(path)[0].description == "Double a tuple.\n"
    path.write_bytes(data[:-12])
    with pytest.raises(InputError, match="cut short"):
        read_task_set(path)


def test_reads_a_suite_file(tmp_path):
    write(tmp_path, {"start/data.csv": "a\n"})
    task = {
        "id": "sum-up",
        "name": "Sum up",
        "description": "Add.",
        "difficulty": "Easy",
        "source_path": "start",
    }
    task |= {"verification": {"type": "test"}, "reference": "right", "wrong_solutions": ["wrong"]}
    [entry] = read(tmp_path, {"name": "s", "version": "1", "tasks": [task]})
    assert (entry.name, entry.difficulty, entry.workspace) == ("sum_up", "easy", tmp_path / "start")
    assert (entry.key.reference, entry.key.wrong_solutions) == ("right", ("wrong",))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no tasks"),
        ([{"tasks": 3}], "must be a list"),
        ([{"tasks": [{"id": "a"}]}], "task 1: `description` is missing"),
        ([{"tasks": [{"id": "a", "description": "b", "files": {"../x": ""}}]}], "inside the workspace"),
        ([{"tasks": [{"id": "a", "description": "b", "timeout_seconds": "soon"}]}], "must be a number"),
        ([MBPP, {"other": 1}], "task 2: not a HumanEval"),
        ([MBPP, 3], "task 2: expected named fields"),
        ([MBPP, MBPP], "2 tasks have the id"),
    ],
)
def test_says_what_is_wrong_with_a_set(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, *rows)


def test_picks_a_task_or_suggests_ids(tmp_path):
    entries = read(tmp_path, PACK, PACK | {"task_id": "Python/8"})
    assert {pick_task(entries, id).id for id in ("Python/8", "8", "humaneval/8")} == {"Python/8"}
    with pytest.raises(InputError, match="fits several"):
        pick_task(entries, "double")
    with pytest.raises(InputError, match=r"such as Python/\d"):
        pick_task(entries, "Python/9")


@pytest.mark.parametrize(
    "head",
    [
        'version = "1.0"\n[environment]\nmemory = "2G"',
        'schema_version = "1.4"\n[environment]\nmemory_mb = 2048',
    ],
)
def test_reads_a_harbor_task(tmp_path, head):
    files = {
        "task.toml": head + '\n[agent]\ntimeout_sec = 60\n[metadata]\ndifficulty = "hard"',
        "instruction.md": "<!-- a canary line -->\n# canary GUID 1\n\n# Title\nDo it.\n",
        "environment/Dockerfile": "FROM a\nWORKDIR /old\nFROM b\nWORKDIR /srv\nworkdir app\n",
        "tests/test.sh": "",
    }
    task = read_harbor_task(write(tmp_path / "do-it", files))
    assert (task.memory_mb, task.agent_timeout_seconds, task.workdir) == (2048, 60, "/srv/app")
    assert (task.test_script.name, task.solution_script, task.difficulty) == ("test.sh", None, "hard")
    description = read_description(task.folder)
    assert (description.name, description.text) == ("do_it", "# Title\nDo it.\n")


def test_reads_a_folder_of_tasks_in_both_formats(tmp_path):
    files = {
        "a/instruction.md": "First.",
        "b/task.yaml": "instruction: |\n  Second.\nmax_agent_timeout_sec: 9",
        "c/notes.md": "",
    }
    first, second = read_task_set(write(tmp_path, files))
    assert (first.description, second.description, second.timeout_seconds) == ("First.\n", "Second.\n", 9)
    assert (read_harbor_task(second.folder).workdir, second.workspace) == ("/app", None)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"instruction.md": "Do.", "task.toml": "version = "}, "not valid TOML"),
        ({"instruction.md": "Do.", "task.toml": 'schema_version = "2.0"'}, "Upgrade TestGen"),
        ({"task.toml": ""}, "instruction.md: no such file"),
        ({"task.yaml": "a: ["}, "not valid YAML"),
        ({"task.yaml": "difficulty: easy"}, "instruction is empty"),
    ],
)
def test_says_what_is_wrong_with_a_task_folder(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_harbor_task(write(tmp_path, files))
