"""Vetting as one step of a task: it keeps answers and executions, and writes the suite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from testgen import roles
from testgen.frameworks.choose import open_framework
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.records import function_of
from testgen.frameworks.several import member_for
from testgen.support.config import Settings
from testgen.support.events import Listener, ignore
from testgen.tasks.state import TaskState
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
    last_written,
    own_suite,
    write_files,
)
from testgen.vetting.vet import Vetting, vet_draft
from testgen.workspace import Change
from testgen.workspace.base import digest

MAX_ASKED = 3
Ask = Callable[[Question], str | None]
"""Puts a question to a person. None means that they want no more questions."""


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
