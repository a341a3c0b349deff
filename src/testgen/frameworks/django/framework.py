"""Django's test runner behind the seam: `manage.py test`, or a script such as Django's own `runtests.py`."""

import posixpath
import shlex
from itertools import pairwise
from pathlib import Path

from testgen.frameworks.python.runner.launch import Launch
from testgen.frameworks.python.runner.requests import read_file
from testgen.frameworks.python.signs import (
    is_installed,
    is_set_up_for_pytest,
    named_by_command,
    needs_pytest,
    test_sources,
)
from testgen.frameworks.unittest.framework import PATTERN, Unittest, discovered, is_named
from testgen.support.errors import InputError
from testgen.workspace import Project

_SCRIPTS = ("tests/runtests.py", "runtests.py", "manage.py", "*/manage.py")
_SAMPLE_PROJECTS = ("example", "demo", "sample", "docs")
"""A library often ships one of these, whose `manage.py` is not how the library is tested."""


class Django(Unittest):
    name = "django"

    @classmethod
    def detect(cls, project: Project) -> bool:
        if named := named_by_command(project):
            return named == cls.name
        script = _find_script(project.root)
        if not script:
            return False
        # pytest can run Django's tests only with the plugin, or with a conftest.py that sets Django up.
        places = (".", "tests", posixpath.dirname(script))
        conftests = (read_file(project.root, posixpath.join(at, "conftest.py")) for at in places)
        if any(b"django" in (conftest or b"") for conftest in conftests):
            return False
        if not is_installed(project, "pytest_django"):
            return True
        is_set_up = is_set_up_for_pytest(project.root, posixpath.dirname(script) or ".")
        return not is_set_up and not any(map(needs_pytest, test_sources(project.root)))

    def find_launch(self, project: Project) -> Launch:
        if project.test_command:
            return self.parse(project.test_command)
        script = _find_script(project.root)
        if not script:
            raise InputError(
                f"{project.root}: there is no manage.py or runtests.py. "
                "Give the command that runs Django's tests with --test-command."
            )
        return self.parse(shlex.join(["python", script, *(["test"] if script.endswith("manage.py") else [])]))

    def collected(self, files: list[str]) -> list[str]:
        home = posixpath.dirname(posixpath.normpath(self.launch.script)) or "."
        words = [part for word in self.launch.argv for part in word.split("=", 1)]
        pattern = next((b for a, b in pairwise(words) if a in ("-p", "--pattern")), PATTERN)
        arguments = self.launch.argv[4 if self.launch.module else 3 if "test" in words[:3] else 2 :]
        labels = [
            b for a, b in pairwise(["", *arguments]) if b[:1] != "-" and a not in ("--settings", "--tag")
        ]
        places = [
            posixpath.join(at, name)
            for label in labels
            for name in (label, label.replace(".", "/"))
            for at in (".", home)
        ]
        named = [
            path for path in files if any(is_named(path, f"{home}.{label}".lstrip(".")) for label in labels)
        ]
        found = sorted({*named, *discovered(files, places, pattern)}) or discovered(files, [home], pattern)
        variables = {**self.project.variables, **self.launch.variables}
        has_settings = "--settings" in words or "DJANGO_SETTINGS_MODULE" in variables
        is_djangos_own = self.launch.script == "tests/runtests.py" and "django/__init__.py" in files
        if is_djangos_own and not has_settings:
            # On its default database, the script passes over these, and stops at once if one is named.
            return [path for path in found if not path.startswith("tests/gis_tests/")]
        return found


def _find_script(root: Path) -> str:
    for pattern in _SCRIPTS:
        for path in sorted(found.relative_to(root).as_posix() for found in root.glob(pattern)):
            source = read_file(root, path) or b""
            if b"django" in source and b"pytest" not in source and not path.startswith(_SAMPLE_PROJECTS):
                return path
    return ""
