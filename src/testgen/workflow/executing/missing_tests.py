"""Write tests from the requirements, in a copy of the project from which the tested functions' bodies are gone."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

from testgen.frameworks.choose import choose_framework
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.python.suites.assembly import write_suite
from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import DRAFT_NAME, generate_suite
from testgen.generation.repository.context import ProjectCode
from testgen.generation.repository.pipeline import generate_in_repository
from testgen.generation.templates import fenced
from testgen.models import Budget, Metered
from testgen.support.config import home
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError, ModelError, RunnerError
from testgen.support.events import Event, Stage
from testgen.support.files import write_atomic
from testgen.support.scratch import Scratch
from testgen.tasks.examples import find_examples
from testgen.tasks.layout import inside
from testgen.tasks.records import Task
from testgen.tasks.state import new_task
from testgen.vetting.base import untouched
from testgen.vetting.job import VetJob, open_job
from testgen.vetting.materials import Policy
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Vetting
from testgen.workflow.definitions import FunctionDefinition, Module, read_module, skeleton
from testgen.workflow.executing.job import Job, NewTests
from testgen.workflow.executing.tree_tests import FileGroup, write_into
from testgen.workflow.paths import CodeTarget, holding_tests, is_source, parse_target
from testgen.workflow.sessions.tasks import SessionTask
from testgen.workflow.testing import Tester
from testgen.workflow.testing.frameworks import for_language
from testgen.workflow.text import one_line
from testgen.workspace.copying import snapshot_of
from testgen.workspace.listing import list_files

MAX_FILES = 100
_MAX_CALLERS = 3
MAX_GENERATED = 10
"""Groups of functions for which a model writes tests in one task. The rest get their examples."""
_QUESTIONS_SHOWN = 2


@dataclass(frozen=True)
class FunctionGroup:
    """Functions of one module that call each other or share a class, and so are tested together."""

    path: str
    module: Module
    functions: tuple[FunctionDefinition, ...]
    has_gap: bool
    requirements: tuple[str, ...] = ()

    @property
    def specified(self) -> list[FunctionDefinition]:
        """Those of which something is required. A private one is tested through its callers, if any is."""
        words = _words(self.requirements)
        found = [f for f in self.functions if f.docstring or not words.isdisjoint(f.name.split("."))]
        public = [function for function in self.functions if _is_public(function)]
        return [f for f in found if _is_public(f)] or found or (public if self.requirements else [])

    @property
    def label(self) -> str:
        return f"{self.path}:{', '.join(f.name for f in self.specified or self.functions)}"

    @property
    def description(self) -> str:
        """All that the drafter and the witnesses are told."""
        names = ", ".join(
            f"`{name}`" for name in dict.fromkeys(f.name.partition(".")[0] for f in self.specified)
        )
        others = len(self.specified) < len(self.functions)
        warning = " Do not call other functions that raise NotImplementedError." if others else ""
        code = fenced(skeleton(self.specified), "python")
        return "\n\n".join([f"Implement {names}.{warning}", code, *self.requirements]) + "\n"


def targets_of(task: SessionTask, root: Path, files: Sequence[str]) -> tuple[list[CodeTarget], list[str]]:
    """The task's source files, folders opened up; and what it names outside the project."""
    parsed = {text: parse_target(text, root) for text in (*task.targets, *task.focus_paths)}
    named = [target for text in task.targets if (target := parsed[text]) and is_source(root, target.file)]
    focus = [target.file for text in task.focus_paths if (target := parsed[text])]
    below = tuple("" if path == "." else f"{path}/" for path in focus)
    within = [
        CodeTarget(path)
        for path in files
        if is_source(root, path) and (path in focus or path.startswith(below))
    ]
    return named or within[:MAX_FILES], [text for text, target in parsed.items() if target is None]


def with_gaps(task: SessionTask, targets: Sequence[CodeTarget], root: Path) -> Sequence[CodeTarget]:
    """Without an analysis, all of them."""
    return targets if task.gaps is None else list(filter(None, (parse_target(t, root) for t in task.gaps)))


def find_groups(
    task: SessionTask, targets: Sequence[CodeTarget], root: Path, requirements: Sequence[str]
) -> list[FunctionGroup]:
    lacking, groups = with_gaps(task, targets, root), []
    for path in dict.fromkeys(target.file for target in targets):
        if module := read_module(root, path):
            with_gap = _named(module, path, lacking)
            for group in _grouped(module, _with_callers(module, _named(module, path, targets))):
                groups.append(FunctionGroup(path, module, group, any(f in with_gap for f in group)))
    return [
        FunctionGroup(g.path, g.module, g.functions, g.has_gap, tuple(_about(g, groups, requirements)))
        for g in groups
    ]


