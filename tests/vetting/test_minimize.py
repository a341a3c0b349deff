from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.vetting.suite.minimize import minimize


def drafted(name, evidence):
    case = Case(f"draft.py::{name}", "draft", requirement="Ties keep their order.", regression=True)
    return VettedTest(case, evidence, "", believed=evidence == "agreed")


def test_a_test_that_waits_for_an_answer_does_not_stand_in_for_a_blocking_one():
    tests = [drafted("asked", "unconfirmed"), drafted("first", "agreed"), drafted("second", "agreed")]
    kept = minimize(tests, {}, {"draft.py::asked"}, whole_tables=False)
    assert [test.case.name for test in kept if test.in_suite] == ["asked", "first"]
