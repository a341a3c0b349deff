"""Write tests from the requirements, in a copy of the project from which the suspects' bodies are gone."""

import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

from testgen.frameworks.choose import choose_framework
from testgen.frameworks.python.suites.assembly import write_suite
from testgen.generation import Models, generate_suite
from testgen.generation.pipeline import DRAFT_NAME
from testgen.models import Budget, Metered
from testgen.support.config import home
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError, ModelError, RunnerError
from testgen.support.events import Event, Stage
from testgen.support.files import write_atomic
from testgen.tasks import Task, find_examples
from testgen.tasks.layout import inside
from testgen.tasks.state import new_task
from testgen.vetting.base import untouched
from testgen.vetting.job import VetJob, open_job
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Policy, Vetting
from testgen.workflow.executing.records import Job, NewTests
from testgen.workflow.executing.suspects import FunctionGroup
from testgen.workflow.paths import holding_tests
from testgen.workflow.testing import Tester
from testgen.workflow.testing.frameworks import for_python
from testgen.workflow.text import one_line
from testgen.workspace.copying import snapshot_of
from testgen.workspace.listing import list_files

MAX_GENERATED = 10
"""Groups of functions for which a model writes tests in one task. The rest get their examples."""
_QUESTIONS_SHOWN = 2


def write_missing_tests(
    job: Job, tester: Tester, groups: Sequence[FunctionGroup], done: Sequence[str]
) -> Iterator[NewTests]:
    """Each suite is in the project by the time that it is yielded. `done` are the labels to pass over."""
    modelled = [group for group in groups if group.has_gap and group.specified][:MAX_GENERATED]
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


class _Writer:
    def __init__(self, job: Job, tester: Tester, groups: Sequence[FunctionGroup], stack: ExitStack) -> None:
        self._job, self._tester, self._groups, self._stack = job, tester, groups, stack
        self._calls = Budget()

    def write(self, group: FunctionGroup, *, with_model: bool) -> NewTests:
        suite = self._free_name(group)
        try:
            with self._open(group, suite) as job:
                vetting, note = self._generate(job) if with_model else (None, "")
                vetting = vetting or job.vet(VetInputs("", DRAFT_NAME, [], Policy(trust_quotes=False)))
        except (InputError, RunnerError) as error:
            return NewTests(subject=group.label, note=one_line(str(error)))
        questions = [f"{q.key}: {' or '.join(q.options)}?" for q in vetting.questions[:_QUESTIONS_SHOWN]]
        if not vetting.ok:
            return NewTests(
                subject=group.label, note=note or "No test was well enough backed.", questions=questions
            )
        write_atomic(self._tester.root / suite, vetting.suite)
        evidence = Counter[str](test.evidence for test in vetting.blocking)
        return NewTests(subject=group.label, suite=suite, evidence=evidence, note=note, questions=questions)

    def _generate(self, job: VetJob) -> tuple[Vetting | None, str]:
        """A model that the user named has to answer. If its answers are of no use, the examples still are."""
        try:
            config, models = self._models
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
    def _open(self, group: FunctionGroup, suite: str) -> Iterator[VetJob]:
        for path, module in {other.path: other.module for other in self._groups}.items():
            wanted = {
                function for other in self._groups if other.path == path for function in other.functions
            }
            hidden = wanted - set(module.run_on_import()) | wanted.intersection(group.functions)
            write_atomic(self._copy / path, module.without_bodies(hidden))
        task = Task(_identifier(group), group.description, self._copy, group.path)
        project = for_python(self._tester.project)
        settings = replace(
            self._tester.python_settings,
            python=str(project.python),
            framework=choose_framework(project).name,
            env_file=tuple(inside(project.root, path) or str(path) for path in project.env_files),
        )
        with open_job(new_task(task, suite), settings) as job:
            yield job

    @cached_property
    def _copy(self) -> Path:
        """Without `.workflow/`, whose summaries may quote the code."""
        scratch = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="testgen-"))
        copy = Path(scratch).resolve() / "workspace"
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
