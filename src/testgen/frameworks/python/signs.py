"""What a Python project's files and test command say about how its tests are run."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from testgen import roles
from testgen.frameworks.python.listing import pytest_style
from testgen.frameworks.python.runner.imports import site_folders
from testgen.frameworks.python.runner.launch import parse_command
from testgen.frameworks.python.runner.requests import read_file
from testgen.frameworks.python.runner.settings import find_settings
from testgen.workspace import Project
from testgen.workspace.listing import list_files

_IMPORTS_PYTEST = re.compile(rb"^\s*(import|from) (\w+, *)*pytest\b", re.MULTILINE)
_RUNNERS = {
    "pytest": re.compile(r"\b(pytest|py\.test)\b"),
    "django": re.compile(r"\bmanage\.py\b|\bdjango\b"),
    "unittest": re.compile(r"\bunittest\b"),
}


def named_by_command(project: Project) -> str:
    """The runner that the test command mentions, or failing that the scripts that it names. Empty if none."""
    if not project.test_command:
        return ""
    launch = parse_command(project.test_command)
    if not launch.argv:
        return "pytest"
    words = shlex.split(launch.argv[2]) if launch.argv[:2] == ("sh", "-c") else list(launch.argv)
    scripts = [*words, *(["Makefile"] if "make" in words else [])]
    texts = [" ".join(words), *((read_file(project.root, name) or b"").decode("latin-1") for name in scripts)]
    return next((name for text in texts for name, sign in _RUNNERS.items() if sign.search(text)), "")


def is_set_up_for_pytest(root: Path, folder: str = ".") -> bool:
    settings = find_settings([folder], lambda name: read_file(root, name))
    return bool(settings.file) or any((root / at / "conftest.py").exists() for at in (".", "tests", folder))


def test_sources(root: Path) -> Iterator[bytes]:
    paths = (path for path in list_files(root) if path.endswith(".py"))
    return (read_file(root, path) or b"" for path in paths if roles.role(root, path) == roles.TESTS)


def needs_pytest(source: bytes) -> bool:
    return bool(_IMPORTS_PYTEST.search(source) or pytest_style(source))


def is_installed(project: Project, module: str) -> bool:
    sites = site_folders(project.python)
    return any((site / name).exists() for site in sites for name in (module, f"{module}.py"))
