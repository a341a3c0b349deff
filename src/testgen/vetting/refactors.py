"""The evidence for a test of a refactor: what the old code does with it."""

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.records import FAILURES
from testgen.vetting.evidence.runs import CANNOT_RUN


def by_the_old_code(case: Case) -> VettedTest:
    if case.defect.startswith(CANNOT_RUN):
        return VettedTest(case, "unconfirmed", case.defect, believed=False, dropped=True)
    if case.defect:
        return VettedTest(case, "refuted", case.defect, believed=False)
    if case.regression:
        return VettedTest(case, "agreed", "the old code passes it", believed=True)
    if case.before and case.before.status not in FAILURES:
        return VettedTest(case, "unconfirmed", "it does not run to its end on the old code", believed=False)
    why = f": {case.before.message}" if case.before and case.before.message else ""
    return VettedTest(case, "refuted", f"the old code fails it{why}", believed=False)
