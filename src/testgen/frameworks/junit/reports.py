"""Read JUnit XML, CTRF, or what `--json` makes Jest and Vitest write."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from testgen.frameworks.programs.reports import message
from testgen.frameworks.records import Outcome, Status

_SKIPPED = ("skipped", "pending", "todo", "disabled", "notrun")
_UNNAMED = "The report counts failures or errors, and names no test that failed."


@dataclass(frozen=True)
class ReportedCase:
    file: str
    """As the report has it, if it does."""
    groups: Sequence[str]
    """Its class, or its suites."""
    name: str
    outcome: Outcome


@dataclass(frozen=True)
class Document:
    cases: list[ReportedCase]
    errors: list[str]
    """What went wrong outside any test."""


def read_document(text: str) -> Document | None:
    """None if the text is in neither format."""
    try:
        if text.lstrip().startswith("<"):
            return _junit(text)
        document = json.loads(text)
        return _jest(document["testResults"]) if "testResults" in document else _ctrf(document["results"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ElementTree.ParseError):
        return None


def printed_documents(output: str) -> list[Document]:
    """Those among whatever else a command printed."""
    if start := re.search(r"<testsuites?[\s/>]", output):
        ends = [found.end() for found in re.finditer(r"</testsuites?>|<testsuites?\b[^<>]*/>", output)]
        several = re.sub(r"<\?xml[^<>]*>", "", output[start.start() : max(ends, default=0)])
        document = read_document(f"<testsuites>{several}</testsuites>") if several else None
    else:
        first = re.search(r'^\s*\{\s*"', output, re.M)
        document = read_document(output[first.start() : output.rfind("}") + 1]) if first else None
    return [document] if document else []


def _junit(text: str) -> Document | None:
    if "<!ENTITY" in text:  # no reporter writes one, and they can expand without end
        return None
    root = ElementTree.fromstring(text.strip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("testsuites", "testsuite"):
        return None
    suites = [element for element in root.iter() if element.tag in ("testsuites", "testsuite")]
    cases = [case for suite in suites for case in _cases(suite)]
    errors = [
        _said(fault) for suite in suites for tag in ("error", "failure") for fault in suite.findall(tag)
    ]
    counted = any(suite.get(key, "0") not in ("0", "") for suite in suites for key in ("errors", "failures"))
    return _checked(cases, errors, counts_failures=counted)


def _cases(suite: ElementTree.Element) -> Iterator[ReportedCase]:
    for case in suite.findall("testcase"):
        faults = [*case.findall("failure"), *case.findall("error")]
        skipped = case.find("skipped") is not None or case.get("status", "").lower() in _SKIPPED
        outcome = _outcome("failed" if faults else "skipped" if skipped else "passed", *map(_said, faults))
        group = case.get("classname") or suite.get("name")
        yield ReportedCase(
            case.get("file") or suite.get("file", ""), [group] if group else [], case.get("name", ""), outcome
        )


def _said(fault: ElementTree.Element) -> str:
    return _joined(fault.get("message"), fault.text) or fault.tag


def _ctrf(results: dict[str, Any]) -> Document:
    def case(test: dict[str, Any]) -> ReportedCase:
        suite = test.get("suite") or []
        groups = [str(part) for part in (suite if isinstance(suite, list) else [suite]) if part]
        outcome = _outcome(test["status"], test.get("message"), test.get("trace"))
        return ReportedCase(str(test.get("filePath") or ""), groups, str(test["name"]), outcome)

    errors = [str(error) for error in (results.get("extra") or {}).get("errors") or ()]
    counted = bool((results.get("summary") or {}).get("failed"))
    return _checked(list(map(case, results["tests"])), errors, counts_failures=counted)


def _jest(files: list[dict[str, Any]]) -> Document:
    def case(file: str, test: dict[str, Any]) -> ReportedCase:
        outcome = _outcome(test["status"], *(test.get("failureMessages") or ()))
        return ReportedCase(file, [], test["fullName"].strip(), outcome)

    cases = [case(str(file["name"]), test) for file in files for test in file["assertionResults"]]
    errors = [
        _joined(f"{file['name']}: {file.get('message') or 'it failed'}")
        for file in files
        if file["status"] == "failed" and all(test["status"] != "failed" for test in file["assertionResults"])
    ]
    return Document(cases, errors)


def _checked(cases: list[ReportedCase], errors: list[str], *, counts_failures: bool) -> Document:
    is_unnamed = counts_failures and not errors and all(case.outcome.status != "failed" for case in cases)
    return Document(cases, errors + [_UNNAMED] * is_unnamed)


def _outcome(word: str, *messages: object) -> Outcome:
    """A status that we do not know is no pass."""
    status: Status = (
        "passed" if word.lower() == "passed" else "skipped" if word.lower() in _SKIPPED else "failed"
    )
    return Outcome(status, "AssertionError" * (status == "failed"), _joined(*messages))


def _joined(*messages: object) -> str:
    """Less the stack frames of the test framework itself."""
    lines = "\n".join(str(each).strip() for each in messages if each).split("\n")
    return message(
        "\n".join(
            line for line in lines if not (" at " in line and ("node_modules" in line or "node:" in line))
        )
    )
