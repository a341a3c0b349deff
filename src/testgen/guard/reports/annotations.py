"""Findings and warnings on their lines: as SARIF, and as the log commands of GitHub's runner."""

import json
from collections.abc import Iterator
from urllib.parse import quote

from testgen import __version__
from testgen.guard.records import Finding, Verdict

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def sarif_json(verdict: Verdict, folder: str = "") -> str:
    """`folder` leads from the root of the repository to the workspace."""
    results = [
        {"ruleId": finding.kind, "level": level, "message": {"text": _sarif_text(_message(finding))}}
        | {"locations": [{"physicalLocation": _location(finding, folder)}]}
        for level, finding in _levels(verdict)
    ]
    rules = [{"id": kind} for kind in dict.fromkeys(finding.kind for _, finding in _levels(verdict))]
    run = {
        "tool": {"driver": {"name": "TestGen", "version": __version__, "rules": rules}},
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def github_commands(verdict: Verdict, folder: str = "") -> Iterator[str]:
    for level, finding in _levels(verdict):
        place = {"file": folder + finding.file, "line": str(finding.line or 1)} if finding.file else {}
        properties = ",".join(
            f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in {**place, "title": finding.kind}.items()
        )
        yield f"::{level} {properties}::{_escaped(_message(finding))}"


def _levels(verdict: Verdict) -> list[tuple[str, Finding]]:
    return [
        *(("error", each) for each in verdict.findings),
        *(("warning", each) for each in verdict.warnings),
    ]


def _message(finding: Finding) -> str:
    return "\n".join([finding.detail, *finding.diff])


def _location(finding: Finding, folder: str) -> dict[str, object]:
    """GitHub takes no result without one."""
    path = (folder + finding.file).encode(errors="surrogateescape") or b"."
    return {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": finding.line or 1}}


def _sarif_text(text: str) -> str:
    """Square brackets would make a link."""
    return text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
