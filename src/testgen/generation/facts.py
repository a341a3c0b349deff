"""All that can be learnt about a task without a model."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target, find_target
from testgen.generation.modules import outline
from testgen.support.config.generator import Category
from testgen.tasks.examples import find_examples
from testgen.tasks.functions import find_functions
from testgen.tasks.prohibitions import Prohibition, find_prohibitions
from testgen.tasks.records import CallExample, CommandExample, Example, Function, Task
from testgen.tasks.survey import Survey, survey_workspace
from testgen.vetting.base import untouched
from testgen.vetting.evidence.examples import holds_already
from testgen.vetting.job import VetJob
from testgen.vetting.questions.answers import parse_answers

Kind = Literal["function", "class", "program", "file"]
_RUNS = re.compile(r"\b(?:program|script|command|cli|stdin|stdout|standard (?:input|output)|argv)\b", re.I)
_SIGNATURE = re.compile(r"(?m)^(?:[-*] )?`?(?:def |class )?([^\W\d]\w{0,80}\((?!self)[^\n`]{0,300}\))")


@dataclass(frozen=True)
class TaskFacts:
    description: str
    """The task's text, with the answers so far."""
    target: Target
    examples: tuple[Example, ...]
    functions: tuple[Function, ...]
    prohibitions: tuple[Prohibition, ...]
    survey: Survey
    existing: str
    """The module that the task changes, or "" if the solution is new."""

    @property
    def solution(self) -> str:
        return self.target.task.solution

    @property
    def kind(self) -> Kind:
        if not self.target.module:
            return "file"
        if any(isinstance(example, CommandExample) for example in self.examples):
            return "program"
        if self.functions:
            return "class" if self.functions[0].is_class else "function"
        has_files = bool(self.target.inputs or self.target.outputs)
        is_code = self.existing or re.search(r"\b(?:function|class)\b", self.description, re.I)
        return "program" if self.is_run or (has_files and not is_code) else "function"

    @property
    def is_run(self) -> bool:
        """Whether the task speaks of running the solution."""
        return bool(self.target.module and _RUNS.search(self.target.task.description))

    @property
    def calls(self) -> list[CallExample]:
        return [example for example in self.examples if isinstance(example, CallExample)]

    @property
    def categories(self) -> set[Category]:
        """Those that apply to this task."""
        has_parts = self.kind == "class" or len(self.functions) > 1
        has_company = bool(self.target.inputs or self.existing)
        applies: dict[Category, bool] = {
            "anti_cheat": bool(self.prohibitions),
            "existence": True,
            "correctness": True,
            "boundary": True,
            "integration": has_parts or has_company,
        }
        return {category for category, applying in applies.items() if applying}

    def with_interface(self, interface: str) -> "TaskFacts":
        """Where the description names no function, the interface does."""
        if self.functions or self.kind != "function":
            return self
        asked = "\n".join(f"Implement `{signature}`." for signature in _SIGNATURE.findall(interface))
        functions = tuple(replace(f, is_class=f.name[0].isupper()) for f in find_functions(asked))
        modules = {function.name: self.target.module for function in functions}
        return replace(self, functions=functions, target=replace(self.target, functions=modules))

    def workspace(self, max_chars: int) -> str:
        """The survey, for a prompt. A module that does not fit keeps the bodies that the task names."""
        text = self.survey.solution_text
        shown = outline(text, self.description) if text and len(text) > max_chars // 2 else text
        return replace(self.survey, solution_text=shown).render(max_chars)


def read_task(job: VetJob, leave_out: Collection[str] = ()) -> TaskFacts:
    task, project = job.state.task, job.executions.runner.project
    examples = tuple(find_examples(task.description, task.solution))
    target = find_target(task, job.state.suite, project, examples, Draft("", "draft.py", ""))
    baseline = untouched(target, job.state.original_solution)
    existing = (baseline.files[task.solution] or b"").decode(errors="replace") if target.module else ""
    if existing:  # one that holds already may show the bug, and no prompt may ask for that
        examples = tuple(e for e in examples if not holds_already(e, target, job.executions, baseline))
    hidden = {job.state.suite, *leave_out, *(path for path, kept in baseline.files.items() if kept is None)}
    return TaskFacts(
        description=parse_answers(job.stored.answers).clarify(task.description),
        target=target,
        examples=examples,
        functions=find_functions(task.description) if target.module else (),
        prohibitions=find_prohibitions(task.description),
        survey=_without(_survey(task, project.python), hidden),
        existing=existing.lstrip("\ufeff").replace("\r\n", "\n"),
    )


def _survey(task: Task, python: Path) -> Survey:
    """TestGen's own dependencies say nothing about the task, unless it names them."""
    survey = survey_workspace(task, python)
    if python.absolute().parent != Path(sys.executable).parent:
        return survey
    words = set(re.findall(r"[\w-]+", task.description.lower()))
    return replace(survey, packages={name: v for name, v in survey.packages.items() if name in words})


def _without(survey: Survey, hidden: set[str]) -> Survey:
    """An earlier attempt would sway the witnesses, and TestGen's own files would change every prompt."""
    return replace(
        survey,
        files=tuple(path for path in survey.files if path not in hidden),
        inputs=tuple(file for file in survey.inputs if file.path not in hidden),
        solution_text=None if survey.solution in hidden else survey.solution_text,
    )
