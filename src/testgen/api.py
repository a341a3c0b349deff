"""The Python API. The command line calls these same functions."""

from collections.abc import Mapping
from pathlib import Path

from testgen.config import load_settings
from testgen.errors import InputError
from testgen.events import Listener, ignore
from testgen.files import STDIN, read_text
from testgen.tasks import read_description
from testgen.tasks.layout import inside
from testgen.tasks.state import require_task
from testgen.vetting.answers import read_answers
from testgen.vetting.engine import Policy
from testgen.vetting.job import Ask, check_writable, open_job, task_for
from testgen.vetting.report import VetReport
from testgen.vetting.saved import VetInputs, load_inputs, load_report
from testgen.vetting.witnesses import task_witnesses

PathLike = str | Path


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
    if [str(task), str(tests), str(answers)].count(STDIN) > 1:
        raise InputError("Only one file can come from standard input. Name the others.")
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
    with open_job(state, settings, inputs.leave_out, listener) as job:
        job.add_answers(given, inputs)
        return job.commit(inputs, job.vet_asking(inputs, ask))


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
    """Answer questions of the task in progress, by id, call or test, and write its suite again."""
    root = _workspace(workspace)
    state = require_task(root)
    inputs = load_inputs(state)
    given = _by_question(_answers(answers), load_report(state) or {})
    check_writable(state, inputs.out, force=force)
    with open_job(
        state, load_settings(root, python=python, sandbox=sandbox), inputs.leave_out, listener
    ) as job:
        job.add_answers(given, inputs)
        return job.commit(inputs, job.vet_asking(inputs, ask))


def _workspace(workspace: PathLike) -> Path:
    root = Path(workspace).resolve()
    if not root.is_dir():
        raise InputError(f"{workspace}: the workspace is not a folder. Check the path.")
    return root


def _in(root: Path, path: PathLike) -> str | None:
    return inside(root, Path(path).absolute())


def _answers(answers: PathLike | Mapping[str, str] | None) -> dict[str, str]:
    return read_answers(answers) if isinstance(answers, str | Path) else dict(answers or {})


def _by_question(answers: Mapping[str, str], report: Mapping[str, object]) -> dict[str, str]:
    asked = report.get("asked")
    keys = asked if isinstance(asked, dict) else {}
    for key in answers:
        if key.lower() not in keys and "(" not in key and "::" not in key:
            raise InputError(f"There is no question {key}. `testgen answer` lists the open ones.")
    return {keys.get(key.lower(), key): value for key, value in answers.items()}
