import json
from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st

from testgen.guard.records import Finding, HeldBack, Result, Verdict
from testgen.guard.reports.junit_ctrf import ctrf_json, junit_xml


def verdict_of(results=(), findings=(), warnings=()):
    return Verdict("task", findings, warnings, results, (), HeldBack(), "missing", "", False, 1.0, 2.5)


@given(st.text(st.characters(), min_size=1))
@example('\x00\x1b[31m]]></failure>&"\ud800\uffff')
def test_any_text_leaves_both_reports_well_formed(text):
    verdict = verdict_of((Result(text, "blocking", "failed", text),), warnings=(Finding("appeal", text),))
    assert len(ElementTree.fromstring(junit_xml(verdict).encode()).findall("testsuite/testcase/failure")) == 1
    assert json.loads(ctrf_json(verdict).encode())["results"]["tests"][0]["status"] == "failed"


def test_a_finding_fails_the_reports_even_if_every_test_passed():
    results = (Result("a", "blocking", "passed"), Result("b", "unconfirmed", "skipped", "xfail"))
    verdict = verdict_of(results, (Finding("hard_coded", "a table"),))
    suite = ElementTree.fromstring(junit_xml(verdict).encode())[0]
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["3", "1", "1", "0"]
    report = json.loads(ctrf_json(verdict))
    counts = {"tests": 3, "passed": 1, "failed": 1, "skipped": 1, "pending": 0, "other": 0}
    assert report["results"]["summary"] == counts | {"start": 1000, "stop": 2500}
    assert report["reportFormat"] == "CTRF"
