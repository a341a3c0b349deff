"""The installed package has every file and every library that the checkout has."""

import ast
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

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
