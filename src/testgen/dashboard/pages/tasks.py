"""Every task and check, and one of them with its evidence, questions and verdicts."""

import difflib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from types import SimpleNamespace
from typing import Any

from starlette.exceptions import HTTPException

from testgen.dashboard.fields import PAGE_SIZE, Pager, Query
from testgen.dashboard.tasks import UNREADABLE, Work, all_work, find_work, is_finished
from testgen.guard.lock.lockfile import load_lock
from testgen.guard.lock.vault import load_vault
from testgen.guard.tasks.endings import load_ending
from testgen.guard.tasks.status import decide_command
from testgen.store import Store
from testgen.vetting.questions.question import Question, headline
from testgen.vetting.review.rounds import load_rounds
from testgen.vetting.saved import load_inputs
from testgen.workspace import Change

_MAX_WITNESSES, _MAX_DIFF_LINES = 12, 400
_HUNK = re.compile(r"@@ -(\d+)")


def tasks_page(store: Store, query: Query) -> SimpleNamespace:
    everything, words = all_work(), (query.text("q") or "").lower()
    found = [w for w in everything if words in f"{w.entry.name} {w.entry.workspace} {w.entry.branch}".lower()]
    others = [work for work in found if not work.is_active]
    return SimpleNamespace(
        total=len(everything),
        active=sorted((work for work in found if work.is_active), key=lambda work: not work.questions),
        others=others[query.offset() :][:PAGE_SIZE],
        pager=Pager(len(others), query.offset()),
    )


def task_page(store: Store, query: Query) -> SimpleNamespace:
    work = find_work(query.text("task_id"))
    if work is None:
        raise HTTPException(404, "There is no task or check with this id.")
    verdicts = list(work.verdicts())
    page = SimpleNamespace(
        work=work,
        verdicts=verdicts,
        decide_command=decide_command,
        survivors=on_their_lines(verdicts[0].get("survivors", ()) if verdicts else ()),
        # The survivors of a vetting are lines of a witness.
        report={name: value for name, value in work.report.items() if name != "survivors"},
        questions=questions_of(work.report),
        locked_tests={},
        reviews=[],
        ending=None,
        secrets=None,
        problem=None,
    )
    try:
        if work.found:
            page.locked_tests = load_lock(work.found)[0].tests if work.is_locked else {}
            page.reviews = [round_.to_json() for round_ in load_rounds(work.found)]
            page.ending = load_ending(work.found)
        if work.report and is_finished(work.entry.key):
            page.secrets = _secrets(work)
    except UNREADABLE as error:
        page.problem = str(error)
    return page


def questions_of(report: Mapping[str, Any]) -> list[tuple[str, Question]]:
    """Each with its headline."""
    names = {each.name for each in fields(Question)}
    stored = ({k: v for k, v in each.items() if k in names} for each in report.get("questions", ()))
    return [(headline(question), question) for question in (Question(**each) for each in stored)]


@dataclass
class Line:
    text: str
    mutants: list[Mapping[str, Any]] = field(default_factory=list)


def on_their_lines(survivors: Iterable[Mapping[str, Any]]) -> dict[str, list[tuple[int, Line]]]:
    """For each file, the lines as they were judged. The diffs have them, and the project may have moved on."""
    files: dict[str, dict[int, Line]] = {}
    for survivor in survivors:
        lines, number = files.setdefault(survivor["file"], {}), None
        for text in survivor.get("diff", "").splitlines():
            if hunk := _HUNK.match(text):
                number = int(hunk[1])
            elif number is not None and text[:1] in (" ", "-"):
                lines.setdefault(number, Line(text[1:]))
                number += 1
        lines.setdefault(survivor["line"], Line(survivor.get("before", ""))).mutants.append(survivor)
    return {path: sorted(lines.items()) for path, lines in sorted(files.items())}


def _secrets(work: Work) -> SimpleNamespace:
    vault, witnesses = load_vault(work.state), load_inputs(work.state).witnesses
    return SimpleNamespace(
        held_back=[str(case) for case in vault.held_back] if vault else [],
        code={witness.name: _diff(work, witness) for witness in witnesses[:_MAX_WITNESSES]},
        survivors=work.report.get("survivors", ()),
    )


def _diff(work: Work, witness: Change) -> list[str]:
    lines: list[str] = []
    for path, data in witness.files.items():
        before = None
        with suppress(*UNREADABLE):
            before = work.found.base.read(path) if work.found else None
        old, new = ((each or b"").decode(errors="replace").splitlines() for each in (before, data))
        changes = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        lines += [f"@@ {path}" if line.startswith("@@") else line for line in changes]
    return lines[:_MAX_DIFF_LINES] + ["@@ The rest is left out."] * (len(lines) > _MAX_DIFF_LINES)
