"""The `generate` and `answer` commands: each checks what it can first, writes the suite, and saves the run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path

from testgen.assumptions import render_markdown
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.parts import find_parts
from testgen.generation.authors.calling import Caller, open_models
from testgen.generation.pipeline import generate_suite, renew_witnesses
from testgen.generation.repository.context import ProjectCode
from testgen.generation.repository.pipeline import RepositoryAuthor, generate_in_repository
from testgen.generation.result import (
    GenerateReport,
    Generation,
    after_answer,
    report_of,
    to_records,
)
from testgen.store import Store, StoredRun
from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Listener, Stage, both, ignore
from testgen.support.files import read_bytes, write_atomic
from testgen.tasks.kinds import task_type
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.vetting.job import MAX_ASKED, Ask, VetJob, open_job
from testgen.vetting.report import VetReport
from testgen.vetting.review.rounds import save_rounds
from testgen.vetting.saved import VetInputs, load_inputs, load_report
from testgen.vetting.suite.files import check_writable, first_suite_name, free_suite_name
from testgen.vetting.vet import Vetting
from testgen.workspace import Change

DEFAULT_MODEL = "local"


@dataclass(frozen=True)
class GenerateOptions:
    """What the user asks of one run, beyond the task and the settings."""

    task_id: str
    task_type: str | None
    """None leaves it to be read from the description."""
    answers: Mapping[str, str]
    seed: int
    cache: bool
    record: Path | None
    leave_out: Sequence[str]
    out: str | None
    """Where the suite goes, if that is outside the workspace."""
    force: bool
    one_file: bool
    """The user has said where the solution goes."""


@dataclass(frozen=True)
class Origin:
    """What `answer` needs to have further witnesses written. It names an endpoint, so it is never committed."""

    run_id: str
    model: str
    base_url: str | None
    task_type: str
    interface: str


def generate_task(
    state: TaskState, settings: Settings, options: GenerateOptions, ask: Ask | None, listener: Listener
) -> GenerateReport:
    """All that could refuse the result is tried before a token is spent."""
    state = _with_suite_near_the_report(state, settings, options)
    check_writable(state, options.out, force=options.force)
    _check_folders(state.task.workspace / (options.out or state.suite), state.folder / "task.json")
    model, kind = settings.model or DEFAULT_MODEL, options.task_type or task_type(state.task.description)
    with Store("write") as store:
        config = store.configs.in_force(model, kind)
        tell = both(listener, store.events.listener(options.task_id))
        with (
            open_job(state, settings, options.leave_out, _without_stages(listener)) as job,
            # The stored configuration names the model, and may name another for reflection.
            open_models(
                config,
                replace(settings, model=None),
                cache=options.cache,
                record=options.record,
                listener=tell,
            ) as models,
        ):
            job.add_answers(options.answers)
            code = ProjectCode(job, options.leave_out)
            _check_framework(job)
            # Only Python has a way of its own for one file.
            in_repository = state.suite.endswith(TREE_SUFFIXES) or (
                not options.one_file and code.is_the_task()
            )
            made = (partial(generate_in_repository, code) if in_repository else generate_suite)(
                job, config, models, seed=options.seed, ask=ask, leave_out=options.leave_out, listener=tell
            )
            check_writable(job.state, options.out, force=options.force)  # minutes have passed
            vetted = job.commit(replace(made.inputs, out=options.out), made.vetting, force=options.force)
        run = _save(store, made, state, replace(options, task_type=kind), model)
    origin = Origin(run.run_id, model, settings.base_url, kind, made.assumptions.interface)
    warnings = _keep_with_task(state, made, origin, force=options.force)
    return report_of(replace(made, warnings=(*made.warnings, *warnings)), vetted, run.run_id)


def answer_task(
    state: TaskState,
    settings: Settings,
    answers: Mapping[str, str],
    *,
    like: Change | None = None,
    limit: int = MAX_ASKED,
    force: bool = False,
    ask: Ask | None = None,
    listener: Listener = ignore,
) -> VetReport:
    """Answer questions by id, call or test, or `like` a solution, and write the suite again."""
    inputs = load_inputs(state)
    given = _by_question(answers, load_report(state) or {})
    check_writable(state, inputs.out, force=force)
    # Only `generate` distrusts quotes, so a later `vet` has made the draft the user's own.
    origin = None if inputs.policy.trust_quotes else load_origin(state)
    with open_job(state, settings, inputs.leave_out, _without_stages(listener)) as job:
        before = job.stored
        job.add_answers(given, inputs)
        vetting = job.vet_like(inputs, like, limit) if like else job.vet_asking(inputs, ask)
        check_writable(state, inputs.out, force=force)  # an agent may have locked the suite meanwhile
        report = job.commit(inputs, vetting, force=force)
        if origin and job.stored != before and vetting.needs_witnesses:
            inputs, vetting = _with_new_witnesses(job, inputs, origin, settings, listener)
            report = job.commit(inputs, vetting, force=force)
    if origin and job.stored != before:
        with Store("write") as store:
            if (run := store.runs.get(origin.run_id)) and (trajectory := store.runs.trajectory(run)):
                store.runs.revise(*after_answer(run, trajectory, vetting, report, inputs))
    return report


def _with_suite_near_the_report(state: TaskState, settings: Settings, options: GenerateOptions) -> TaskState:
    """Where nobody has named a file, the code that the report bears on decides the language and the package."""
    root = state.task.workspace
    is_open = state.task.solution == DEFAULT_SOLUTION and not (state.solution_existed or options.one_file)
    if (
        not is_open
        or (root / state.suite).exists()
        or state.suite != first_suite_name(state.task, settings.framework)
    ):
        return state
    if not (parts := [part for part in find_parts(root)[0] if part.framework]):
        return state
    with open_job(state, settings, options.leave_out) as job:
        code, framework = ProjectCode(job, options.leave_out), job.executions.framework
        path = code.likeliest_file() if state.suite.endswith(TREE_SUFFIXES) or code.is_the_task() else ""
    is_chosen = settings.framework or settings.test_command
    is_tested = any(part.holds(path) and path.endswith(part.suffixes) for part in parts)
    if not is_tested or (is_chosen and not path.endswith(framework.suffixes)):
        return state
    return replace(state, suite=free_suite_name(root, state.task.name, [path]))


def _check_framework(job: VetJob) -> None:
    framework, suite = job.executions.framework, job.state.suite
    if "listing" in framework.lacks or not suite.endswith(framework.suffixes):
        is_chosen = (
            framework.project.framework or framework.project.test_command or "listing" in framework.lacks
        )
        found = (
            ""
            if is_chosen
            else " No go.mod, Cargo.toml or test script in package.json says how it would run."
        )
        raise InputError(
            f"{suite}: TestGen cannot generate it under {framework.name}.{found} Name its framework with "
            "--framework, or lock tests of your own with `testgen lock --tests FILE`."
        )


def _keep_with_task(state: TaskState, generation: Generation, origin: Origin, *, force: bool) -> list[str]:
    """Gives a warning if assumptions that someone else wrote are in the way."""
    save_rounds(state, generation.reviews)
    write_record(state.private / "origin.json", **asdict(origin))
    shown, copy = state.folder / "assumptions.md", state.private / "assumptions.md"
    if shown.exists() and not force and not (copy.exists() and read_bytes(copy) == read_bytes(shown)):
        where = shown.relative_to(state.task.workspace)
        return [f"{where} was not written by this machine's last run, so it is kept. --force replaces it."]
    for path in (shown, copy):
        write_atomic(path, render_markdown(generation.assumptions))
    return []


def load_origin(state: TaskState) -> Origin | None:
    """None for a task whose suite did not come from `generate` on this machine."""
    path = state.private / "origin.json"
    if not path.exists():
        return None
    record = read_record(path)
    try:
        return Origin(*(record[field.name] for field in fields(Origin)))
    except KeyError:
        raise damaged(path) from None


def _by_question(answers: Mapping[str, str], report: Mapping[str, object]) -> dict[str, str]:
    asked = report.get("asked")
    keys = asked if isinstance(asked, dict) else {}
    for key in answers:
        if key.lower() not in keys and "(" not in key and "::" not in key:
            raise InputError(f"There is no question {key}. `testgen answer` lists the open ones.")
    return {keys.get(key.lower(), key): value for key, value in answers.items()}


def _with_new_witnesses(
    job: VetJob, inputs: VetInputs, origin: Origin, settings: Settings, listener: Listener
) -> tuple[VetInputs, Vetting]:
    """Vet again, with witnesses that know the answers."""
    with Store() as store:
        config = store.configs.in_force(origin.model, origin.task_type)
    settings = replace(settings, model=None, base_url=origin.base_url)
    try:
        with open_models(config, settings, listener=listener) as models:
            caller = Caller(config, 0, listener, one_at_a_time=models.one_at_a_time)
            if inputs.in_repository:
                editor = RepositoryAuthor(
                    job, ProjectCode(job, inputs.leave_out), config, models.primary, caller, origin.interface
                )
                inputs = editor.with_more_witnesses(inputs)
            else:
                inputs = renew_witnesses(job, inputs, origin.interface, config, models.primary, caller)
            warnings = caller.warnings
    except (ModelError, InputError) as error:
        warnings = [f"The answer is kept, but no new witnesses could be written. {error}"]
    vetting = job.vet(inputs)
    return inputs, replace(vetting, warnings=[*vetting.warnings, *warnings])


def _save(
    store: Store, made: Generation, state: TaskState, options: GenerateOptions, model: str
) -> StoredRun:
    run, trajectory = to_records(
        made, task_id=options.task_id, task_type=options.task_type or "", model=model, seed=options.seed
    )
    run = replace(run, workspace=str(state.task.workspace), task_folder=state.folder.name)
    return store.runs.save(run, trajectory, made.config)


def _check_folders(*files: Path) -> None:
    for path in files:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(
                f"{path}: cannot be written, as {folder} is not a writable folder. Check the path."
            )


def _without_stages(listener: Listener) -> Listener:
    """Vetting runs many times in one generation, so its own stages would drown the others."""
    return lambda event: None if isinstance(event, Stage) else listener(event)
