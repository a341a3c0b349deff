"""A verdict as JUnit XML and as CTRF. Each finding is a failed test there, so that none is lost."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from testgen import __version__
from testgen.guard.records import Finding, ResultStatus, Verdict
from testgen.guard.reports.summary import markdown
from testgen.support.files import write_atomic
from testgen.tasks.state import TaskState, keep_out_of_git
from testgen.tasks.stored import damaged, read_record, write_record

VERDICT, SUMMARY, JUNIT, CTRF = "verdict.json", "summary.md", "junit.xml", "ctrf.json"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Entry:
    group: str
    name: str
    status: ResultStatus
    message: str
    seconds: float = 0.0


def save_verdict(state: TaskState, verdict: Verdict) -> None:
    """A checkout that cannot be written to, as in CI, gets its verdict all the same."""
    if not os.access(state.folder, os.W_OK, effective_ids=True):
        return
    keep_out_of_git(state.task.workspace)
    write_record(state.folder / VERDICT, **verdict.to_json())
    write_atomic(state.folder / SUMMARY, markdown(verdict))
    write_atomic(state.folder / JUNIT, junit_xml(verdict))
    write_atomic(state.folder / CTRF, ctrf_json(verdict))


def last_verdict(state: TaskState) -> tuple[dict[str, Any], int] | None:
    """As `--json` printed it, and when it was given, in nanoseconds."""
    path = state.folder / VERDICT
    return (read_record(path), path.stat().st_mtime_ns) if path.exists() else None


def last_findings(state: TaskState) -> list[Finding] | None:
    """None before the first verdict. Nothing is granted on these, since the workspace may have changed."""
    path = state.folder / VERDICT
    if not path.exists():
        return None
    try:
        return [
            Finding(str(found["kind"]), str(found["detail"]), tuple(map(str, found["subjects"])))
            for found in read_record(path)["findings"]
        ]
    except (KeyError, TypeError):
        raise damaged(path) from None


def junit_xml(verdict: Verdict) -> str:
    entries = _entries(verdict)
    counts = Counter(entry.status for entry in entries)
    totals = {"tests": str(len(entries)), "failures": str(counts["failed"]), "errors": "0"}
    totals["time"] = f"{verdict.ended - verdict.started:.3f}"
    root = ElementTree.Element("testsuites", totals, name="testgen")
    suite = ElementTree.SubElement(
        root, "testsuite", totals, name=verdict.task, skipped=str(counts["skipped"])
    )
    for entry in entries:
        names = {"classname": entry.group, "name": _clean(entry.name), "time": f"{entry.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if entry.status != "passed":
            tag = "failure" if entry.status == "failed" else "skipped"
            ElementTree.SubElement(case, tag, message=_clean(entry.message)).text = _clean(entry.message)
    warnings = (f"{warning.kind}: {warning.detail}\n" for warning in verdict.warnings)
    ElementTree.SubElement(suite, "system-out").text = _clean("".join(warnings))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def ctrf_json(verdict: Verdict) -> str:
    entries = _entries(verdict)
    counts = Counter[str](entry.status for entry in entries)
    summary = {status: counts[status] for status in ("passed", "failed", "skipped", "pending", "other")}
    summary |= {
        "tests": len(entries),
        "start": int(verdict.started * 1000),
        "stop": int(verdict.ended * 1000),
    }
    tests = [
        {"name": _clean(entry.name), "status": entry.status, "duration": round(entry.seconds * 1000)}
        | {"suite": [verdict.task, entry.group]}
        | ({"message": _clean(entry.message)} if entry.message else {})
        for entry in entries
    ]
    results = {
        "tool": {"name": "testgen", "version": __version__},
        "summary": summary,
        "tests": tests,
        "extra": {"warnings": [f"{w.kind}: {_clean(w.detail)}" for w in verdict.warnings]},
    }
    return json.dumps({"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}, indent=2) + "\n"


def _entries(verdict: Verdict) -> list[_Entry]:
    entries = [_Entry(r.group, r.id, r.status, r.message, r.seconds) for r in verdict.results]
    failed = {result.id for result in verdict.results if result.status == "failed"}
    others = [finding for finding in verdict.findings if failed.isdisjoint(finding.subjects)]
    return entries + [
        _Entry("findings", f"{finding.kind} {number}", "failed", finding.detail)
        for number, finding in enumerate(others, start=1)
    ]


def _clean(text: str) -> str:
    """XML has no way to write most control characters, not even escaped."""
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)
