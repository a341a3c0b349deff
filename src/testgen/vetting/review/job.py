"""Review of the task in progress by a reviewer that an agent starts. No model is called."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from testgen.frameworks.languages import language_of
from testgen.frameworks.python.drafts.draft import Draft
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.files import decode, display_name, read_text
from testgen.tasks.state import TaskState
from testgen.tasks.survey import survey_workspace
from testgen.vetting.job import open_job
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.review.packet import review_packet
from testgen.vetting.review.reply import parse_review
from testgen.vetting.review.rounds import (
    MAX_ROUNDS,
    Round,
    UnderReview,
    load_rounds,
    passes_suite,
    save_rounds,
    uncovered_cells,
    weigh_review,
)
from testgen.vetting.saved import load_inputs, load_report
from testgen.vetting.suite.files import last_written
from testgen.workspace.base import content

if TYPE_CHECKING:
    from testgen.assumptions import Cell

_INPUT_CHARS = 3000


def build_packet(state: TaskState, settings: Settings, assumptions: str | None = None) -> str:
    with _under_review(state, settings, assumptions) as under_review:
        return review_packet(
            under_review, load_rounds(state), (load_report(state) or {}).get("survivors", ())
        )


def record_verdict(
    state: TaskState, settings: Settings, verdict: str, assumptions: str | None = None
) -> Round:
    """Weigh the reply in the file `verdict`, and count it as a round. Past the cap, the last round stands."""
    review = parse_review(read_text(verdict))
    if review is None:
        raise InputError(
            f"{display_name(verdict)}: there is no verdict in it. "
            'Give JSON such as {"thorough_enough": true, "gaps": [], "suggestions": []}.'
        )
    earlier = load_rounds(state)
    if len(earlier) >= MAX_ROUNDS:
        return earlier[-1]
    with _under_review(state, settings, assumptions) as under_review:
        latest = weigh_review(review, earlier, under_review)
    save_rounds(state, [*earlier, latest])
    return latest


@contextmanager
def _under_review(state: TaskState, settings: Settings, assumptions: str | None) -> Iterator[UnderReview]:
    path = state.task.workspace / state.suite
    if not path.is_file():
        raise InputError(
            f"{state.suite}: there is no suite to review yet. Write it with `testgen vet` first."
        )
    files = {name: data for name in state.suite_files if (data := content(state.task.workspace, name))}
    suite, report = "\n".join(_added(state, name, data) for name, data in files.items()), load_report(state)
    if report:
        blocking = [test["id"] for test in report["tests"] if test["blocking"]]
    elif not state.suite.endswith(".py"):
        listed = (language_of(path).list_tests(path, data) for path, data in files.items())
        blocking = [test for tests in listed for test in tests]
    else:
        blocking = [
            name for name, test in Draft(suite, state.suite, "").functions.items() if not test.vacuous
        ]
    uncovered = uncovered_cells(_cells(state, assumptions), blocking)
    with open_job(state, settings) as job:
        description = parse_answers(job.stored.answers).clarify(state.task.description)
        framework = job.executions.framework
        named = (file for file in survey_workspace(state.task, framework.project.python).inputs if file.named)
        inputs = "\n\n".join(f"{file.path}:\n{file.preview}" for file in named if file.preview)
        yield UnderReview(
            description,
            suite,
            uncovered,
            partial(passes_suite, framework, state, files),
            inputs[:_INPUT_CHARS],
            bool(report) and load_inputs(state).in_repository,
        )


def _added(state: TaskState, path: str, data: bytes) -> str:
    """A file of the suite or, of one that the project had already, what is new in it."""
    text = decode(data, path)
    before = decode(state.base.read(path) or b"", path) if path in last_written(state) else ""
    return (
        "".join(unified_diff(before.splitlines(True), text.splitlines(True), path, path, n=8))
        if before
        else text
    )


def _cells(state: TaskState, given: str | None) -> tuple["Cell", ...]:
    path = Path(given) if given else state.folder / "assumptions.md"
    if not given and not path.exists():
        return ()
    from testgen.assumptions import parse_assumptions

    return parse_assumptions(read_text(path), display_name(path)).cells
