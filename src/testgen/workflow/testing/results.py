"""What a run of tests gave, and how to read that from JUnit XML, CTRF, or the JSON of Jest and Vitest."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from testgen.guard.records import ResultStatus
from testgen.support.text import count
from testgen.workflow.text import one_line

_MAX_MESSAGE_CHARS = 4000
_SKIPPED = ("skipped", "pending", "todo", "disabled", "notrun")


@dataclass(frozen=True)
class CaseResult:
    status: ResultStatus
    message: str = ""


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, CaseResult] = field(default_factory=dict)
    """By id, which is `file::name` where the framework tells the file."""
    errors: tuple[str, ...] = ()
    """What went wrong outside any test, such as a file that could not be collected."""
    unavailable: str = ""
    """Why no test could even be started. No change to the source will help."""
    cheats: tuple[str, ...] = ()
    """How the source passes tests without doing the work, as a watched run saw it."""

    def having(self, status: ResultStatus) -> list[str]:
        return [test for test, result in self.tests.items() if result.status == status]

    @property
    def faults(self) -> tuple[str, ...]:
        return (*self.errors, *self.cheats)

    @property
    def passed(self) -> bool:
        """A run in which no test passed, or a file did not load, is no pass."""
        return bool(self.having("passed")) and not (self.having("failed") or self.faults or self.unavailable)

    @property
    def tally(self) -> str:
        if self.unavailable:
            return f"the tests cannot run: {one_line(self.unavailable)}"
        counts = Counter(result.status for result in self.tests.values())
        parts = [f"{counts[status]} {status}" for status in ("passed", "failed", "skipped") if counts[status]]
        errors = [f"{count(len(self.errors), 'error')} outside the tests"]
        return ", ".join((parts or ["no test ran"]) + (errors if self.errors else []))

    def __or__(self, other: "Results") -> "Results":
        errors = (*self.errors, *other.errors)
        return Results({**self.tests, **other.tests}, errors, self.unavailable or other.unavailable)


def numbered(tests: Iterable[tuple[str, CaseResult]]) -> dict[str, CaseResult]:
    """Tests may share a name, and a pass must not hide its namesake's failure."""
    seen: Counter[str] = Counter()
    named = {}
    for name, result in tests:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = result
    return named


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