def _named(module: Module, path: str, targets: Sequence[CodeTarget]) -> list[FunctionDefinition]:
    names = {target.function for target in targets if target.file == path}
    return [f for f in module.functions if not names.isdisjoint(("", f.name, *f.name.split(".")))]


def _with_callers(module: Module, functions: Sequence[FunctionDefinition]) -> list[FunctionDefinition]:
    """A helper that promises nothing can only be judged by the documented functions that it serves."""
    documented = [f for f in module.functions if f.docstring and _is_public(f)]
    helpers = [function for function in functions if function not in documented]
    reach = {f: module.reached_from(f.uses) for f in documented} if helpers else {}
    callers = [c for helper in helpers for c in [f for f in reach if helper in reach[f]][:_MAX_CALLERS]]
    return [function for function in module.functions if function in functions or function in callers]


def _grouped(module: Module, functions: Sequence[FunctionDefinition]) -> list[tuple[FunctionDefinition, ...]]:
    groups: list[set[FunctionDefinition]] = []
    for function in functions:
        kin = {function, *module.reached_from(function.uses)}.intersection(functions)
        kin |= {f for f in functions if (f.owner and f.owner is function.owner) or f.name == function.name}
        joined = kin.union(*(group for group in groups if group & kin))
        groups = [*(group for group in groups if not group & kin), joined]
    return [tuple(function for function in functions if function in group) for group in groups]


def _about(
    group: FunctionGroup, groups: Sequence[FunctionGroup], requirements: Sequence[str]
) -> Iterator[str]:
    """A requirement belongs to the functions that it names. One that names none, to its file's or the only ones."""
    for requirement in requirements:
        words = _words([requirement])
        named = [g for g in groups if any(not words.isdisjoint(f.name.split(".")) for f in g.functions)]
        by_file = [g for g in groups if PurePosixPath(g.path).name in requirement]
        if group in (named or by_file or (groups if len(groups) == 1 else [])):
            yield requirement


def _is_public(function: FunctionDefinition) -> bool:
    return not function.node.name.startswith("_") or function.node.name.endswith("__")


def _words(texts: Sequence[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts), re.ASCII))


def write_missing_tests(
    job: Job, tester: Tester, groups: Sequence[FunctionGroup], files: Sequence[FileGroup], done: Sequence[str]
) -> Iterator[NewTests]:
    """Each suite is in the project by the time that it is yielded. `done` are the labels to pass over."""
    modelled = [*(group for group in groups if group.has_gap and group.specified), *files][:MAX_GENERATED]
    with ExitStack() as stack:
        writer = _Writer(job, tester, groups, stack)
        for group in (group for group in groups if group.label not in done):
            with_model = group in modelled and job.options.models is not None
            if not group.specified:
                yield NewTests(
                    subject=group.label, note="No requirement or docstring says what it should do."
                )
            elif with_model or find_examples(group.description, group.path):
                job.listener(Stage(f"Writing tests for {group.label}"))
                yield writer.write(group, with_model=with_model)
            elif group.has_gap:
                yield NewTests(subject=group.label, note="It has no examples, and no model was asked.")
        for file in (file for file in files if file.label not in done):
            with_model = file in modelled and job.options.models is not None
            if with_model or file.has_examples:
                job.listener(Stage(f"Writing tests for {file.label}"))
                yield writer.write(file, with_model=with_model)


