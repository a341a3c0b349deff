"""Add questions about probes of tests to the others, and put first whichever would tell most."""

import ast
import math
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.probes.results import LONG, is_plain, is_value
from testgen.frameworks.records import function_of
from testgen.support.calls import parse_call
from testgen.vetting.probes.of_tests import VariedTest
from testgen.vetting.questions.choosing import MAX_OPTIONS, MAX_QUESTIONS
from testgen.vetting.questions.question import Question

_LEAST_WORTH = 0.02
# How much a question's worth is scaled. A drafter wrote about the task, and a varied input may lie outside it.
_BY_ORIGIN = {"draft": 1.0, "description": 0.9, "project": 0.7}
_IF_VARIED = 0.6
_IF_ONLY_EXCEPTIONS_DIFFER = 0.1
_IF_THE_OLD_CODE_REFUSED_IT = 0.4
_IF_NOT_PLAIN_DATA = 0.7
_IF_IT_PARTS_THEM_ALIKE = 0.3
_CHARS_THAT_HALVE_IT = 1000
# What a question is worth where the witnesses agree. An even split of two is worth 0.69.
_IF_IT_MAY_REPRODUCE = 1.0
_IF_ONLY_THE_DRAFT_DIFFERS = 0.3


@dataclass(frozen=True, eq=False)
class _Candidate:
    question: Question
    worth: float
    split: Hashable
    causes: set[Hashable]
    """The test that it is about, or the changed lines that it runs."""

    def repeats(self, other: "_Candidate") -> bool:
        return self.split == other.split and not self.causes.isdisjoint(other.causes)


@dataclass(frozen=True)
class Ordering:
    tests: Sequence[VettedTest]
    weights: Mapping[str, float]
    """How much it matters to tell each witness from the others."""
    answered: Collection[str]

    def questions(
        self,
        asked: Sequence[Question],
        ballots: Mapping[str, Mapping[str, Hashable]],
        probes: Sequence[VariedTest],
    ) -> list[Question]:
        """`ballots` are those of the questions `asked` so far, by key."""
        disputed = {test.case.id for test in self.tests if test.disputed}
        chosen = [question for question in asked if question.test in disputed]
        others = [self._as_asked(q, ballots.get(q.key, {})) for q in asked if q not in chosen]
        found = [self._about(probe) for probe in probes]
        earlier = [c for c in found if self._is_answered(c.question)]
        upheld = (test.case for test in self.tests if test.evidence == "answered" and test.believed)
        earlier += [
            self._as_asked(Question(None, c.id, (), (), ""), c.ballots)
            for c in upheld
            if c.id in self.answered
        ]
        calls = {question.call for question in asked}
        left = [
            *others,
            *(c for c in found if c.worth > _LEAST_WORTH and c.question.call not in calls - {None}),
        ]
        while len(chosen) < MAX_QUESTIONS:
            left = [c for c in left if not any(map(c.repeats, earlier))]
            alike = Counter(candidate.split for candidate in earlier)
            worths = {c: c.worth * _IF_IT_PARTS_THEM_ALIKE ** alike[c.split] for c in left}
            left = [c for c in left if worths[c] > _LEAST_WORTH or c in others]
            if not left:
                break
            earlier.append(max(left, key=worths.__getitem__))
            chosen.append(earlier[-1].question)
        return chosen

    def _is_answered(self, question: Question) -> bool:
        call = parse_call(question.call or "")
        return question.key in self.answered or bool(call and str(call) in self.answered)

    def _as_asked(self, question: Question, ballots: Mapping[str, Hashable]) -> _Candidate:
        """A yes to a test that fails on the base reproduces the bug, and is likelier the more witnesses pass it."""
        test = next((test for test in self.tests if test.case.id == question.test), None)
        worth = self._entropy(ballots)
        if test and not test.case.regression and not self._reproduces:
            passing = [name for name, passed in test.case.ballots.items() if passed]
            worth += _IF_IT_MAY_REPRODUCE * self._share(passing) + 2 * _LEAST_WORTH
        # Where no witness passes, a probe offers only their result, and a yes here is how to side with the draft.
        causes: set[Hashable] = {function_of(question.key) if any(ballots.values()) else question}
        return _Candidate(question, worth, self._split(ballots), causes)

    def _about(self, probe: VariedTest) -> _Candidate:
        tally = Counter(result for name, result in probe.ballots.items() if name in self.weights)
        options = dict(sorted(tally.items(), key=lambda item: (-item[1], item[0]))[:MAX_OPTIONS])
        is_doubted = not probe.piece.edit and self._fails_everywhere(probe)
        worth, why = self._entropy(probe.ballots), "the witnesses disagree"
        if not worth:
            why = "the draft expects something else" if is_doubted else "every witness changes it"
        if not self._reproduces:
            worth += _IF_IT_MAY_REPRODUCE * self._share(probe.changed_by)
        if is_doubted and probe.changed_by:
            worth += _IF_ONLY_THE_DRAFT_DIFFERS
        expression, before = probe.piece.expression, probe.before.result if probe.before else None
        question = Question(
            ast.unparse(expression) if expression else None,
            probe.key,
            tuple(options),
            tuple(options.values()),
            why,
            probe.piece.source,
            before,
            is_probe=True,
        )
        kinds = frozenset((name, result) for name, result in probe.ballots.items() if not is_value(result))
        causes: set[Hashable] = {(probe.lines or function_of(probe.key), kinds)}
        causes |= set() if probe.piece.edit and probe.lines else {function_of(probe.key)}
        return _Candidate(question, worth * self._appeal(probe), self._split(probe.ballots), causes)

    def _appeal(self, probe: VariedTest) -> float:
        """Prefer what the task's own tests do, and results that another right solution would give too."""
        results = {*probe.ballots.values(), *([probe.before.result] if probe.before else [])}
        if any(result.startswith(LONG) for result in probe.ballots.values()):
            return 0.0
        values = [result for result in results if is_value(result)]
        appeal = _BY_ORIGIN[probe.origin] * (1 if values else _IF_ONLY_EXCEPTIONS_DIFFER)
        appeal *= 1 if all(map(is_plain, values)) else _IF_NOT_PLAIN_DATA
        if probe.piece.edit:
            is_refused = (
                probe.before and not is_value(probe.before.result) and len(probe.changed_by) < len(probe.seen)
            )
            appeal *= _IF_VARIED * (_IF_THE_OLD_CODE_REFUSED_IT if is_refused else 1)
        return appeal / (1 + (len(probe.piece.source) + 4 * max(map(len, results))) / _CHARS_THAT_HALVE_IT)

    def _fails_everywhere(self, probe: VariedTest) -> bool:
        cases = [test.case for test in self.tests if function_of(test.case.id) == function_of(probe.key)]
        return any(case.ballots and not any(case.ballots.values()) for case in cases)

    @property
    def _reproduces(self) -> bool:
        return any(test.reproduces for test in self.tests)

    def _share(self, names: Collection[str]) -> float:
        return sum(self.weights.get(name, 0) for name in names) / (sum(self.weights.values()) or 1)

    def _split(self, ballots: Mapping[str, Hashable]) -> frozenset[frozenset[str]]:
        heard = {name: ballot for name, ballot in ballots.items() if name in self.weights}
        return frozenset(frozenset(name for name in heard if heard[name] == side) for side in heard.values())

    def _entropy(self, ballots: Mapping[str, Hashable]) -> float:
        sides = [sum(self.weights[name] for name in side) for side in self._split(ballots)]
        return math.fsum(weight / sum(sides) * math.log(sum(sides) / weight) for weight in sides)
