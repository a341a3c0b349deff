"""Run a draft's tests on the witnesses and on the base, and make a case of each."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.causes import missing_grant
from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.quotes import find_quote
from testgen.frameworks.records import FAILURES, NOT_BUILT, Outcome, Run, function_of
from testgen.frameworks.trees.calls import Row, calls_in
from testgen.frameworks.trees.language import WrittenTest
from testgen.frameworks.trees.syntax import text
from testgen.frameworks.trees.writer import UNFILLED
from testgen.support.text import clipped, one_line
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.evidence.qualifying import Witness
from testgen.vetting.evidence.runs import CANNOT_RUN
from testgen.vetting.executions import Executions
from testgen.vetting.trees.drafts import DraftFile
from testgen.workspace import Change


@dataclass(frozen=True, eq=False)
class Drafted:
    """A case, and where it is written."""

    case: Case
    draft: DraftFile
    function: str
    """The id of its test in the project."""
    calls: Sequence[str]
    row: Row | None = None

    @property
    def source(self) -> str:
        test = self.draft.tests[self.function]
        written = self.draft.source[test.start : test.end].decode(errors="replace")
        return f"// With {text(self.row.node)}\n{written}" if self.row else written


def run_on(
    draft: DraftFile,
    solutions: Sequence[Change],
    executions: Executions,
    source: bytes | None = None,
    tests: Sequence[str] | None = None,
    moment: int = 0,
) -> dict[str, Run]:
    """The draft's own tests, or these of another version of its file."""
    changes = [draft.laid(solution, executions.framework, source) for solution in solutions]
    return executions.run(
        [draft.path], changes, select=list(draft.tests) if tests is None else tests, moment=moment
    )


def run_draft(
    draft: DraftFile,
    solutions: Sequence[Change],
    executions: Executions,
    description: str,
    functions: Collection[str],
) -> Iterator[Drafted]:
    """A table's rows are judged one by one where each is seen to run as a test. Otherwise its test is one case."""
    runs = run_on(draft, solutions, executions) if draft.tests else {}
    for function, test in draft.tests.items():
        rows = draft.writer.rows(draft.source, test)
        listings = ([name for name in run.outcomes if function_of(name) == function] for run in runs.values())
        names = next((names for names in listings if len(names) == len(rows) > 1), [])
        notes = draft.language.notes(draft.source, test.name)
        quote = find_quote(notes, description)
        summary = next((line for line in notes.splitlines() if not re.match(r"(?i)quote:|$", line)), "")
        for name, row in zip(names, rows, strict=True) if names else [(function, None)]:
            outcomes = {solution: outcome_of(name, run) for solution, run in runs.items()}
            before = outcomes.pop(UNTOUCHED, None)
            is_old = bool(before and before.status == "passed")
            case = Case(
                draft.id_of(name), "draft", quote=quote, outcomes=outcomes, before=before, regression=is_old
            )
            case = replace(case, requirement=summary or quote, defect=_defect(case, test, executions))
            tables = (row,) if row else (*rows, None)
            calls = [
                call
                for each in tables
                for call in calls_in(draft.language, draft.source, test, functions, each)
            ]
            yield Drafted(case, draft, function, list(dict.fromkeys(calls)), row)


def outcome_of(test: str, run: Run) -> Outcome:
    """A function stands for the worst of its cases, and a case that never began has its function's."""
    cases = [o for name, o in run.outcomes.items() if test in (name, function_of(name))]
    cases = cases or [o for name, o in run.outcomes.items() if name == function_of(test)]
    worst = max(cases, key=lambda o: (o.status in FAILURES, o.status == "passed"), default=None)
    return worst or Outcome("error", NOT_BUILT, run.collection_error or "it was not collected")


def after_building(witness: Witness, cases: Sequence[Case]) -> Witness:
    """A witness under which nothing builds would fail every test, and agree in that with any other."""
    outcomes = [case.outcomes[witness.name] for case in cases if witness.name in case.outcomes]
    if witness.disqualified or not outcomes or any(outcome.exception != NOT_BUILT for outcome in outcomes):
        return witness
    why = clipped(one_line(outcomes[0].message), 300)
    return replace(
        witness, disqualified=f"no test builds or loads with it ({why})", runs=False, does_nothing=True
    )


def is_built(outcomes: Mapping[str, Outcome], names: Collection[str]) -> bool:
    return all(outcome.exception != NOT_BUILT for name, outcome in outcomes.items() if name in names)


def _defect(case: Case, test: WrittenTest, executions: Executions) -> str:
    everywhere = [*case.outcomes.values(), *([case.before] if case.before else [])]
    if UNFILLED in text(test.body):
        return "it is unfilled"
    if test.set_aside or all(outcome.status in ("skipped", "xfailed", "xpassed") for outcome in everywhere):
        return "it cannot fail: it is skipped"
    if case.outcomes and all(outcome.exception == NOT_BUILT for outcome in everywhere):
        return f"it builds with no witness: {clipped(one_line(everywhere[0].message), 300)}"
    if len({outcome.message for outcome in everywhere}) == 1 and everywhere[0].exception != "AssertionError":
        remedy = missing_grant(executions.framework.project, everywhere[0].message, b"")
        return remedy and CANNOT_RUN + remedy
    return ""
