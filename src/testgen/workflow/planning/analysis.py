"""Phase 3: ANALYSIS_RESULTS.md, from facts and from the analysts' views of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.support.errors import InputError
from testgen.support.events import Listener, Stage
from testgen.tasks.stored import NewerFormatError
from testgen.workflow.planning.analysts import ask_analysts
from testgen.workflow.planning.facts import find_facts
from testgen.workflow.planning.records import Context, Findings, validated
from testgen.workflow.sessions import Session
from testgen.workflow.sessions.session import ANALYSIS
from testgen.workflow.testing import Tester
from testgen.workflow.text import render

FINDINGS = ".process/testgen-analysis.json"
NO_TARGETS = "The analysis names no code targets, so the task will only run the tests and fix what fails."
_TARGET = re.compile(r"(?m)^[ \t]{0,8}(?:[-*]|\d+\.)[ \t]+(?:\*\*Target\*\*:?[ \t]*)?`([^`\n]{1,1200})`")


@dataclass(frozen=True)
class WrittenAnalysis:
    """ANALYSIS_RESULTS.md as phase 4 reads it. A person or another tool may have written it."""

    strategy: list[str]
    targets: list[str]


def analyze(
    session: Session,
    context: Context,
    tester: Tester,
    analysts: Sequence[str],
    listener: Listener,
    known: Findings | None = None,
) -> Findings:
    """`known` are findings to build on: only the views that they lack are asked for."""
    findings = known or find_facts(context, tester, listener)
    if wanted := missing_views(findings, analysts):
        _save(session, context, findings)  # the facts outlive an interruption
        listener(Stage(f"Asking {', '.join(wanted)}"))
        views = ask_analysts(wanted, context, findings, session.root, tester.settings.base_url, listener)
        findings.views = [view for view in findings.views if view.analyst not in wanted] + views
    _save(session, context, findings)
    return findings


def missing_views(findings: Findings, analysts: Sequence[str]) -> list[str]:
    given = {view.analyst for view in findings.views if not view.error}
    return [name for name in dict.fromkeys(analysts) if name not in given]


def saved_findings(session: Session, context: Context) -> Findings | None:
    """Those that were made from this very context."""
    try:
        path = next(iter(session.copies(FINDINGS)), None)
        findings = validated(Findings, session.load(path), path, "") if path else None
    except NewerFormatError:
        raise
    except InputError:
        return None
    return findings if findings and findings.context_digest == context.digest else None


def warnings_of(findings: Findings) -> list[str]:
    failed = [f"The analyst {view.analyst} failed: {view.error}" for view in findings.views if view.error]
    return [*findings.warnings, *failed, *([] if findings.targets else [NO_TARGETS])]


def read_analysis(session: Session) -> WrittenAnalysis:
    text = session.text(ANALYSIS)
    if text is None:
        raise InputError(f"{session.id}: it has no analysis yet. Run `testgen workflow analyze`.")
    lines = _section(text, "Implementation Strategy|Test(?:ing)? Strategy").split("\n")
    steps = [
        line for line in lines if line.strip() and not line.startswith(("#", ">")) and not _TARGET.match(line)
    ]
    if not steps:
        raise InputError(
            f"{session.shown(ANALYSIS)}: it has no test strategy. Write one under Implementation Strategy, "
            "or run `testgen workflow analyze` again."
        )
    targets = _TARGET.findall(_section(text, "(?:Code (?:Modification )?)?Targets"))
    strategy = [re.sub(r"^\s*(?:[-*]|\d+\.)\s+", "", step).strip() for step in steps]
    return WrittenAnalysis(strategy, list(dict.fromkeys(targets)))


def _section(text: str, title: str) -> str:
    heading = re.search(rf"(?im)^(#{{1,6}})[ \t]+(?:[\d.]+[ \t]+)?(?:{title})\b.*$", text)
    rest = text[heading.end() :] if heading else ""
    return re.split(rf"(?m)^#{{1,{len(heading[1])}}}[ \t]", rest, maxsplit=1)[0] if heading else ""


def _save(session: Session, context: Context, findings: Findings) -> None:
    session.write(FINDINGS, findings.model_dump_json(indent=2) + "\n")
    session.write(ANALYSIS, render("analysis", context=context, findings=findings))