class _Writer:
    def __init__(self, job: Job, tester: Tester, groups: Sequence[FunctionGroup], stack: ExitStack) -> None:
        self._job, self._tester, self._groups, self._stack = job, tester, groups, stack
        self._calls = Budget()

    def write(self, group: FunctionGroup | FileGroup, *, with_model: bool) -> NewTests:
        root = self._tester.root
        suite = group.free_suite(root) if isinstance(group, FileGroup) else self._free_name(group)
        try:
            with self._open(group, suite) as job:
                vetting, note = self._generate(job) if with_model else (None, "")
                # In other languages than Python an example counts as a quote, and no model has a say here.
                policy = Policy(trust_quotes=isinstance(group, FileGroup))
                vetting = vetting or job.vet(VetInputs("", DRAFT_NAME, [], policy))
        except (InputError, RunnerError) as error:
            return NewTests(subject=group.label, note=one_line(str(error)))
        questions = [f"{q.key}: {' or '.join(q.options)}?" for q in vetting.questions[:_QUESTIONS_SHOWN]]
        if not vetting.ok:
            return NewTests(
                subject=group.label, note=note or "No test was well enough backed.", questions=questions
            )
        if isinstance(group, FileGroup):
            suite = write_into(root, vetting)
        else:
            write_atomic(root / suite, vetting.suite)
        evidence = Counter[str](test.evidence for test in vetting.blocking)
        return NewTests(subject=group.label, suite=suite, evidence=evidence, note=note, questions=questions)

    def _generate(self, job: VetJob) -> tuple[Vetting | None, str]:
        """A model that the user named has to answer. If its answers are of no use, the examples still are."""
        try:
            config, models = self._models
            if job.state.suite.endswith(TREE_SUFFIXES):
                code = ProjectCode(job, ())
                made = generate_in_repository(
                    code, job, config, models, seed=0, ask=None, leave_out=(), listener=self._tell
                )
                return made.vetting, ""
            made = generate_suite(job, config, models, listener=self._tell)
            return _unshortened(made.vetting, job.state.original_solution), ""
        except (ModelError, InputError) as error:
            if self._tester.settings.model and not self._calls.usage.calls:
                raise ModelError(str(error)) from None
            return None, f"Only its examples were used. {one_line(str(error))}"

    @cached_property
    def _models(self) -> tuple[GeneratorConfig, Models]:
        assert self._job.options.models
        config, models = self._stack.enter_context(self._job.options.models())
        return config, replace(models, primary=Metered(models.primary, self._calls))

    @contextmanager
    def _open(self, group: FunctionGroup | FileGroup, suite: str) -> Iterator[VetJob]:
        project = self._tester.project
        settings = replace(
            self._tester.settings_for(group.path),
            python=str(project.python),
            env_file=tuple(inside(project.root, path) or str(path) for path in project.env_files),
        )
        with ExitStack() as stack:
            if isinstance(group, FileGroup):
                name, copied = group.name, self._copy / group.path
                write_atomic(copied, group.module.without_bodies(group.functions))
                stack.callback(
                    write_atomic, copied, group.module.data
                )  # the next file's witnesses may need it
            else:
                self._hide_python(group)
                name = _identifier(group)
                settings = replace(settings, framework=choose_framework(for_language(project, suite)).name)
            task = Task(name, group.description, self._copy, group.path)
            yield stack.enter_context(open_job(new_task(task, suite), settings))

    def _hide_python(self, group: FunctionGroup) -> None:
        for path, module in {other.path: other.module for other in self._groups}.items():
            wanted = {
                function for other in self._groups if other.path == path for function in other.functions
            }
            hidden = wanted - set(module.run_on_import()) | wanted.intersection(group.functions)
            write_atomic(self._copy / path, module.without_bodies(hidden))

    @cached_property
    def _copy(self) -> Path:
        """Without `.workflow/`, whose summaries may quote the code."""
        scratch = self._stack.enter_context(Scratch())
        copy = scratch / "workspace"
        snapshot_of(self._tester.project, [".workflow", inside(self._tester.root, home()) or ""]).copy_to(
            copy
        )
        return copy

    def _free_name(self, group: FunctionGroup) -> str:
        """Beside the project's own tests."""
        root, name = self._tester.root, _identifier(group)
        tests = (path for path in holding_tests(root, list_files(root)) if path.endswith(".py"))
        folders = Counter(posixpath.dirname(path) for path in tests if inside(root, path) == path)
        usual = [
            folder
            for folder in ("tests", "test")
            if inside(root, folder) == folder and (root / folder).is_dir()
        ]
        folder = next(iter(usual + [folder for folder, _ in folders.most_common(1)]), "")
        names = (f"test_{name}_requirements{f'_{n}' if n > 1 else ''}.py" for n in count(1))
        paths = (posixpath.join(folder, name) for name in names)
        return next(path for path in paths if inside(root, path) == path and not (root / path).exists())

    def _tell(self, event: Event) -> None:
        self._job.listener(Stage(f"  {event.title}") if isinstance(event, Stage) else event)


def _unshortened(vetting: Vetting, original: bytes | None) -> Vetting:
    """A backed test that adds nothing against a witness's mutants may be the very one that the real code fails."""
    tests = [replace(test, dropped=False) if test.believed else test for test in vetting.tests]
    baseline = untouched(vetting.target, original)
    return replace(vetting, tests=tests, suite=write_suite(vetting.draft, tests, vetting.target, baseline))


def _identifier(group: FunctionGroup) -> str:
    name = group.specified[0].name.partition(".")[0]
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()[:60] or "code"
