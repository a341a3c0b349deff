import os
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from testgen.frameworks.python.runner import module_name
from testgen.frameworks.python.runner.settings import find_settings
from testgen.support.errors import InputError, RunnerError
from testgen.support.events import Progress
from testgen.workspace import Change, Project, copying
from tests.support import unavailable, write_files
from tests.support.running import open_runner, sandbox, solution, statuses

HOOK = """
    import importlib.util, sys
    MAPPING = {{'pkg': '{package}'}}
    class Finder:
        def find_spec(name, path=None, target=None):
            if name in MAPPING:
                return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
    sys.meta_path.insert(0, Finder)
"""


def environment(folder, files):
    """A virtual environment with no pytest of its own."""
    venv.create(folder, symlinks=True)
    write_files(next(folder.glob("lib/*/site-packages")), files)
    return folder / "bin" / "python"


@pytest.mark.parametrize("install", ["path", "hook"])
def test_an_editable_install_leads_to_the_copy_in_subprocesses_too(workspace, install):
    test = """
        import subprocess
        from pkg import core
        def test_imported(): assert core.WHO == "witness"
        def test_subprocess():
            code = "from pkg import core, _version; print(core.WHO)"
            assert subprocess.check_output(["python", "-c", code], cwd="/") == b"witness\\n"
    """
    files = {"lib/pkg/__init__.py": "", "lib/pkg/core.py": "WHO = 'checkout'", "lib/pkg/_version.py": ""}
    write_files(workspace, {**files, ".gitignore": "_version.py", "tests/test_who.py": test})
    hook = {"pkg.pth": "import pkg_finder", "pkg_finder.py": HOOK.format(package=workspace / "lib/pkg")}
    python = environment(
        workspace / ".venv", hook if install == "hook" else {"pkg.pth": str(workspace / "lib")}
    )
    with open_runner(workspace, python) as runner:
        (run,) = runner.run_tests(["tests/test_who.py"], [solution("WHO = 'witness'", "lib/pkg/core.py")])
    assert statuses(run) == {"test_imported": "passed", "test_subprocess": "passed"}
    assert module_name(Project(workspace, python), "lib/pkg/new.py") == "pkg.new"


def test_an_editable_install_leads_to_the_copy_from_an_emptied_environment(workspace):
    if sandbox().name != "bubblewrap":
        unavailable("only bubblewrap can show the copy in the checkout's place")
    test = """
        import subprocess, sys
        def test_it():
            command = [sys.executable, "-c", "from pkg import core; print(core.WHO)"]
            assert subprocess.check_output(command, env={}) == b"witness\\n"
    """
    write_files(workspace, {"lib/pkg/core.py": "WHO = 'checkout'", "tests/test_who.py": test})
    python = environment(workspace / ".venv", {"pkg.pth": str(workspace / "lib")})
    with open_runner(workspace, python) as runner:
        (run,) = runner.run_tests(["tests/test_who.py"], [solution("WHO = 'witness'", "lib/pkg/core.py")])
    assert statuses(run) == {"test_it": "passed"}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("solution.py", "solution"),
        ("src/pkg/new.py", "pkg.new"),
        ("src/pkg/__init__.py", "pkg"),
        ("app/core.py", "app.core"),
    ],
)
def test_module_names_follow_the_layout(workspace, path, name):
    assert module_name(Project(workspace, Path(sys.executable)), path) == name


def test_a_solution_hidden_by_another_module_is_an_error_not_a_result(runner):
    with pytest.raises(RunnerError, match="`json` was loaded from"):
        runner.run_tests(
            ["t.py"], [solution("", "json.py")], files={"t.py": b"import json\ndef test_it(): pass"}
        )


