import subprocess
import sys
from pathlib import Path

import pytest

import testgen.tasks
from testgen.support.errors import InputError
from testgen.tasks.records import Task
from testgen.tasks.survey import survey_workspace
from testgen.workspace.interpreter import find_python
from testgen.workspace.listing import list_files
from tests.support import require_program


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def survey(workspace, description=""):
    return survey_workspace(Task("t", description, workspace), find_python(workspace))


def make_environment(folder):
    write(
        folder,
        {
            "pyvenv.cfg": "version = 3.12.1\n",
            "lib/python3.12/site-packages/Left_Pad-1.2.dist-info/METADATA": "",
        },
    )
    write(folder, {"base": "#!/bin/sh\nexit 1\n", "bin/activate": ""})
    (folder / "base").chmod(0o755)
    (folder / "bin/python").symlink_to(folder / "base")
    return folder / "bin/python"


def test_prefers_the_chosen_interpreter_then_the_workspaces(workspace):
    assert find_python(workspace) == Path(sys.executable)
    other, usual = make_environment(workspace / "other"), make_environment(workspace / ".venv")
    assert find_python(workspace) == usual
    assert find_python(workspace, "other") == find_python(workspace, "other/bin/python") == other
    with pytest.raises(InputError, match="no such interpreter"):
        find_python(workspace, "missing/python")


def test_reads_version_and_packages_from_disk(workspace):
    make_environment(workspace / "venv")
    found = survey(workspace)
    assert (found.python_version, found.packages, found.files) == ("3.12.1", {"left-pad": "1.2"}, ())


@pytest.mark.parametrize("with_git", [True, False])
def test_lists_what_git_would(workspace, with_git):
    write(
        workspace,
        {".gitignore": "*.log\nbuild/\n", "sub/.gitignore": "!keep.log\n", "sub/keep.log": "", "é.txt": ""},
    )
    write(workspace, dict.fromkeys(["a.log", "build/x", ".testgen/task.json", "sub/__pycache__/a.pyc"], ""))
    (workspace / "loop").symlink_to(workspace)
    if with_git:
        require_program("git")
        subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    assert list_files(workspace) == [".gitignore", "loop", "sub/.gitignore", "sub/keep.log", "é.txt"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "city,total\nOslo,3\n"),
        ("a.csv", "Sales\r\n\r\ncity;total\r\nOslo;3,5\r\nRome;4,5\r\n".encode("utf-16")),
        ("a.json", '[{"city": "Oslo", "total": 3}]'),
        ("a.yaml", "- city: Oslo\n  total: 3\n"),
    ],
)
def test_finds_the_names_in_an_input_file(workspace, name, content):
    write(workspace, {name: content})
    assert survey(workspace, f"Read {name}.").names == ("city", "total")


def test_named_inputs_come_first_and_outputs_are_not_inputs(workspace):
    write(workspace, {"a.csv": "x\n", "data/z.csv": "y\n", "report.csv": "old\n", "solution.py": "pass\n"})
    found = survey(workspace, "Read z.csv and write report.csv.")
    assert [(file.path, file.named) for file in found.inputs] == [("data/z.csv", True), ("a.csv", False)]
    assert found.solution_text == "pass\n"


def test_nothing_private_reaches_a_prompt(workspace, tmp_path):
    private = {
        ".env": "A=hidden",
        "credentials.json": '{"a": "hidden"}',
        "settings.yaml": "db_password: hidden-word",
        "url.txt": "postgres://me:hidden@db/x",
        "users.csv": "name,password\nann,hidden",
        "solution.py": 'API_KEY = "hidden"\ntoken = next(words)\n',
        "ignored.txt": "hidden",
        "blob.dat": b"\0\1\2hidden\3\0\0",
        ".testgen/answers.json": "hidden",
        "tests/test_outputs.py": "hidden",
        "solution/solve.sh": "hidden",
    }
    write(workspace, private | {".gitignore": "ignored.txt", "task.toml": "", "open.txt": "visible"})
    write(tmp_path, {"outside.txt": "hidden"})
    links = {
        "out.txt": tmp_path / "outside.txt",
        "in.txt": workspace / ".env",
        "via.txt": workspace / "ignored.txt",
    }
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    found = survey(workspace, "Read " + " ".join(f"`{name}`" for name in [*private, *links]))
    assert "hidden" not in repr(found)
    assert all(
        shown in found.render(10_000) for shown in ("visible", "token = next(words)", "name, password")
    )


@pytest.mark.parametrize("limit", [0, 10, 150, 400, 2_000])
def test_rendering_keeps_to_its_limit(workspace, limit):
    write(
        workspace,
        {f"logs/{n}.csv": "a,b\n" + "1,2\n" * 50 for n in range(60)} | {"solution.py": "x = 1\n" * 900},
    )
    text = survey(workspace, "Read logs/7.csv.").render(limit)
    assert len(text) <= limit
    assert limit < 400 or "File logs/7.csv" in text


def test_the_readers_of_descriptions_load_without_heavy_libraries():
    code = (
        "import sys; from testgen.tasks import find_examples, find_functions, find_outputs, find_prohibitions, "
        "task_type; import testgen.tasks.description, testgen.tasks.survey; print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"pydantic", "yaml", "markdown_it", "pathspec"} & set(loaded)
    assert not hasattr(testgen.tasks, "missing")
