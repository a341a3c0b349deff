"""The installed package has every file and every library that the checkout has."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support import write_files

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
CACHES = {"__pycache__", ".ruff_cache", ".mypy_cache", ".DS_Store"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.slow
def test_every_imported_library_is_a_dependency_or_stays_in_the_module_of_its_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in project["dependencies"]}
    available = {"testgen", *sys.stdlib_module_names} | {
        module
        for module, names in packages_distributions().items()
        if declared & {name.lower().replace("_", "-") for name in names}
    }
    undeclared = {
        (module, path.relative_to(SOURCE / "testgen").as_posix())
        for path in SOURCE.rglob("*.py")
        for module in imported(path)
        if module not in available
    }
    assert undeclared == {
        ("distributed", "experiments/bench/spreading.py"),
        ("harbor", "experiments/trials/harbor/agent.py"),
    }


@pytest.mark.slow
def test_the_wheel_built_from_the_source_archive_holds_every_file(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    files = [path for path in SOURCE.glob("testgen/**/*") if path.is_file() and not CACHES & set(path.parts)]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name: wheel.read(name) for name in wheel.namelist() if name.startswith("testgen/")}
    expected = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in files}
    assert packed.keys() == expected.keys()
    assert [name for name in packed if packed[name] != expected[name]] == []


WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))  # an entry of None makes its import fail
from testgen.cli.app import run
sys.exit(run(sys.argv[2:]))
"""


@pytest.mark.slow
def test_the_small_build_does_the_daily_work_and_says_how_to_get_the_rest(tmp_path, workspace):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT / "small"], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    [metadata] = site.glob("*.dist-info/METADATA")
    kept = set(re.findall(r"Requires-Dist: ([\w-]+)", metadata.read_text()))
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    small = tomllib.loads((ROOT / "small/pyproject.toml").read_text())
    left_out = set(small["tool"]["hatch"]["metadata"]["hooks"]["custom"]["left-out"])
    assert kept == {re.match(r"[\w-]+", line)[0] for line in full} - left_out
    absent = [
        module
        for module, names in packages_distributions().items()
        if left_out & {name.lower().replace("_", "-") for name in names}
    ]
    users = {
        path.relative_to(site).as_posix() for path in site.rglob("*.py") if {*imported(path)} & {*absent}
    }
    assert {path for path in users if "/inside/" not in path} == {"testgen/tasks/sets/harbor.py"}

    def testgen(*words):
        argv, env = [sys.executable, "-c", WITHOUT, " ".join(absent), *words], {"PYTHONPATH": str(site)}
        return subprocess.run(argv, env=os.environ | env, capture_output=True, text=True, check=False)

    test = "from solution import double\ndef test_three():\n    assert double(3) == 6\n"
    write_files(workspace, {"task.md": "Write `double(n)`.", "test_double.py": test})
    for words in (
        ["--help"],
        ["wrap", "task.md"],
        ["start", "task.md"],
        ["lock", "--tests", "test_double.py"],
    ):
        assert (done := testgen(*words)).returncode == 0, done.stderr
    write_files(workspace, {"solution.py": "def double(n):\n    return 2 * n\n"})
    assert (done := testgen("finish")).returncode == 0, done.stdout + done.stderr
    checks = json.loads(testgen("doctor", "--json").stdout)["checks"]
    assert [check["status"] for check in checks if "small install" in check["detail"]] == ["warning"]
    for words in (["generate", "task.md"], ["dashboard"]):
        done = testgen(*words)
        assert (done.returncode, "#subdirectory=small" in done.stderr) == (2, True), done.stderr
