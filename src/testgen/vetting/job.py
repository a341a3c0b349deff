"""Vetting as a step in a task's life: it keeps answers and executions, and writes the suite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.runner import Runner
from testgen.frameworks.python.suites.assembly import is_unedited_suite
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.support.files import read_text, write_atomic
from testgen.tasks import Description, Task, guess_solution
from testgen.tasks.layout import DEFAULT_SOLUTION, default_suite, inside, solution_path
from testgen.tasks.state import TaskState, find_task, new_task
from testgen.vetting.executions import Executions
from testgen.vetting.questions.answers import canonical_key
from testgen.vetting.questions.question import Question
from testgen.vetting.report import VetReport, make_report
from testgen.vetting.saved import StoredAnswers, VetInputs, load_answers, save_answers, save_vetting
from testgen.vetting.vet import Materials, Vetting, vet_draft
from testgen.workspace import Project
from testgen.workspace.interpreter import find_python

MAX_ASKED = 3
Ask = Callable[[Question], str | None]
"""Puts a question to a person. None means that they want no more questions."""


def task_for(
    description: Description, workspace: Path, settings: Settings, out: str | Path | None = None
) -> TaskState:
    """The open task with this description, or a new one. Nothing is written yet."""
    known = find_task(workspace, description.text)
    guessed = known.task.solution if known else guess_solution(description.text, workspace)
    solution = solution_path(workspace, settings.solution or guessed or DEFAULT_SOLUTION)
    task = Task(known.task.name if known else description.name, description.text, workspace, solution)
    chosen = inside(workspace, out) if out else None
    suite = chosen or (known.suite if known else _free_suite_name(workspace, task.name))
    if suite == solution or not str(out or suite).endswith(".py"):
        raise InputError(f"--out {out}: the suite needs a .py file of its own. Choose another name.")
    if known and (known.task.solution == solution or known.lock_file.exists()):
        return replace(known, task=task, suite=suite)
    state = new_task(task, suite)
    return replace(state, folder=known.folder, key=known.key) if known else state


def check_writable(state: TaskState, out: str | None, *, force: bool) -> None:
    """Refuse, before any work is done, to replace a suite that is locked or that a person wrote."""
    path = state.task.workspace / (out or state.suite)
    if path.is_dir():
        raise InputError(f"{out or state.suite}: this is a folder. Name a file for the suite with --out.")
    if force or not path.exists():
        return
    if state.lock_file.exists() and not out:
        raise InputError(
            f"{state.suite}: it is locked. Contest a test with `testgen appeal`, or use --force."
        )
    if not _is_replaceable(path):
        raise InputError(
            f"{out or state.suite}: TestGen did not write it, or it was edited since. "
            "Choose another file with --out, or replace it with --force."
        )


@contextmanager
def open_job(
    state: TaskState, settings: Settings, leave_out: Sequence[str] = (), listener: Listener = ignore
) -> Iterator["VetJob"]:
    workspace = state.task.workspace
    project = Project(workspace, find_python(workspace, settings.python))
    # Solutions are laid over the copy, so what the workspace holds in their place must not void the memory.
    omitted = [state.suite, state.task.solution, *leave_out]
    sandbox = open_sandbox(settings.sandbox)
    with Runner(
        project, sandbox, test_timeout=settings.test_timeout, listener=listener, leave_out=omitted
    ) as runner:
        cache = state.private / "executions.json"
        yield VetJob(state, Executions(runner, cache, salt=str(settings.test_timeout)), load_answers(state))


@dataclass
class VetJob:
    """One task and one warm runner, for any number of rounds of vetting."""

    state: TaskState
    executions: Executions
    stored: StoredAnswers

    def add_answers(self, answers: Mapping[str, str], inputs: VetInputs | None = None) -> None:
        added = {canonical_key(key): value for key, value in answers.items()}
        digests = self._digests(added, inputs) if inputs else {}
        self.stored = StoredAnswers(self.stored.answers | added, self.stored.tests | digests)

    def vet(self, inputs: VetInputs) -> Vetting:
        current = self._digests(self.stored.tests, inputs)
        stale = {key for key, digest in self.stored.tests.items() if current.get(key) != digest}
        answers = {key: value for key, value in self.stored.answers.items() if key not in stale}
        state = self.state
        materials = Materials(
            state.task,
            state.suite,
            inputs.draft,
            inputs.draft_name,
            inputs.witnesses,
            answers,
            state.original_solution,
        )
        return vet_draft(materials, self.executions, inputs.policy)

    def vet_asking(self, inputs: VetInputs, ask: Ask | None) -> Vetting:
        """Vet, and again after each answer, since one answer often settles the next question too."""
        vetting = self.vet(inputs)
        for _ in range(MAX_ASKED):
            if not ask or not vetting.questions or (answer := ask(vetting.questions[0])) is None:
                break
            self.add_answers({vetting.questions[0].key: answer}, inputs)
            self._keep_answers()
            vetting = self.vet(inputs)
        return vetting

    def commit(self, inputs: VetInputs, vetting: Vetting) -> VetReport:
        """Write the suite, and keep what the task's later steps need."""
        report = make_report(vetting, inputs.out or self.state.suite)
        save_vetting(self.state, inputs, vetting, report)
        self.executions.save()
        self._keep_answers()
        write_atomic(self.state.task.workspace / report.suite, vetting.suite)
        return report

    def _keep_answers(self) -> None:
        self.state.activate()
        if self.stored.answers:
            save_answers(self.state, self.stored)

    def _digests(self, keys: Mapping[str, str], inputs: VetInputs) -> dict[str, str]:
        prefix = f"{inputs.draft_name}::"
        names = {key: key.removeprefix(prefix).partition("[")[0] for key in keys if key.startswith(prefix)}
        functions = Draft(inputs.draft, inputs.draft_name, "").functions if names else {}
        return {key: functions[name].digest for key, name in names.items() if name in functions}


def _is_replaceable(path: Path) -> bool:
    try:
        text = read_text(path, limit=50_000_000)
    except InputError:
        return False
    return is_unedited_suite(text)


def _free_suite_name(workspace: Path, name: str) -> str:
    """A project's own test_<task>.py is no reason to fail: the suite goes beside it."""
    suite = default_suite(workspace, name)
    taken = "/" in suite and (workspace / suite).exists() and not _is_replaceable(workspace / suite)
    return default_suite(workspace, f"{name}_testgen") if taken else suite
