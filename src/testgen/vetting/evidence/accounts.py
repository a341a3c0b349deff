"""What became of each example and each answer, so that none is passed over in silence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.vetting.questions.answers import NO, SKIP, Answers
from testgen.vetting.questions.question import Question

_UNREAD = "it cannot be read as code that runs alone and one wanted result"


@dataclass(frozen=True)
class ReportedExample:
    text: str
    """As the description has it."""
    check: str
    """How it was read, or "" if it could not be."""
    used: bool
    reason: str


@dataclass(frozen=True)
class ReportedAnswer:
    id: str
    question: str
    answer: str
    checked: bool
    """False if it asks for something that no test checks, as an answer in the user's own words does."""


def account_for_examples(
    examples: Sequence[VettedTest], tests: Sequence[VettedTest], unread: Sequence[str]
) -> list[ReportedExample]:
    """Those that were read, those that a draft's `tests` cite, and the lines that only look like one."""
    read = {claim for test in examples for claim in test.case.claims}
    cited = [
        t for t in tests if t.case.draft and t.evidence == "example" and not read.issuperset(t.case.claims)
    ]
    accounts = [
        ReportedExample(t.case.quote, t.case.code or "\n".join(map(str, t.case.claims)), t.believed, t.reason)
        for t in (*examples, *cited)
    ]
    return accounts + [ReportedExample(line, "", False, _UNREAD) for line in unread]


def account_for_answers(
    answers: Mapping[str, str], understood: Answers, tests: Sequence[VettedTest]
) -> list[ReportedAnswer]:
    backed = (test.case for test in tests if test.believed and test.evidence == "answered")
    checked = {key for case in backed for key in (case.id, *case.calls)}
    # A result for a test with one call is an answer for that call.
    checked |= {test.case.id for test in tests if len(test.case.calls) == 1 and test.case.calls[0] in checked}
    checked |= {key for key, verdict in understood.verdicts.items() if verdict in (NO, SKIP)}
    checked |= {key for key, test in understood.became.items() if test in checked}
    return [
        ReportedAnswer(Question(key, None, (), (), "").id, key, answer, key in checked)
        for key, answer in answers.items()
    ]
