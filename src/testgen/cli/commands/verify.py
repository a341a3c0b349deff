from pathlib import Path
from typing import Annotated, NoReturn

import typer

from testgen import guard
from testgen.cli import options
from testgen.cli.output import count, emit_json, say, section
from testgen.cli.progress import Display
from testgen.support.config import ProjectFlags, load_settings
from testgen.support.files import write_atomic


@options.runs_tests
def command(
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the task in progress, or else the last one.")
    ] = None,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Write JUnit XML here too.")] = None,
    ctrf: Annotated[str | None, typer.Option(metavar="FILE", help="Write a CTRF report here too.")] = None,
    as_json: options.Json = False,
    *,
    flags: ProjectFlags,
) -> None:
    """Run the locked suite and give the verdict. Reports go to the task's folder in .testgen.

    Example: `testgen verify --junit reports/testgen.xml`
    """
    workspace = Path.cwd()
    state = guard.task_to_verify(workspace, task)
    with Display(log_stages=False) as display:
        verdict = guard.give_verdict(state, load_settings(workspace, **flags), display)
    for path, render in ((junit, guard.junit_xml), (ctrf, guard.ctrf_json)):
        if path:
            write_atomic(Path(path), render(verdict))
    conclude(verdict, as_json=as_json)


def conclude(verdict: "guard.Verdict", *, as_json: bool) -> NoReturn:
    if as_json:
        emit_json(verdict.to_json())
    else:
        _show(verdict)
    raise typer.Exit(0 if verdict.passed else 1)


def _show(verdict: "guard.Verdict") -> None:
    from testgen.guard.status import decide_command

    say(
        f"{'PASSED' if verdict.passed else 'FAILED'}: {_scores(verdict)}.",
        "good" if verdict.passed else "bad",
    )
    # Failing tests can be many, and must not push anything else off the list.
    findings = sorted(verdict.findings, key=lambda finding: finding.kind == "tests_not_passing")
    section("Findings", [f"{finding.kind}: {finding.detail}" for finding in findings])
    warnings = [
        f"{warning.kind}: {warning.detail}" for warning in verdict.warnings if warning.kind != "unconfirmed"
    ]
    section("Warnings", warnings, limit=len(warnings))
    section("Unconfirmed tests", [w.detail for w in verdict.warnings if w.kind == "unconfirmed"], limit=3)
    section(
        "Questions for the user", [f"{question.subject}: {question.text}" for question in verdict.questions]
    )
    if verdict.questions:
        say(f"  They decide with {decide_command(verdict.questions[0].subject)}.")
    say(f"\nNext: {verdict.next}")


def _scores(verdict: "guard.Verdict") -> str:
    parts = []
    for counts, noun in (
        (verdict.counts("blocking"), "blocking test"),
        (verdict.counts("project"), "project test"),
    ):
        if total := counts["passed"] + counts["failed"]:
            parts.append(f"{counts['passed']} of {count(total, noun)}")
    if (held_back := verdict.held_back).ran:
        parts.append(f"{held_back.cases - held_back.failed} of {count(held_back.cases, 'held-back case')}")
    return f"{', '.join(parts) or 'no tests'} pass; review {verdict.review}"
