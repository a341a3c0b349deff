"""The Python API. The command line calls these same functions."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.support.config import load_settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.support.files import STDIN, read_text
from testgen.tasks import Description, read_description
from testgen.tasks.layout import inside
from testgen.tasks.state import find_task, require_task
from testgen.vetting.job import Ask, check_writable, open_job, task_for
from testgen.vetting.questions.answers import read_answers
from testgen.vetting.report import VetReport
from testgen.vetting.saved import VetInputs, load_report
from testgen.vetting.vet import Policy
from testgen.vetting.witnesses import task_witnesses

if TYPE_CHECKING:
    from testgen.generation import GenerateReport

PathLike = str | Path
_NO_WITNESSES = (
    "The last vetting had witnesses and this one has none, so no test is agreed any more. "
    "Vet again with --witnesses DIR."
)


def generate(
    task: PathLike | None = None,
    *,
    suite: PathLike | None = None,
    task_id: str | None = None,
    task_type: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    answers: PathLike | Mapping[str, str] | None = None,
    out: PathLike | None = None,
    solution: PathLike | None = None,
    seed: int = 0,
    record: PathLike | None = None,
    cache: bool = True,
    token_budget: int | None = None,
    time_budget: float | None = None,
    force: bool = False,
    workspace: PathLike = ".",
    python: PathLike | None = None,
    sandbox: str | None = None,
    ask: Ask | None = None,
    listener: Listener = ignore,
) -> "GenerateReport":
    """Turn a description into a vetted suite, write it, and save the run.

    Give either `task`, a file, or `suite`, a task set. Without `task_id`, one of its tasks is picked at
    random. A suite with no blocking test is written too, and its report is not `ok`.
    """
    from testgen.generation import job, starting_files

    root = _workspace(workspace)
    if (task is None) == (suite is None) or (task_id and suite is None):
        raise InputError("Give either a task file, or --suite with --task ID or --random.")
    _one_from_stdin(task, suite, answers)
    budgets = {"token_budget": token_budget, "time_budget": time_budget}
    settings = load_settings(
        root, model=model, base_url=base_url, solution=solution, python=python, sandbox=sandbox, **budgets
    )
    given, kind = _answers(answers), job.known_type(task_type)
    if suite is None:
        description = read_description(task or "")
    else:
        entry = starting_files.choose_task(Path(suite), task_id, listener)
        if not find_task(root, entry.description):  # work that has begun on the files stays
            starting_files.lay_out(entry, root, force=force)
        description, task_id = Description(entry.name, entry.description), entry.id
        settings = replace(settings, solution=settings.solution or entry.solution)
    state = task_for(description, root, settings, out)
    replayed = (settings.model or "").partition("replay:")[2]
    materials = [path for path in (suite, answers, record, replayed) if path and isinstance(path, str | Path)]
    order = job.Order(
        task_id=task_id or state.task.name,
        task_type=kind,
        answers=given,
        seed=seed,
        cache=cache,
        record=Path(record) if record else None,
        leave_out=[relative for path in materials if (relative := _in(root, path))],
        out=str(out) if out and not inside(root, out) else None,
        force=force,
    )
    return job.generate_task(state, settings, order, ask, listener)


def vet(
    task: PathLike,
    tests: PathLike,
    *,
    witnesses: PathLike | None = None,
    answers: PathLike | Mapping[str, str] | None = None,
    out: PathLike | None = None,
    solution: PathLike | None = None,
    minimize: bool = False,
    force: bool = False,
    workspace: PathLike = ".",
    python: PathLike | None = None,
    sandbox: str | None = None,
    ask: Ask | None = None,
    listener: Listener = ignore,
) -> VetReport:
    """Vet the draft in `tests` against the task's examples and witnesses, and write the suite.

    `out` and `solution` are relative to the workspace, and the other paths to the current folder.
    No model is called. A suite with no blocking test is written too, and its report is not `ok`.
    """
    root = _workspace(workspace)
    _one_from_stdin(task, tests, answers)
    settings = load_settings(root, solution=solution, python=python, sandbox=sandbox)
    state = task_for(read_description(task), root, settings, out)
    materials = [path for path in (task, tests, witnesses, answers) if isinstance(path, str | Path)]
    inputs = VetInputs(
        draft=read_text(tests),
        draft_name="draft.py" if str(tests) == STDIN else _in(root, tests) or Path(tests).name,
        witnesses=task_witnesses(state, witnesses),
        policy=Policy(minimize=minimize),
        leave_out=[relative for path in materials[1:] if (relative := _in(root, path))],
        out=str(out) if out and not inside(root, out) else None,
    )
    given = _answers(answers)
    check_writable(state, inputs.out, force=force)
    forgotten = witnesses is None and not inputs.witnesses and (load_report(state) or {}).get("witnesses")
    with open_job(state, settings, inputs.leave_out, listener) as job:
        job.add_answers(given, inputs)
        vetting = job.vet_asking(inputs, ask)
        if forgotten:
            vetting = replace(vetting, warnings=[*vetting.warnings, _NO_WITNESSES])
        return job.commit(inputs, vetting)


def answer(
    answers: PathLike | Mapping[str, str] | None = None,
    *,
    force: bool = False,
    workspace: PathLike = ".",
    python: PathLike | None = None,
    sandbox: str | None = None,
    ask: Ask | None = None,
    listener: Listener = ignore,
) -> VetReport:
    """Answer questions of the task in progress, by id, call or test, and write its suite again.

    No model is called, unless the suite came from `generate` and the answers leave too few witnesses.
    """
    from testgen.generation.job import answer_task

    root = _workspace(workspace)
    state, settings = require_task(root), load_settings(root, python=python, sandbox=sandbox)
    return answer_task(state, settings, _answers(answers), force=force, ask=ask, listener=listener)


def _workspace(workspace: PathLike) -> Path:
    root = Path(workspace).resolve()
    if not root.is_dir():
        raise InputError(f"{workspace}: the workspace is not a folder. Check the path.")
    return root


def _one_from_stdin(*sources: object) -> None:
    if [str(source) for source in sources].count(STDIN) > 1:
        raise InputError("Only one file can come from standard input. Name the others.")


def _in(root: Path, path: PathLike) -> str | None:
    return inside(root, Path(path).absolute())


def _answers(answers: PathLike | Mapping[str, str] | None) -> dict[str, str]:
    return read_answers(answers) if isinstance(answers, str | Path) else dict(answers or {})
