"""Phase 3: ANALYSIS_RESULTS.md, from facts and from the analysts' views of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from testgen.models import Request, open_model
from testgen.models.concurrency import gather
from testgen.support.errors import InputError, TestGenError
from testgen.support.events import Listener, Stage
from testgen.tasks.layout import inside
from testgen.tasks.stored import NewerFormatError
from testgen.tasks.survey.secrets import without_secrets
from testgen.workflow.paths import is_source, project_text
from testgen.workflow.planning.facts import find_facts
from testgen.workflow.planning.records import Context, Findings, View, validated
from testgen.workflow.sessions.session import ANALYSIS, Session
from testgen.workflow.testing import Tester
from testgen.workflow.text import one_line, render
from testgen.workspace.secrets import is_secret_path

FINDINGS = ".process/testgen-analysis.json"
NO_TARGETS = "The analysis names no code targets, so the task will only run the tests and fix what fails."
_TARGET = re.compile(r"(?m)^[ \t]{0,8}(?:[-*]|\d+\.)[ \t]+(?:\*\*Target\*\*:?[ \t]*)?`([^`\n]{1,1200})`")
_ROOM = {True: 3000, False: 60_000}
_REPLY_TOKENS = {True: 300, False: 3000}
"""Both by whether the model is small."""
_MAX_FILES = 20
_AROUND = 25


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
    unrun = [f"No test could run. {one_line(findings.cannot_run, 800)}"] if findings.cannot_run else []
    return [*findings.warnings, *unrun, *failed, *([] if findings.targets else [NO_TARGETS])]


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


def ask_analysts(
    names: Sequence[str],
    context: Context,
    findings: Findings,
    root: Path,
    base_url: str | None,
    listener: Listener,
) -> list[View]:
    """One view for each name. That of an analyst who failed says why."""
    code = dict(_changed_code(context, root))
    return gather([partial(_ask, name, context, findings, code, base_url, listener) for name in names])


def _ask(
    name: str,
    context: Context,
    findings: Findings,
    code: dict[str, str],
    base_url: str | None,
    listener: Listener,
) -> View:
    try:
        with closing(open_model(name, base_url=base_url, listener=listener)) as model:
            small = model.profile.small
            prompt = render("analyst", context=context, findings=findings, code=code, room=_ROOM[small])
            reply = model.complete(Request(prompt, max_tokens=_REPLY_TOKENS[small]))
    except TestGenError as error:
        return View(analyst=name, error=str(error))
    text = reply.texts[0].content.strip()
    return View(analyst=name, text=text, error="" if text else "It gave an empty reply.")


def _changed_code(context: Context, root: Path) -> Iterator[tuple[str, str]]:
    files = [f for f in context.changed_files if is_source(root, f.path) and not is_secret_path(f.path)]
    for file in (file for file in files[:_MAX_FILES] if inside(root, file.path) == file.path):
        if not (text := project_text(root, file.path)):
            continue
        lines = text.split("\n")
        spans = file.lines or [(1, len(lines))]
        shown = (
            line for n, line in enumerate(lines, 1) if any(a - _AROUND <= n <= b + _AROUND for a, b in spans)
        )
        yield file.path, without_secrets("\n".join(shown))
