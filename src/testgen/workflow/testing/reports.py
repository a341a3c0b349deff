"""Read JUnit XML, CTRF, and the JSON that Jest and Vitest write."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from testgen.guard.records import ResultStatus
from testgen.workflow.testing.results import CaseResult, Results, numbered

_MAX_MESSAGE_CHARS = 4000
_SKIPPED = ("skipped", "pending", "todo", "disabled", "notrun")


def read_report(text: str) -> Results | None:
    """None if the text is in none of the formats."""
    try:
        if text.lstrip().startswith("<"):
            return _junit(text)
        document = json.loads(text)
        return _jest(document) if "testResults" in document else _ctrf(document["results"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ElementTree.ParseError):
        return None


def _junit(text: str) -> Results | None:
    if "<!ENTITY" in text:  # no reporter writes one, and they can expand without end
        return None
    root = ElementTree.fromstring(text.strip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("testsuites", "testsuite"):
        return None
    suites = [root, *root.iterfind(".//testsuite")]
    tests = numbered(case for suite in suites for case in _cases(suite))
    errors = [
        _said(fault) for suite in suites for tag in ("error", "failure") for fault in suite.findall(tag)
    ]
    counted = any(suite.get(key, "0") not in ("0", "") for suite in suites for key in ("errors", "failures"))
    if counted and not errors and all(result.status != "failed" for result in tests.values()):
        errors.append("The report counts failures or errors, and names no test that failed.")
    return Results(tests, tuple(errors))


def _cases(suite: ElementTree.Element) -> Iterator[tuple[str, CaseResult]]:
    for case in suite.findall("testcase"):
        owners = dict.fromkeys(filter(None, (case.get("file"), case.get("classname") or suite.get("name"))))
        faults = [*case.findall("failure"), *case.findall("error")]
        skipped = case.find("skipped") is not None or case.get("status", "").lower() in _SKIPPED
        status: ResultStatus = "failed" if faults else "skipped" if skipped else "passed"
        yield "::".join([*owners, case.get("name", "")]), _result(status, *map(_said, faults))


def _said(fault: ElementTree.Element) -> str:
    return _joined(fault.get("message"), fault.text) or fault.tag


def _ctrf(results: dict[str, Any]) -> Results:
    def name(test: dict[str, Any]) -> str:
        suite = test.get("suite") or []
        parts = [test.get("filePath"), *(suite if isinstance(suite, list) else [suite]), test["name"]]
        return "::".join(dict.fromkeys(str(part) for part in parts if part))

    tests = numbered(
        (name(t), _result(t["status"], t.get("message"), t.get("trace"))) for t in results["tests"]
    )
    errors = [str(error) for error in (results.get("extra") or {}).get("errors") or ()]
    if (results.get("summary") or {}).get("failed") and all(r.status != "failed" for r in tests.values()):
        errors.append("The report counts failures, and names no test that failed.")
    return Results(tests, tuple(errors))


def _jest(document: dict[str, Any]) -> Results:
    files = document["testResults"]
    tests = numbered(
        (f"{file['name']}::{t['fullName'].strip()}", _result(t["status"], *(t.get("failureMessages") or ())))
        for file in files
        for t in file["assertionResults"]
    )
    errors = tuple(
        _joined(f"{file['name']}: {file.get('message') or 'it failed'}")
        for file in files
        if file["status"] == "failed" and all(t["status"] != "failed" for t in file["assertionResults"])
    )
    return Results(tests, errors)


def _result(status: str, *messages: object) -> CaseResult:
    """A status that we do not know is no pass."""
    word = status.lower()
    return CaseResult(
        "passed" if word == "passed" else "skipped" if word in _SKIPPED else "failed", _joined(*messages)
    )


def _joined(*messages: object) -> str:
    """Less the stack frames of the test framework itself."""
    lines = "\n".join(str(message).strip() for message in messages if message).split("\n")
    own = (line for line in lines if not (" at " in line and ("node_modules" in line or "node:" in line)))
    return "\n".join(own)[:_MAX_MESSAGE_CHARS]
