"""Run a suite and the hidden tests on the same mutants and wrong solutions, in the sandbox."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.experiments.audit.leak_check import read_texts
from testgen.experiments.audit.paths import is_test_file, relative
from testgen.experiments.bench import Score, Scorer, open_lab
from testgen.experiments.trials.curves.records import Overlap
from testgen.hook.shell import split
from testgen.support.config import Settings
from testgen.support.files import read_text
from testgen.tasks import AnswerKey, HarborTask, TaskEntry, read_harbor_task

_HIDDEN_FOLDER = "hidden_tests"


class Unmeasurable(Exception):
    """Its message says why, in words that many trials can share."""


@dataclass(frozen=True)
class Suite:
    text: str
    path: str
    """Relative to the workspace."""
    solution: str | None = None
    workspace: Path | None = None
    """The trial's own, which has the suite's helpers and has the inputs where the task put them."""


def measure_overlap(suite: Suite, entry: TaskEntry, settings: Settings) -> Overlap:
    hidden_paths: list[str] = []
    if entry.folder:
        task = read_harbor_task(entry.folder)
        entry, hidden_paths = _as_scorable(entry, task, suite)
        suite = replace(suite, text=_relocated(suite.text, task))
    elif entry.key is None:
        raise Unmeasurable("the task has no reference solution")
    with open_lab(entry, sandbox=settings.sandbox, test_timeout=settings.test_timeout) as lab:
        scorer = Scorer(lab, entry)
        scores = [scorer.score(entry.files[path], path) for path in hidden_paths]
        hidden = _rejected_by_any(scores or ([scorer.hidden] if scorer.hidden else []))
        own = scorer.score(suite.text, suite.path)
    ours = _rejected(own)
    return Overlap(
        len(hidden), len(ours), len(hidden & ours), len(own.wrong + own.mutants), own.accepts_reference
    )


def _rejected(score: Score) -> set[int]:
    return {index for index, rejected in enumerate(score.wrong + score.mutants) if rejected}


def _rejected_by_any(scores: list[Score]) -> set[int]:
    if not scores:
        raise Unmeasurable("the task has no hidden tests that pytest can run")
    if not all(score.accepts_reference for score in scores):
        raise Unmeasurable("the hidden tests do not pass on the reference outside the task's container")
    if not (rejected := set[int]().union(*map(_rejected, scores))):
        raise Unmeasurable("the hidden tests reject no mutant or wrong solution")
    return rejected


def _as_scorable(entry: TaskEntry, task: HarborTask, suite: Suite) -> tuple[TaskEntry, list[str]]:
    """A Harbor task as one with an answer key, and the paths of its hidden tests in that workspace."""
    solution, reference = _reference(task, suite.solution)
    hidden = {
        f"{_HIDDEN_FOLDER}/{name}": text
        for name, text in read_texts(task.tests, task.tests.rglob("*")).items()
    }
    files = {name: _relocated(text, task) if name.endswith(".py") else text for name, text in hidden.items()}
    nested = task.environment / posixpath.basename(task.workdir)
    workspace = suite.workspace or (nested if nested.is_dir() else entry.workspace)
    key = AnswerKey(_relocated(reference, task))
    return replace(entry, files=files, workspace=workspace, solution=solution, key=key), [
        *filter(is_test_file, files)
    ]


def _reference(task: HarborTask, solution: str | None) -> tuple[str, str]:
    """The one Python file that the task's solution copies into place, or writes with a here-document."""
    found: dict[str, str] = {}
    if script := task.solution_script:
        for command in split(read_text(script)):
            if command.document and command.words == ["cat"]:
                found |= {relative(name, task.workdir): command.document for name in command.outputs}
        if task.format == "harbor":
            found |= read_texts(script.parent, script.parent.rglob("*.py"))
    found = {
        name: text for name, text in found.items() if name.endswith(".py") and not name.startswith(("/", "$"))
    }
    if solution and (text := found.get(solution) or found.get(posixpath.basename(solution))):
        return solution, text
    if len(found) != 1 or (solution and not solution.endswith(".py")):
        raise Unmeasurable("the reference is not one Python file, so it has no mutants")
    return next(iter(found.items()))


def _relocated(source: str, task: HarborTask) -> str:
    """The sandbox starts tests in a copy of the workspace, so the container's paths become relative."""
    for folder, place in ((task.workdir, "."), ("/tests", _HIDDEN_FOLDER)):
        source = (
            re.sub(rf"""(?<=["' ]){re.escape(folder)}(?=["'/ ])""", place, source)
            if folder != "/"
            else source
        )
    return source
