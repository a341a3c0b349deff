"""Run tests under the referee, which sees what pytest's reports leave out."""

import json
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.frameworks.python.runner import Runner, module_name, replies
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Outcome
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.events import Listener
from testgen.workspace import Change, Project
from testgen.workspace.interpreter import find_python

WORKSPACE = Change("workspace")
# No workspace can supply a folder of this name to the copy, and tests that list files pass over it.
_PACKAGE = "__pycache__"
_NOTE = "referee:"
_SCRATCH = re.compile(r"(?:/[^/\s'\"]{1,255}){0,20}/testgen-\w+/(?:worker-\w+|shared)(?:/workspace)?/?")


@dataclass(frozen=True)
class Note:
    kind: str
    test: str
    detail: str


@dataclass(frozen=True)
class Refereed:
    """One run, free of this machine's paths."""

    outcomes: dict[str, Outcome]
    collection_error: str = ""
    notes: tuple[Note, ...] = ()

    def details(self, kind: str) -> list[str]:
        return sorted({note.detail for note in self.notes if note.kind == kind})

    def by_test(self, kind: str) -> dict[str, str]:
        return {note.test: note.detail for note in self.notes if note.kind == kind}

    @property
    def passed(self) -> list[str]:
        """The tests that pytest reports as passed, and whose bodies really ran to their end."""
        completed = self.by_test("completed")
        return [test for test, o in self.outcomes.items() if o.status == "passed" and test in completed]


@contextmanager
def open_runner(
    workspace: Path, settings: Settings, listener: Listener, leave_out: Collection[str] = ()
) -> Iterator[Runner]:
    project = Project(workspace, find_python(workspace, settings.python))
    sandbox = open_sandbox(settings.sandbox)
    with Runner(
        project, sandbox, test_timeout=settings.test_timeout, listener=listener, leave_out=leave_out
    ) as runner:
        yield runner


def run_suite(
    runner: Runner, suite: str, solution: str, locked: Collection[str], overlay: Change, timeout: float
) -> Refereed:
    module = module_name(runner.project, solution) if solution.endswith(".py") else ""
    sources = [path for path in locked if path.endswith(".py")]
    brief = {"is_suite": True, "only": None, "solution": solution, "module": module, "locked": sources}
    return _run(runner, [suite], brief, overlay, timeout)


def run_project(runner: Runner, overlay: Change, only: Collection[str] | None, timeout: float) -> Refereed:
    """What a bare `pytest` collects; with `only`, just the functions that those tests are cases of."""
    functions = None if only is None else sorted({function_of(test) for test in only})
    brief = {"is_suite": False, "only": functions, "solution": "", "module": "", "locked": []}
    return _run(runner, [], brief, overlay, timeout)


def function_of(test: str) -> str:
    return test.partition("[")[0]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def _run(runner: Runner, paths: list[str], brief: Message, overlay: Change, timeout: float) -> Refereed:
    files = {
        f"{_PACKAGE}/{file.name}": file.read_bytes()
        for file in Path(__file__).parents[1].glob("frameworks/pytest/watcher/*.py")
    }
    files[f"{_PACKAGE}/brief.json"] = json.dumps(brief).encode()
    job = runner.requests.test_job(paths, {}, timeout) | {"select": None, "plain": True}
    request = runner.requests.solution_under_test(job, Change(overlay.name, {**overlay.files, **files}))
    request.update(share_start=False, modules=[])
    own = request["settings"]["options"]
    request["settings"]["options"] = ["-p", f"{_PACKAGE}.referee", *own, "--assert=rewrite"]
    return runner.ask("Running tests", job, 1, lambda _: request, lambda _, reply: _read(runner, reply))[0]


def _read(runner: Runner, reply: Message) -> Refereed:
    run = replies.read_run(reply, own_settings=True)
    places = {
        runner.project.root,
        runner.project.python.parent.parent,
        Path(sys.prefix),
        Path(sys.base_prefix),
    }
    prefixes = sorted((f"{place}/" for place in places if len(place.parts) > 2), key=len, reverse=True)

    def relative(text: str) -> str:
        text = _SCRATCH.sub("", text)
        for prefix in prefixes:
            text = text.replace(prefix, "")
        return text

    outcomes = {relative(test): replace(o, message=relative(o.message)) for test, o in run.outcomes.items()}
    written = (json.loads(key.removeprefix(_NOTE)) for key in reply if key.startswith(_NOTE))
    notes = tuple(Note(*(relative(str(part)) for part in parts)) for parts in written)
    return Refereed(outcomes, relative(run.collection_error), notes)
