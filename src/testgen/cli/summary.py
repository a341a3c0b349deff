"""The short summary of a vet report."""

import shlex
from itertools import groupby

from testgen.cli.output import clip, say, section, table, warn
from testgen.cli.questions import before_lines, context_lines, headline, option_lines
from testgen.frameworks.causes import asks_for_grant
from testgen.support.text import count
from testgen.vetting.questions.question import Question
from testgen.vetting.report import ReportedTest, VetReport
from testgen.vetting.suite.minimize import ADDS_NOTHING

_MEANINGS = {
    "example": "the description gives the result",
    "answered": "a person gave the result",
    "agreed": "enough qualified witnesses pass them",
    "quoted": "they quote the description; not backed by execution",
    "unconfirmed": "too little evidence; marked as not blocking, or left out",
    "refuted": "left out",
}
_QUESTIONS_SHOWN = 3


def print_summary(report: VetReport) -> None:
    wrote = f"Wrote {', '.join(report.suite_files or [report.suite])}"
    if report.ok:
        say(f"{wrote}: {count(report.blocking, 'blocking test')}.", "good")
    elif report.blocking:
        stub = ", or on a stub that does nothing" * any(test.passes_on_stub for test in report.tests)
        say(f"{wrote}, but every blocking test passes before any work is done{stub}.", "bad")
    else:
        say(f"{wrote}, but it has no blocking test, so it proves nothing yet.", "bad")
    if report.changes_existing_code and not report.ok:
        say("Nothing reproduces the bug or shows the change: no test with evidence fails on the base.", "bad")
    meanings = _MEANINGS | ({"agreed": "the old code passes them"} if report.is_refactor else {})
    for line in table((number, kind, meanings[kind]) for kind, number in report.counts.items() if number):
        say(f"  {line}")
    for line in _facts(report):
        say(line)
    _print_examples(report)
    refuted = [
        test for test in report.tests if test.evidence == "refuted" and not test.id.startswith("example::")
    ]
    section("Thrown out", list(map(_thrown_out, refuted)), limit=5)
    _print_unchecked_answers(report)
    section("Requirements with no blocking test", [clip(text) for text in report.uncovered], limit=5)
    section(
        "Project tests that every witness breaks, so the task may change them", report.superseded, limit=5
    )
    if report.ranking:
        say("")
        print_ranking(report)
    print_questions(report.questions)
    for warning in report.warnings:
        warn(warning)


def print_ranking(report: VetReport) -> None:
    """Attempts that behave alike share a line."""
    leaders = {attempt.group for attempt in report.ranking if attempt.rank == 1}
    if not any(attempt.passed for attempt in report.ranking):
        say("No attempt passes every blocking test and keeps the project's.", "bad")
    elif len(leaders) > 1:
        say(f"{len(leaders)} attempts that behave differently tie for first place.")
    for _, alike in groupby(
        sorted(report.ranking, key=lambda a: (a.rank, a.group)), lambda a: (a.rank, a.group)
    ):
        first, *others = alike
        names = ", ".join(clip(attempt.witness) for attempt in (first, *others))
        say(f"{first.rank}. {names}{' (they behave alike)' * bool(others)}", "bold")
        say(f"   {clip(first.why, 400)}")


def print_questions(questions: tuple[Question, ...]) -> None:
    section("Open questions", [_question(question) for question in questions], _QUESTIONS_SHOWN)
    if questions:
        value = clip(questions[0].options[0], 1000)
        quoted = f'"{value}"' if "'" in value and not set(value) & set('"$`\\!') else shlex.quote(value)
        example = f"testgen answer {questions[0].id} {quoted}"
        say(
            f"  Answer like this: {example if len(example) < 70 else f'testgen answer {questions[0].id} VALUE'}"
        )
        say("  The value `skip` means outside the task.")


def remedy(report: VetReport) -> str:
    """What would give a suite that is not `ok` its first useful test."""
    if any(map(asks_for_grant, report.warnings)):
        return "The tests could not run. Run this again with the grant that the warning names, if the user agrees."
    if report.changes_existing_code:
        refactor = " If behaviour must not change, no failing test is needed: `testgen lock --task-type refactoring`."
        first = "Answer a question, or add" if report.questions else "Add"
        return (
            f"{first} a test that fails now and that two witnesses pass. "
            "Or go on without one: `testgen lock --force` still guards the project's own tests."
            f"{refactor * bool(report.blocking)}"
        )
    if report.blocking:
        return "Add a test or an example of the new behaviour."
    if report.questions:
        return "Answer a question, or add an example to the description."
    return "Add an example to the description, or at least two witnesses."


def _facts(report: VetReport) -> list[str]:
    qualified = sum(witness.qualified for witness in report.witnesses)
    facts = [f"Witnesses: {qualified} of {len(report.witnesses)} qualified."] if report.witnesses else []
    failed = [witness for witness in report.witnesses if not witness.qualified]
    facts += [
        f"  {witness.name}: {clip(witness.reason)}"
        for witness in failed[:3]
        if qualified < 2 or len(report.witnesses) <= 5
    ]
    if report.changes_existing_code:
        proofs = [
            test for test in report.tests if test.suite_id and not (test.regression or test.passes_on_stub)
        ]
        facts += [
            f"Fails on the base: {clip(test, 200)}"
            for test in [*dict.fromkeys(str(t.suite_id) for t in proofs)][:5]
        ]
    if derived := sum(test.id.startswith("derived::") and test.blocking for test in report.tests):
        facts.append(f"Added {count(derived, 'test')} on varied inputs where the witnesses agree.")
    if report.probes:
        facts.append(f"Compared the witnesses on {count(report.probes, 'probe')}.")
    if report.mutation and report.mutation.mutants:
        facts.append(
            f"Mutants of the best witness: {report.mutation.killed} of {report.mutation.mutants} killed."
        )
    if regressions := sum(test.regression and test.blocking for test in report.tests):
        facts.append(f"Regression checks, which pass before any work is done: {regressions}.")
    if dropped := sum(test.reason == ADDS_NOTHING for test in report.tests):
        facts.append(f"Dropped {count(dropped, 'test')} that added neither a requirement nor a kill.")
    return facts


def _print_examples(report: VetReport) -> None:
    if not report.examples and not report.is_refactor:
        say("No example was found in the description.")
    used = [clip(example.check.rpartition("\n")[2]) for example in report.examples if example.used]
    section("Examples used", used, limit=5)
    doubted = [f"{clip(e.text, 70)}: {clip(e.reason, 140)}" for e in report.examples if not e.used]
    section("Examples doubted, which do not block", doubted)


def _print_unchecked_answers(report: VetReport) -> None:
    unchecked = [answer for answer in report.answers if not answer.checked]
    lines = [f"{answer.id}  {clip(answer.question, 70)}: {clip(answer.answer, 140)}" for answer in unchecked]
    section("Answers that made no test, so nothing checks them", lines)
    if unchecked:
        say("  Draft a test of each, or answer again with a value or `withdraw`.")


def _thrown_out(test: ReportedTest) -> str:
    what = test.checks[0] if len(test.checks) == 1 else test.id.partition("::")[2]
    return f"{clip(what, 70)}: {clip(test.reason, 140)}"


def _question(question: Question) -> str:
    details = [*context_lines(question), *option_lines(question), *before_lines(question)]
    return "\n".join([f"{question.id}  {headline(question)}", *(f"       {line}" for line in details)])
