"""Vetting as one step of a task: it reads what it is given, keeps answers and executions, and writes the suite."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.languages import MIXED, SCRIPTS, TREE_SUFFIXES, language_of
from testgen.frameworks.python.drafts.draft import imported_modules
from testgen.frameworks.records import function_of
from testgen.frameworks.several import member_for
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, ignore
from testgen.tasks.identity import find_task, own_name, set_aside_by, sources_with
from testgen.tasks.layout import DEFAULT_SOLUTION, inside, solution_path
from testgen.tasks.paths import guess_solution
from testgen.tasks.records import Description, Task
from testgen.tasks.state import TaskState, new_task
from testgen.vetting.drafts import LOOSE, UNNAMED, read_drafts
from testgen.vetting.executions import Executions
from testgen.vetting.materials import Materials
from testgen.vetting.questions.answers import canonical_key, updated
from testgen.vetting.questions.like import answer_like
from testgen.vetting.questions.question import Question
from testgen.vetting.questions.spelling import check_exceptions
from testgen.vetting.report import VetReport, make_report
from testgen.vetting.saved import (
    StoredAnswers,
    VetInputs,
    load_answers,
    load_report,
    save_answers,
    save_vetting,
)
from testgen.vetting.steps import parse_drafts
from testgen.vetting.suite.files import (
    check_unedited,
    first_suite_name,
    free_suite_name,
    last_written,
    own_suite,
    write_files,
)
from testgen.vetting.suite.files import check_writable as check_writable
from testgen.vetting.vet import Vetting, vet_draft
from testgen.vetting.witnesses import BUILD_SCRIPT, task_witnesses
from testgen.workspace import Change, Project
from testgen.workspace.base import digest

MAX_ASKED = 3
_MAX_NAMED = 5
Ask = Callable[[Question], str | None]
"""Puts a question to a person. None means that they want no more questions."""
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


@contextmanager
def open_job(
    state: TaskState, settings: Settings, leave_out: Sequence[str] = (), listener: Listener = ignore
) -> Iterator["VetJob"]:
    """`leave_out` are TestGen's own materials. A file of the base's among them is there as it was."""
    root, base = state.task.workspace, state.base
    # Solutions and suites are laid over the copy, so what the workspace holds in their place must not void the memory.
    suites = [own_suite(state), *last_written(state)]
    omitted = [*suites, state.task.solution, *leave_out]
    undone = base.undo().files if (state.private / "base.json").exists() else {}
    source = {path: data for path, data in undone.items() if not roles.is_test_side(root, path)}
    source = {p: data for p, data in source.items() if not any(f"{p}/".startswith(f"{o}/") for o in omitted)}
    kept = {path: data for path in suites[1:] if (data := base.read(path)) is not None}
    with open_framework(
        root, settings, listener=listener, leave_out=omitted, commit=base.commit, concerning=suites[:1]
    ) as opened:
        framework = member_for(opened, suites[0])
        executions = Executions(framework, state.private / "executions.json")
        files = source | kept | {state.task.solution: state.original_solution}
        yield VetJob(state, executions, load_answers(state), Change("base", files))


@dataclass
class VetJob:
    """One task and one warm framework, for any number of rounds of vetting."""

    state: TaskState
    executions: Executions
    stored: StoredAnswers
    base: Change

    def add_answers(self, answers: Mapping[str, str], inputs: VetInputs | None = None) -> None:
        check_exceptions(answers, self._sources(inputs))
        self._add_answers(answers, inputs)

    def _add_answers(self, answers: Mapping[str, str], inputs: VetInputs | None) -> None:
        added = {canonical_key(key): value for key, value in answers.items()}
        digests = self._digests(added, inputs) if inputs else {}
        kept = updated(self.stored.answers, added)
        self.stored = StoredAnswers(
            kept, {key: d for key, d in (self.stored.tests | digests).items() if key in kept}
        )

    def vet(self, inputs: VetInputs) -> Vetting:
        current = self._digests(self.stored.tests, inputs)
        stale = {key for key, digest in self.stored.tests.items() if current.get(key) != digest}
        answers = {key: value for key, value in self.stored.answers.items() if key not in stale}
        materials = self._materials(inputs, answers)
        if materials.suite.endswith(TREE_SUFFIXES):
            from testgen.vetting.trees.vet import vet_in_trees

            vetting = vet_in_trees(materials, self.executions, inputs.policy)
        else:
            vetting = vet_draft(materials, self.executions, inputs.policy)
        # An answers file may name a probe by what it observes, which says which is meant only once it is asked.
        by_call = {q.call: q.key for q in reversed(vetting.questions) if q.is_probe and q.call}
        if renamed := {key: by_call[key] for key in answers if key in by_call}:
            said = {renamed.get(key, key): value for key, value in self.stored.answers.items()}
            self.stored = replace(self.stored, answers=said)
            return self.vet(inputs)
        return replace(vetting, warnings=[*inputs.warnings, *vetting.warnings])

    def vet_asking(self, inputs: VetInputs, ask: Ask | None) -> Vetting:
        """Vet, and again after each answer, since one answer often settles the next question too."""
        vetting = self.vet(inputs)
        for _ in range(MAX_ASKED):
            if not ask or not vetting.questions or (answer := ask(vetting.questions[0])) is None:
                break
            vetting = self._vet_with({vetting.questions[0].key: answer}, inputs)
        return vetting

    def vet_like(self, inputs: VetInputs, solution: Change, limit: int) -> Vetting:
        """Answer the best questions in turn, as a solution behaves. One on which it shows nothing stays open."""
        vetting, given = self.vet(inputs), dict[str, str]()
        while len(given) < limit and vetting.questions:
            like = vetting.like or partial(answer_like, vetting=vetting, framework=self.executions.framework)
            shown = ((q.key, like(solution, q)) for q in vetting.questions)
            if not (
                found := next(({key: answer} for key, answer in shown if answer and key not in given), None)
            ):
                said = f"{solution.name} answers no open question: it does not load, or hangs, on each."
                return replace(vetting, warnings=[*vetting.warnings, said])
            given |= found
            vetting = self._vet_with(found, inputs)
        return vetting

    def _vet_with(self, answers: Mapping[str, str], inputs: VetInputs) -> Vetting:
        self._add_answers(answers, inputs)
        self._keep_answers()
        return self.vet(inputs)

    def commit(self, inputs: VetInputs, vetting: Vetting, *, force: bool = False) -> VetReport:
        """Write the suite, and keep what the task's later steps need."""
        own, earlier = vetting.target.suite, list(last_written(self.state))
        others = {path: data for path, data in vetting.files.items() if path != own}
        if not force:
            check_unedited(self.state, [*others, *earlier])
        files = {(inputs.out or own) if path == own else path: data for path, data in vetting.files.items()}
        first, *rest = vetting.files
        had_own = own in (load_report(self.state) or {}).get("suite_files", ())
        self.state = replace(self.state, suite=first, more_suites=tuple(rest))
        self._keep_answers()  # this takes the base, so it comes before the suite is there
        write_files(self.state, files, [*earlier, *([own] if had_own else [])])
        report = replace(make_report(vetting, *files), solution=self.state.task.solution)
        save_vetting(
            self.state, inputs, vetting, report, {path: digest(data) for path, data in others.items()}
        )
        self.executions.save()
        return report

    def _materials(self, inputs: VetInputs, answers: Mapping[str, str]) -> Materials:
        state = self.state
        drafted = {path for draft in inputs.more_drafts for path in draft.files if path in inputs.leave_out}
        base = self.base.with_files(
            {path: data for path in drafted if (data := state.base.read(path)) is not None}
        )
        return Materials(
            state.task,
            own_suite(state),
            inputs.draft,
            inputs.draft_name,
            inputs.witnesses,
            answers,
            base,
            inputs.more_drafts,
            inputs.unusable,
            inputs.in_repository or state.is_refactor,
            is_refactor=state.is_refactor,
        )

    def _keep_answers(self) -> None:
        self.state.activate()
        if self.stored != load_answers(self.state):
            save_answers(self.state, self.stored)

    def _sources(self, inputs: VetInputs | None) -> Iterator[str]:
        """All that may name an exception of the task's own."""
        yield self.state.task.description + (inputs.draft if inputs else "")
        yield str((load_report(self.state) or {}).get("questions"))
        for change in (self.base, *([*inputs.witnesses, *inputs.more_drafts] if inputs else ())):
            yield from (data.decode(errors="replace") for data in change.files.values() if data)

    def _digests(self, keys: Mapping[str, str], inputs: VetInputs) -> dict[str, str]:
        """Of the tests that the keys name."""
        if not any("::" in key for key in keys):
            return {}
        materials, framework = self._materials(inputs, {}), self.executions.framework
        if materials.suite.endswith(TREE_SUFFIXES):
            from testgen.vetting.trees.drafts import Placer

            placed = Placer(materials, framework).drafts
            known = {draft.id_of(test): digest for draft in placed for test, digest in draft.digests.items()}
        else:
            drafts, _ = parse_drafts(materials, framework)
            known = {f"{d.name}::{name}": each.digest for d in drafts for name, each in d.functions.items()}
        return {key: known[function_of(key)] for key in keys if function_of(key) in known}
