"""The project's environment as its tests meet it."""

import json
import marshal
import shutil
import sys
import tempfile
import time
import venv
from pathlib import Path

import pytest

from testgen.frameworks.python.runner import Runner, stage
from testgen.workspace import UNCHANGED, Project
from tests.support import write_files
from tests.support.running import sandbox, solution, statuses

TOKEN = "s3cr3t-0123456789-abcdefghijklmnopqrstuvwxyz"


def open_runner(root, python=sys.executable, **grants):
    return Runner(Project(root, Path(python), **grants), sandbox(), workers=1)


def test_removing_a_large_copy_follows_no_link(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "BULK_FILES", 0)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    outside = write_files(tmp_path / "outside", {"a/b/kept": ""})
    with open_runner(write_files(workspace, {"a/b/c/file": ""})) as runner:
        call = f"os.symlink({str(outside)!r}, 'link') or os.getcwd()"
        ((copy,),) = runner.observe([call], [UNCHANGED], preamble="import os")
        assert Path(json.loads(copy.text), "link/a/b/kept").exists()
    assert not Path(json.loads(copy.text)).exists()
    deadline = time.monotonic() + 30
    while any(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert list(scratch.iterdir()) == []
    assert (outside / "a/b/kept").exists()


def test_a_large_projects_bytecode_outlasts_a_command_and_no_run_can_plant_any(
    workspace, testgen_home, monkeypatch
):
    monkeypatch.setattr(stage, "BULK_FILES", 0)
    test = """
        import calc
        def test_value(): assert calc.N == 1
        def test_place(): assert calc.f.__code__.co_filename == calc.__file__
        def test_planting(): open("../kept.marshal", "w").write("planted")
    """
    write_files(workspace, {"test_it.py": test})

    def run(value):
        write_files(workspace, {"calc.py": f"N = {value}\ndef f(): pass"})
        with open_runner(workspace) as runner:
            return list(runner.run_tests(["test_it.py"], [UNCHANGED], plain=True)[0].outcomes.values())

    assert [outcome.status for _ in range(3) for outcome in run(1)] == ["passed"] * 9
    [kept] = testgen_home.glob("bytecode/*/kept.marshal")
    assert {("module", "calc.py"), ("test", "test_it.py")} <= marshal.loads(kept.read_bytes()).keys()
    assert run(2)[0].message.startswith("assert 2 == 1")


def test_granted_values_reach_the_tests_and_do_not_come_back(workspace):
    test = """
        import os, pytest
        def test_path(): assert open(os.environ["DATA"]).read() == "copy"
        @pytest.mark.parametrize("token", [os.environ["TOKEN"]])
        def test_token(token): assert token == "other"
    """
    write_files(workspace, {"shop_tests/test_it.py": test, "data.txt": "checkout"})
    variables = {"TOKEN": TOKEN, "DATA": f"{workspace}/data.txt", "APP": "shop_tests"}
    with open_runner(workspace, variables=variables) as runner:
        (run,) = runner.run_tests(["shop_tests/test_it.py"], [solution("copy", "data.txt")])
        chosen = "shop_tests/test_it.py::test_token[<$TOKEN>]"
        (again,) = runner.run_tests(["shop_tests/test_it.py"], [UNCHANGED], select=[chosen])
        ((seen,),) = runner.observe(["os.environ['TOKEN']"], [UNCHANGED], preamble="import os")
    assert statuses(run) == {"test_path": "passed", "test_token[<$TOKEN>]": "failed"}
    assert again.outcomes[chosen].exception == "AssertionError"
    assert TOKEN[:8] not in repr(run)
    assert TOKEN[-8:] not in repr(run)
    assert seen.kind == "opaque"


@pytest.mark.parametrize("place", ["packages/core/src/acme", "libs/acme"])
def test_an_installed_copy_is_never_what_is_tested(workspace, tmp_path, place):
    test = """
        import subprocess, library, sibling
        from acme import core, _version
        def test_imported(): assert (core.WHO, library.WHO) == ("witness", "installed")
        def test_subprocess():
            code = "from acme import core; print(core.WHO)"
            assert subprocess.check_output(["python", "-c", code], cwd="/") == b"witness\\n"
    """
    own = {f"{place}/__init__.py": "", f"{place}/core.py": "WHO = 'old'", "examples/library/__init__.py": ""}
    write_files(workspace, {**own, "tests/test_who.py": test})
    venv.create(tmp_path / "env", symlinks=True)
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    shutil.copytree(workspace / place, site / "acme")
    sibling = write_files(tmp_path / "sibling", {"sibling/__init__.py": ""})
    library = {"library/__init__.py": "WHO = 'installed'", "library/more.py": ""}
    write_files(site, {**library, "acme/_version.py": "", "sibling.pth": str(sibling)})
    with open_runner(workspace, tmp_path / "env/bin/python") as runner:
        (run,) = runner.run_tests(["tests/test_who.py"], [solution("WHO = 'witness'", f"{place}/core.py")])
    assert statuses(run) == {"test_imported": "passed", "test_subprocess": "passed"}, run
