"""The Python API. The command line calls these same functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from testgen.history import record_task
from testgen.store.tuning import tuned_precision
from testgen.support.config import ProjectFlags, load_settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.support.files import STDIN
from testgen.tasks.description import read_description
from testgen.tasks.identity import find_task
from testgen.tasks.kinds import known_type
from testgen.tasks.layout import inside
from testgen.tasks.records import Description
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import require_task
from testgen.vetting.job import MAX_ASKED, Ask, open_job
from testgen.vetting.materials import Policy
from testgen.vetting.preparing import read_inputs, task_for, with_solution_guessed, with_suite_placed
from testgen.vetting.questions.answers import read_answers
from testgen.vetting.report import VetReport
from testgen.vetting.suite.files import check_writable
from testgen.vetting.witnesses import read_solution

if TYPE_CHECKING:
    from testgen.generation.result import GenerateReport

PathLike = str | Path
_NO_ATTEMPTS = (
    "There is nothing to compare. Name each attempt with --witness, or their folder with --witnesses."
)
_RANKS_NO_REFACTOR = "This task is a refactor, so the old code decides. Run `testgen check` on each attempt."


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
    ask: Ask | None = None,
    listener: Listener = ignore,
    **flags: Unpack[ProjectFlags],
) -> "GenerateReport":
    """Turn a description into a vetted suite, write it, and save the run.

    Give either `task`, a file, or `suite`, a task set. Without `task_id`, one of its tasks is picked at
    random. Without `solution`, a task about the workspace's own code is taken as a change to any of its source.
    A suite with no blocking test is written too, and its report is not `ok`.
    """
    from testgen.generation import job, starting_files

    root = _workspace(workspace)
    if (task is None) == (suite is None) or (task_id and suite is None):
        raise InputError("Give either a task file, or --suite with --task ID or --random.")
    _one_from_stdin(task, suite, answers)
    budgets = {"token_budget": token_budget, "time_budget": time_budget}
    chosen = {"model": model, "base_url": base_url, "solution": solution, **budgets, **flags}
    settings = settings_for(root, None, base=None, **chosen)
    given, kind = _answers(answers), known_type(task_type)
    if suite is None:
        description = read_description(task or "")
    else:
        entry = starting_files.choose_task(Path(suite), task_id, listener)
        description, task_id = Description(entry.name, entry.description), entry.id
        if not find_task(root, description):  # work that has begun on the files stays
            starting_files.lay_out(entry, root, force=force)
        settings = replace(settings, solution=settings.solution or entry.solution)
    state = task_for(description, root, settings, out)
    settings = settings_for(root, state, base=None, **chosen)
    replayed = (settings.model or "").partition("replay:")[2]
    materials = [path for path in (suite, answers, record, replayed) if path and isinstance(path, str | Path)]
    options = job.GenerateOptions(
        task_id=task_id or state.task.name,
        task_type=kind,
        answers=given,
        seed=seed,
        cache=cache,
        record=Path(record) if record else None,
        leave_out=[relative for path in materials if (relative := _in(root, path))],
        out=str(out) if out and not inside(root, out) else None,
        force=force,
        one_file=bool(settings.solution or suite),
    )
    report = job.generate_task(state, settings, options, ask, listener)
    remember(require_task(root), **flags)
    record_task(root)
    return report


def vet(
    task: PathLike,
    tests: PathLike | Sequence[PathLike],
    *,
    witnesses: PathLike | None = None,
    witness: PathLike | Sequence[PathLike] = (),
    answers: PathLike | Mapping[str, str] | None = None,
    out: PathLike | None = None,
    solution: PathLike | None = None,
    minimize: bool = False,
    task_type: str | None = None,
    force: bool = False,
    workspace: PathLike = ".",
    ask: Ask | None = None,
    listener: Listener = ignore,
    **flags: Unpack[ProjectFlags],
) -> VetReport:
    """Vet the drafts in `tests`, files or diffs, against the task's examples and witnesses, and write the suite.

    `witnesses` is a folder of them, and `witness` names diffs, branches or worktrees.
    `out` and `solution` are relative to the workspace, and the other paths to the current folder.
    No model is called. A suite with no blocking test is written too, and its report is not `ok`.
    """
    sources = _Sources(task, _listed(tests), witnesses, _listed(witness), answers, out, solution)
    return _vet(
        sources, Policy(minimize=minimize), task_type, force, _workspace(workspace), ask, listener, flags
    )


def compare(
    task: PathLike,
    tests: PathLike | Sequence[PathLike] = (),
    *,
    witnesses: PathLike | None = None,
    witness: PathLike | Sequence[PathLike] = (),
    answers: PathLike | Mapping[str, str] | None = None,
    out: PathLike | None = None,
    solution: PathLike | None = None,
    force: bool = False,
    workspace: PathLike = ".",
    ask: Ask | None = None,
    listener: Listener = ignore,
    **flags: Unpack[ProjectFlags],
) -> VetReport:
    """As `vet`, with the witnesses taken for attempts: their own tests are drafts, and the report has a `ranking`."""
    sources = _Sources(task, _listed(tests), witnesses, _listed(witness), answers, out, solution)
    return _vet(sources, Policy(ranks=True), None, force, _workspace(workspace), ask, listener, flags)


def answer(
    answers: PathLike | Mapping[str, str] | None = None,
    *,
    like: PathLike | None = None,
    limit: int | None = None,
    force: bool = False,
    workspace: PathLike = ".",
    ask: Ask | None = None,
    listener: Listener = ignore,
    **flags: Unpack[ProjectFlags],
) -> VetReport:
    """Answer questions of the task in progress, by id, call or test, and write its suite again.

    With `like`, a diff, file, branch or worktree, the best `limit` questions are answered as that solution behaves.
    No model is called, unless the suite came from `generate` and the answers leave too few witnesses.
    """
    from testgen.generation.job import answer_task

    root = _workspace(workspace)
    state = require_task(root)
    settings = settings_for(root, state, **flags)
    if like is None and limit is not None:
        raise InputError("--limit goes with --like. Name the solution to answer like.")
    model, count = None if like is None else read_solution(state, like), MAX_ASKED if limit is None else limit
    report = answer_task(
        state, settings, _answers(answers), like=model, limit=count, force=force, ask=ask, listener=listener
    )
    remember(require_task(root), **flags)
    record_task(root)
    return report


@dataclass(frozen=True)
class _Sources:
    task: PathLike
    drafts: Sequence[PathLike]
    folder: PathLike | None
    named: Sequence[PathLike]
    answers: PathLike | Mapping[str, str] | None
    out: PathLike | None
    solution: PathLike | None


def _vet(
    sources: _Sources,
    policy: Policy,
    task_type: str | None,
    force: bool,
    root: Path,
    ask: Ask | None,
    listener: Listener,
    flags: ProjectFlags,
) -> VetReport:
    task, drafts, witnesses, named, answers, out, solution = vars(sources).values()
    _one_from_stdin(task, *drafts, answers)
    state = task_for(read_description(task), root, load_settings(root, solution=solution, **flags), out)
    state = state.declared(task_type)
    state = with_solution_guessed(state, drafts, [*([witnesses] if witnesses else ()), *named])
    settings, given = settings_for(root, state, **flags), _answers(answers)
    inputs = read_inputs(state, drafts, witnesses, named, as_attempts=policy.ranks)
    if policy.ranks and (state.is_refactor or not inputs.witnesses):
        raise InputError(_RANKS_NO_REFACTOR if inputs.witnesses else _NO_ATTEMPTS)
    materials = [path for path in (*drafts, witnesses, *named, answers) if isinstance(path, str | Path)]
    left_out = [relative for path in materials if Path(path).exists() and (relative := _in(root, path))]
    existing = inputs.in_repository or state.solution_existed
    precision, tuned = tuned_precision(policy.precision, changes_existing_code=existing)
    inputs = replace(
        inputs,
        policy=replace(policy, precision=precision),
        warnings=[*inputs.warnings, *tuned],
        leave_out=[*left_out, *inputs.leave_out],
        out=str(out) if out and not inside(root, out) else None,
    )
    state = state if out else with_suite_placed(state, inputs, settings.framework)
    check_writable(state, inputs.out, force=force)
    with open_job(state, settings, inputs.leave_out, listener) as job:
        job.add_answers(given, inputs)
        report = job.commit(inputs, job.vet_asking(inputs, ask), force=force)
    remember(job.state, **flags)
    record_task(root)
    return report


def _workspace(workspace: PathLike) -> Path:
    root = Path(workspace).resolve()
    if not root.is_dir():
        raise InputError(f"{workspace}: the workspace is not a folder. Check the path.")
    return root


def _one_from_stdin(*sources: object) -> None:
    if [str(source) for source in sources].count(STDIN) > 1:
        raise InputError("Only one file can come from standard input. Name the others.")


def _listed(given: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [given] if isinstance(given, str | Path) else list(given)


def _in(root: Path, path: PathLike) -> str | None:
    return inside(root, Path(path).absolute())


def _answers(answers: PathLike | Mapping[str, str] | None) -> dict[str, str]:
    return read_answers(answers) if isinstance(answers, str | Path) else dict(answers or {})
