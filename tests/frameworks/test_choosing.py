import venv

import pytest

from testgen.frameworks.choose import choose_framework
from testgen.frameworks.python.listing import list_tests
from testgen.frameworks.python.runner.launch import parse_command
from testgen.support.errors import InputError
from testgen.workspace import Project
from tests.support import write_files
from tests.support.running import open_project

CASES = {"tests/test_a.py": "import unittest\nclass A(unittest.TestCase): pass"}
MANAGE = {"manage.py": "import django"}


@pytest.mark.parametrize(
    ("files", "installed", "command", "name"),
    [
        ({}, "", None, "pytest"),
        (CASES, "", None, "unittest"),
        (CASES | {"tests/unit/test_b.py": ""}, "", None, "pytest"),
        (CASES, "_pytest", None, "pytest"),
        (CASES | {"tests/test_b.py": "def test_b(): pass"}, "", None, "pytest"),
        (CASES | {"tox.ini": "[pytest]"}, "", None, "pytest"),
        (CASES, "_pytest", "coverage run -m unittest discover", "unittest"),
        (CASES | {"Makefile": "test:\n\tpython -m unittest"}, "_pytest", "make test", "unittest"),
        (MANAGE, "_pytest", None, "django"),
        ({"site/manage.py": "import django"}, "", None, "django"),
        ({"example/manage.py": "import django"}, "", None, "pytest"),
        (MANAGE | {"pytest.ini": ""}, "pytest_django", None, "pytest"),
        (MANAGE | {"app/tests.py": "import pytest"}, "pytest_django", None, "pytest"),
        (MANAGE, "", "poetry run pytest", "pytest"),
        ({"tests/runtests.py": "import django"}, "_pytest", None, "django"),
        ({"runtests.py": "import django, pytest"}, "", "./runtests.py", "pytest"),
    ],
)
def test_the_framework_is_detected(workspace, tmp_path, files, installed, command, name):
    venv.EnvBuilder().ensure_directories(tmp_path / "env")
    write_files(next((tmp_path / "env").glob("lib/*/site-packages")), {f"{installed or 'other'}/x.py": ""})
    project = Project(write_files(workspace, files), tmp_path / "env/bin/python", test_command=command)
    assert choose_framework(project).name == name


def test_an_unknown_framework_is_refused(workspace):
    with pytest.raises(InputError, match="nose: choose one of cargo, django, go, jest"):
        choose_framework(Project(workspace, workspace, "nose"))


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        (".venv/bin/python3.12 -m pytest -k 'a and (b)'", ""),
        ("env A=1 coverage run --source app manage.py test", "python manage.py test"),
        ("uv run --with x django-admin test", "python -m django test"),
        ("PYTHONWARNINGS=error pytest", "python -m pytest"),
        ("cd app && pytest", "sh -c cd app && pytest"),
        ("pytest tests/test_*.py", "sh -c pytest tests/test_*.py"),
    ],
)
def test_a_command_is_spelt_so_that_python_is_the_projects(command, argv):
    assert " ".join(parse_command(command).argv) == argv


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("python -m unittest", "a/test_a a/tests test_top"),
        ("python -m unittest discover -s loose -p '*_x.py'", "loose/check_x"),
        ("python -m unittest -v a.tests.Case", "a/tests"),
        ("python manage.py test --parallel 2", "a/test_a a/tests test_top"),
        ("python manage.py test loose --settings a", "loose/test_l"),
    ],
)
def test_the_test_files_are_those_that_discovery_finds(workspace, command, found):
    names = ["test_top", "a/__init__", "a/test_a", "a/tests", "loose/test_l", "loose/check_x"]
    with open_project(write_files(workspace, {f"{name}.py": "" for name in names}), command) as framework:
        assert framework.test_files() == [f"{name}.py" for name in found.split()]


def test_a_digest_moves_with_what_a_test_does_and_not_with_its_formatting():
    plain = b"class T:\n def test_a(self): f('a', 1)"
    formatted = b'class T:\n    def test_a(self):\n        "Doc."\n        f(\n  u"a",\n  1,\n)  # note'
    changed = [plain.replace(b"1", b"2"), b"@skip\n" + plain]
    assert list_tests("t.py", plain) == list_tests("t.py", formatted)
    assert len({list_tests("t.py", text)["t.py::T::test_a"] for text in [plain, *changed]}) == 3


@pytest.mark.parametrize(("options", "found"), [("", "basic"), ("--settings=spatial", "basic gis_tests")])
def test_djangos_own_gis_tests_count_only_with_settings_of_the_users(workspace, options, found):
    names = ["django/__init__.py", "tests/runtests.py"]
    names += [f"tests/{app}/{name}.py" for app in ("basic", "gis_tests") for name in ("__init__", "tests")]
    write_files(workspace, dict.fromkeys(names, "import django"))
    with open_project(workspace, f"python tests/runtests.py {options}") as framework:
        assert framework.test_files() == [f"tests/{app}/tests.py" for app in found.split()]