def test_the_projects_settings_apply_and_its_shortcuts_do_not(workspace):
    files = {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            addopts = "-x -n auto --cov pkg --cov-fail-under=100 --lf --strict-markers -m 'not slow'"
            pythonpath = ["helpers"]
            markers = ["slow"]
        """,
        "helpers/helper.py": "",
        "tests/conftest.py": "import pytest, solution\n@pytest.fixture\ndef answer(): return solution.ANSWER",
        "tests/test_all.py": """
            import helper, pytest
            def test_first(): assert False
            def test_answer(answer): assert answer == 42
            @pytest.mark.slow
            def test_slow(): pass
        """,
    }
    refusing = {"pytest.ini": b"[pytest]\naddopts = --no-such-option"}
    with open_runner(write_files(workspace, files)) as runner:
        right, wrong, broken = runner.run_tests([], [solution(f"ANSWER = {n}") for n in ("42", "0", "1 / 0")])
        with pytest.raises(RunnerError, match="no-such-option"):
            runner.run_tests([], [solution("ANSWER = 1")], files=refusing)
    assert statuses(right) == {"test_first": "failed", "test_answer": "passed"}
    assert statuses(wrong)["test_answer"] == "failed"
    assert "ZeroDivisionError" in broken.collection_error


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "pytest.ini",
            "[pytest]\r\naddopts =\r\n  -xq -n4 --cov-report term\r\n  --import-mode=importlib\r\n",
        ),
        ("setup.cfg", "[tool:pytest]\naddopts = --maxfail 2 --cov --import-mode=importlib -ra"),
        ("tests/pyproject.toml", "[tool.pytest]\naddopts = ['--dist', 'load', '--import-mode=importlib']"),
    ],
)
def test_settings_are_found_where_pytest_finds_them(name, text):
    found = find_settings(["tests/test_it.py"], {name: text.encode(), "tox.ini": b"[tox]"}.get)
    assert (found.file, found.options, found.simple) == (name, ("--import-mode=importlib",), False)


def test_the_copy_has_no_secrets_no_clutter_and_nothing_from_outside(workspace, tmp_path):
    hidden = [
        ".git/config",
        ".env",
        ".env.local",
        "id_rsa",
        "env/pyvenv.cfg",
        "a/__pycache__/x.pyc",
        ".testgen/x",
        "out.csv",
    ]
    write_files(workspace, dict.fromkeys([*hidden, ".env.example", "a/kept.py", "node_modules/m.js"], "text"))
    write_files(
        workspace, {"tls.pem": "-----BEGIN PRIVATE KEY-----", "ca.pem": "-----BEGIN CERTIFICATE-----"}
    )
    (workspace / "outside").symlink_to(write_files(tmp_path / "private", {"diary": ""}))
    (workspace / "alias").symlink_to(workspace / "a/kept.py")
    os.mkfifo(workspace / "pipe")
    calls = [
        "sorted(os.listdir())",
        "os.listdir('a')",
        "open('alias').read()",
        "open('node_modules/m.js').read()",
        "open('node_modules/m.js', 'w')",
    ]
    with open_runner(workspace, leave_out=["out.csv"]) as runner:
        (seen,) = runner.observe(calls, [Change("none")], preamble="import os")
    listing = '[".env.example", "a", "alias", "ca.pem", "node_modules"]'
    assert [each.text for each in seen[:4]] == [listing, '["kept.py"]', '"text"', '"text"']
    assert seen[4].kind == "raises"


def test_the_fingerprint_follows_what_is_copied(workspace):
    def after(files):
        return open_runner(write_files(workspace, files), leave_out=["suite.py"]).fingerprint

    assert (
        after({"data.csv": "a"}) == after({"suite.py": "", ".testgen/state": ""}) != after({"data.csv": "ab"})
    )


def test_an_oversized_workspace_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(copying, "MAX_FILES", 2)
    with (
        pytest.raises(InputError, match="limit of 2 files"),
        open_runner(write_files(workspace, dict.fromkeys("abc", ""))) as runner,
    ):
        runner.run_tests([], [Change("none")])


def test_an_interpreter_that_cannot_work_is_named(workspace, tmp_path):
    with (
        pytest.raises(InputError, match="no such interpreter"),
        open_runner(workspace, tmp_path / "nothing") as runner,
    ):
        runner.run_tests([], [Change("none")])
    python = environment(tmp_path / "env", {"pytest.py": "raise ImportError('damaged')"})
    with (
        pytest.raises(RunnerError, match=r"cannot import pytest.*damaged"),
        open_runner(workspace, python) as runner,
    ):
        runner.run_tests([], [Change("none")])


def test_an_interrupt_stops_busy_workers_and_removes_the_scratch(workspace, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def interrupt(event):
        assert event == Progress("Trying inputs", 1, 2)
        raise KeyboardInterrupt

    endless = solution("import time; time.sleep(9999)")
    with (
        pytest.raises(KeyboardInterrupt),
        open_runner(workspace, workers=2, test_timeout=9999, listener=interrupt) as runner,
    ):
        runner.observe(["1"], [endless, solution("")], preamble="import solution")
    assert not list(scratch.iterdir())
