"""A scaffold in the framework of the task in progress, or else of the project."""

import os
from contextlib import suppress
from pathlib import Path

from testgen.assumptions import Assumptions, expand
from testgen.assumptions.scaffold import requirements
from testgen.frameworks.choose import FRAMEWORKS
from testgen.frameworks.languages import SCRIPTS
from testgen.frameworks.new_tests import SUFFIXES, suite_near, typical_source, writer_for
from testgen.support.errors import InputError
from testgen.tasks.state import active_task

_HEADER = """\
Fill in each test: replace its failing line with real checks, and import what it needs.
A test cites the description with a comment such as
Quote: "exact words"
"""


def scaffold(assumptions: Assumptions, root: Path, framework: str | None) -> str:
    state = None
    with suppress(InputError):  # a damaged task is for other commands to tell of
        state = active_task(root)
    framework = (
        framework
        or os.environ.get("TESTGEN_FRAMEWORK")
        or (state.settings.get("framework") if state else None)
    )
    if framework not in (None, *FRAMEWORKS) or framework == "junit":
        raise InputError(
            f"--framework {framework}: choose one of {', '.join(sorted({*FRAMEWORKS} - {'junit'}))}."
        )
    own = SUFFIXES.get(framework or "", ".py")
    is_the_tasks = state and (not framework or state.suite.endswith(SCRIPTS if own in SCRIPTS else own))
    solution = state.task.solution if state and is_the_tasks else typical_source(root, framework) or ""
    suite = state.suite if state and is_the_tasks else suite_near(root, "draft", [solution]) or ""
    if not (writer := writer_for(root, suite, framework)):
        return expand(assumptions)
    from testgen.frameworks.trees.writer import UNFILLED, NewTest, comment

    tests = [
        NewTest(
            name.removeprefix("test_").replace("_", " "),
            writer.failing(UNFILLED + name),
            "\n".join(paragraphs),
        )
        for name, paragraphs in requirements(assumptions)
    ]
    interface = f"\nInterface:\n{assumptions.interface}" * bool(assumptions.interface)
    body = writer.added(writer.new_file(root, suite, solution), tests).decode()
    return f"{comment(_HEADER + interface)}\n{body.lstrip()}"
