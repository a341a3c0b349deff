"""Runners on small workspaces, and plain pytest to compare them with."""

import json
import os
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from textwrap import dedent

import pytest

from testgen.frameworks.choose import choose_frameworks
from testgen.frameworks.python.runner import Runner
from testgen.sandbox import open_sandbox
from testgen.support.events import ignore
from testgen.workspace import Change, Project

PYTHON = os.environ.get("CONFORMANCE_PYTHON", sys.executable)
"""Set it to try another release of Python, pytest or Django."""
_PLAIN_PYTEST = """
import json, os, sys, pytest

class Statuses:
    seen = {}

    def pytest_collectreport(self, report):
        if report.skipped:
            self.seen[report.nodeid] = "skipped"

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "wasxfail"):
            status = "xfailed" if report.skipped else "xpassed"
        else:
            status = "error" if report.failed and report.when != "call" else report.outcome
        if self.seen.get(report.nodeid, "passed") == "passed":
            self.seen[report.nodeid] = status

for folder in sys.argv[1:]:
    if not os.fork():
        os.chdir(folder)
        sys.path.insert(0, folder)
        pytest.main(["--tb=no", "-pno:cacheprovider"], plugins=[Statuses()])
        with open("statuses.json", "w") as file:
            json.dump(Statuses.seen, file)
        os._exit(0)
    os.wait()
"""

sandbox = cache(lambda: open_sandbox("auto"))


def open_runner(root, python=sys.executable, **options):
    return Runner(Project(root, Path(python)), sandbox(), **{"workers": 1, **options})


def open_project(root, command=None, listener=ignore):
    """The framework that is detected there."""
    project = Project(root, Path(PYTHON), test_command=command)
    [(kind, part)] = choose_frameworks(project)
    return closing(kind(part, sandbox(), 5.0, listener, ()))


def needs(module):
    if subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{module} is not installed")


def source(text):
    return dedent(text).lstrip("\n").encode()


def solution(text, path="solution.py"):
    return Change("witness", {path: source(text)})


def statuses(run):
    """By test name, without the file."""
    return {node.partition("::")[2]: outcome.status for node, outcome in run.outcomes.items()}


def plain_pytest(folders):
    """Statuses by node id for each folder, from a pytest that TestGen had no hand in."""
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-P", "-c", _PLAIN_PYTEST, *map(str, folders)]
    subprocess.run(
        command, env={**os.environ, **env}, check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    return [json.loads((folder / "statuses.json").read_text()) for folder in folders]
