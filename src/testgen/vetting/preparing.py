"""Before a vetting: which task is meant, what it is given, and where its solution and its suite go."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import MIXED, SCRIPTS, TREE_SUFFIXES, language_of
from testgen.frameworks.python.drafts.draft import imported_modules
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.tasks.identity import find_task, own_name, set_aside_by, sources_with
from testgen.tasks.layout import DEFAULT_SOLUTION, inside, solution_path
from testgen.tasks.paths import guess_solution
from testgen.tasks.records import Description, Task
from testgen.tasks.state import TaskState, new_task
from testgen.vetting.drafts import LOOSE, UNNAMED, read_drafts
from testgen.vetting.saved import (
    VetInputs,
    load_report,
)
from testgen.vetting.suite.files import (
    first_suite_name,
    free_suite_name,
)
from testgen.vetting.witnesses import BUILD_SCRIPT, task_witnesses
from testgen.workspace import Change, Project

_MAX_NAMED = 5
_NO_WITNESSES = (
    "The last vetting had witnesses and this one has none, so no test is agreed any more. "
    "Vet again with --witnesses DIR."
)


def task_for(
    description: Description, workspace: Path, settings: Settings, out: str | Path | None = None
) -> TaskState:
    """The open task with this description, or a new one. Nothing is written yet."""
    known = find_task(workspace, description, settings.solution)
    guessed = known.task.solution if known else guess_solution(description.text, workspace)
    solution = solution_path(workspace, settings.solution or guessed or DEFAULT_SOLUTION)
    name = known.task.name if known else own_name(workspace, description)
    task = Task(name, description.text, workspace, solution)
    chosen = inside(workspace, out) if out else None
    suite = chosen or (known.suite if known else first_suite_name(task, settings.framework))
    if suite == solution or not str(out or suite).endswith((".py", *TREE_SUFFIXES)):
        raise InputError(
            f"--out {out}: the suite needs a .py, .ts, .js, .go or .rs file of its own. Rename it."
        )
    state = known or new_task(task, suite)
    if state.task.solution != solution and not state.lock_file.exists():
        state = replace(state, solution_existed=(workspace / solution).is_file(), more_suites=())
    return replace(state, task=task, suite=suite, sources=sources_with(known, description, workspace))


def read_inputs(
    state: TaskState,
    tests: Sequence[str | Path],
    folder: str | Path | None,
    named: Sequence[str | Path],
    *,
    as_attempts: bool = False,
) -> VetInputs:
    """The drafts in `tests`, and the witnesses in a folder or `named`. The tests that attempts bring are drafts too."""
    drafts, warnings = read_drafts(tests, state.base)
    witnesses = task_witnesses(state, folder, named)
    if folder is None and not witnesses.changes and (load_report(state) or {}).get("witnesses"):
        warnings.append(_NO_WITNESSES)
    warnings += [f"The witness {name} is left out: {why}" for name, why in witnesses.unusable.items()]
    if as_attempts:  # in an order that their names and places do not move
        drafts += sorted({c.digest: c for c in witnesses.test_side.values()}.values(), key=lambda c: c.digest)
    for name, paths in ((n, list(c.files)) for n, c in witnesses.test_side.items() if not as_attempts):
        paths = [f"the tests in {p}" if p.endswith(MIXED) else p for p in paths]
        named_paths = ", ".join(paths[:_MAX_NAMED]) + " and more" * (len(paths) > _MAX_NAMED)
        warnings.append(f"{name}: a witness cannot change the tests, so this is ignored: {named_paths}.")
    first = next((draft for draft in drafts if LOOSE in draft.files), Change(UNNAMED))
    more = [draft for draft in drafts if draft is not first]
    solution = {state.task.solution, BUILD_SCRIPT}
    files = [witness.files for witness in witnesses.changes if witness.files]
    lacks_solution = bool(files) and all(solution.isdisjoint(some) for some in files)
    has_diff = bool(warnings and not drafts) or any(LOOSE not in draft.files for draft in more)
    source = (first.files.get(LOOSE) or b"").decode()
    return VetInputs(
        draft=source,
        draft_name=first.name,
        witnesses=witnesses.changes,
        # The suite will change these files, and the memory of executions should outlast that.
        leave_out=sorted(
            {p for d in more for p in d.files if p and roles.is_test_side(state.task.workspace, p)}
        ),
        more_drafts=more,
        unusable=witnesses.unusable,
        in_repository=witnesses.are_edits
        or lacks_solution
        or (not files and (has_diff or _tests_the_project(source, state))),
        warnings=[*warnings, *set_aside_by(state)],
    )


def _tests_the_project(draft: str, state: TaskState) -> bool:
    """Whether a draft is about code that is there, where nobody has named a solution."""
    if state.task.solution != DEFAULT_SOLUTION or state.solution_existed or DEFAULT_SOLUTION in draft:
        return False
    if state.suite.endswith(TREE_SUFFIXES):
        return True
    modules = imported_modules(draft)
    return bool(modules) and DEFAULT_SOLUTION.removesuffix(".py") not in modules


def with_solution_guessed(
    state: TaskState, drafts: Sequence[str | Path], witnesses: Sequence[str | Path]
) -> TaskState:
    """A witness that is one file has to go somewhere. In another language than Python, the default will not do."""
    entries = (entry for path in map(Path, witnesses) for entry in (path, *path.glob("*")))
    lone = next((e.name for e in entries if e.name.endswith(TREE_SUFFIXES) and e.is_file()), "")
    if (
        state.task.solution != DEFAULT_SOLUTION
        or not lone
        or any((Path(w) / ".git").exists() for w in witnesses)
    ):
        return state
    root, suffix = state.task.workspace, Path(lone).suffix
    named = (
        path
        for draft in drafts
        if str(draft).endswith(TREE_SUFFIXES) and (path := inside(root, Path(draft).absolute()))
    )
    guesses = (language_of(path).guess_solution(Project(root, Path()), path) for path in named)
    solution = next(filter(None, guesses), "src/lib.rs" if suffix == ".rs" else f"solution{suffix}")
    return replace(
        state, task=replace(state.task, solution=solution), solution_existed=(root / solution).is_file()
    )


def with_suite_placed(state: TaskState, inputs: VetInputs, framework: str | None = None) -> TaskState:
    """A suite that is not written yet goes beside its draft, or among the tests of the code that it is about."""
    root = state.task.workspace
    unplaced = (
        replace(state.task, solution=solution) for solution in (state.task.solution, DEFAULT_SOLUTION)
    )
    if (root / state.suite).exists() or all(
        state.suite != first_suite_name(task, framework) for task in unplaced
    ):
        return state
    is_placed = roles.role(root, inputs.draft_name) == roles.TESTS and (root / inputs.draft_name).is_file()
    if suite := _in_another_language(state, inputs):
        return replace(state, suite=suite)
    near = {inputs.draft_name} if is_placed and "/" in inputs.draft_name else set()
    changed = {path for witness in inputs.witnesses for path in witness.files if "/" in path}
    suite = free_suite_name(root, state.task.name, near or changed)
    return state if suite == state.suite else replace(state, suite=suite)


def _in_another_language(state: TaskState, inputs: VetInputs) -> str | None:
    """The drafts decide the language, and the code that they are about decides the place."""
    root, solution = state.task.workspace, state.task.solution
    written = [inputs.draft_name] * bool(inputs.draft.strip() and inputs.draft_name != UNNAMED)
    written += [path or draft.name for draft in inputs.more_drafts for path in draft.files]
    changed = Counter(path for witness in inputs.witnesses for path in witness.files)
    code = [*[solution] * (solution != DEFAULT_SOLUTION), *(path for path, _ in changed.most_common())]
    first = next(filter(roles.is_code, [*written, *code, state.suite]), "")
    if not first.endswith(TREE_SUFFIXES):
        return None
    kin = SCRIPTS if first.endswith(SCRIPTS) else (posixpath.splitext(first)[1],)
    placed = [path for path in written if roles.role(root, path) == roles.TESTS and not path.startswith(".")]
    near = next(
        (path for path in (*code, *placed, state.suite) if path.endswith(kin)), posixpath.basename(first)
    )
    suite = free_suite_name(root, state.task.name, [near])
    # A draft's own ending says how it is loaded, but a TypeScript project needs no `.js` test.
    return posixpath.splitext(suite)[0] + posixpath.splitext(first)[1] if first in written else suite
