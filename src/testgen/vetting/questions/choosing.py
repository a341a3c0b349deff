"""Choose what to ask a person: the inputs whose answers would separate the witnesses most."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

from testgen.frameworks.python.drafts.cases import VettedTest, got_to_run
from testgen.frameworks.python.drafts.claims import called_function
from testgen.frameworks.python.drafts.target import Target
from testgen.support.calls import RAISES, Call, parse_call
from testgen.vetting.evidence.vote import MIN_AGREEING, Vote
from testgen.vetting.probes.prober import Probe, Prober
from testgen.vetting.probes.programs import input_rows
from testgen.vetting.questions.answers import NO, SKIP, YES, Answers
from testgen.vetting.questions.question import Question
from testgen.vetting.questions.shrinking import Shrinker, find_twins, split

MAX_QUESTIONS = 6
MAX_OPTIONS = 4
_MIN_SEPARATION = 1e-6
# How much a question's worth is scaled:
_PER_STRANGE_TRAIT = 0.4
_IF_EVERY_WITNESS_RAISES = 0.4
_IF_IT_SETTLES_A_TEST = 1.15
_IF_THE_TEST_QUOTES = 1.5
_CHARS_THAT_HALVE_IT = 300


@dataclass(frozen=True, eq=False)
class _Candidate:
    ballots: Mapping[str, Hashable]
    probe: Probe | None = None
    test: VettedTest | None = None

    @property
    def calls(self) -> tuple[str, ...]:
        return (self.probe.call,) if self.probe else self.test.case.calls if self.test else ()


def _by_position(key: str) -> str:
    """`f(n=8)` asks nothing that `f(8)` has not settled."""
    call = parse_call(key) if "=" in key else None
    return str(Call(call.function, call.values)) if call and len(call.values) == 1 else key


def _kind(ballots: Mapping[str, Hashable], names: Collection[str]) -> Hashable:
    return tuple(split(ballots, names)), tuple(name for name in names if name not in ballots)


@dataclass(frozen=True)
class Asker:
    target: Target
    vote: Vote
    prober: Prober
    answers: Answers

    def questions(
        self, tests: Sequence[VettedTest], probes: Mapping[str, Probe], *, is_bug: bool
    ) -> list[Question]:
        """Disputes between the description and the witnesses, then one question for each cause of disagreement."""
        disputes = [self._about(test, probes) for test in tests if test.disputed]
        disputes = [c for c in disputes if self._is_unanswered(c)][:MAX_QUESTIONS]
        earlier = [*self._answered(tests, probes), *disputes]
        chosen = self._choose(list(self._candidates(tests, probes)), earlier, MAX_QUESTIONS - len(disputes))
        questions = [self._question(candidate) for candidate in (*disputes, *self._shrink(chosen, probes))]
        unique = {question.key: question for question in reversed(questions)}
        questions = list(unique.values())[::-1]
        if is_bug and not any(test.reproduces for test in tests):
            questions += [question for question in self._last_resort(tests) if question.key not in unique]
        return questions[:MAX_QUESTIONS]

    def _last_resort(self, tests: Sequence[VettedTest]) -> list[Question]:
        """Where nothing reproduces a bug, a test that every witness fails may be right, and all of them wrong."""
        open_ = (t for t in tests if not (t.believed or t.case.defect or t.case.id in self.answers))
        failing = [test for test in open_ if test.case.function and got_to_run(test.case.before)]
        failing.sort(key=lambda test: getattr(test.case.before, "exception", "") != "AssertionError")
        why = "it fails on the base, and too few witnesses pass it"
        return [replace(self._question(_Candidate(t.case.ballots, test=t)), why=why) for t in failing]

    def _about(self, test: VettedTest, probes: Mapping[str, Probe]) -> _Candidate:
        """Ask about the input on which the test fails where there is one, else about the whole test."""
        for claim in test.case.claims:
            probe = probes.get(claim.call)
            if probe and any(not claim.accepts(result) for result, _ in probe.tally(self.vote.weights)):
                return _Candidate(probe.ballots, probe, test)
        return _Candidate(test.case.ballots, test=test)

    def _candidates(self, tests: Sequence[VettedTest], probes: Mapping[str, Probe]) -> Iterable[_Candidate]:
        settled = {
            _by_position(call)
            for t in tests
            if t.evidence in ("example", "answered")
            for call in t.case.calls
        }
        found = {
            call: _Candidate(p.ballots, p)
            for call, p in probes.items()
            if len(p.tally(self.vote.weights)) > 1
        }
        for test in tests:
            if test.case.origin == "draft" and test.evidence in ("agreed", "unconfirmed", "quoted"):
                candidate = self._about(test, probes)
                found[candidate.probe.call if candidate.probe else test.case.id] = candidate
        return (c for key, c in found.items() if _by_position(key) not in settled and self._is_unanswered(c))

    def _is_unanswered(self, candidate: _Candidate) -> bool:
        keys = [candidate.probe.call] if candidate.probe else []
        keys += [candidate.test.case.id] if candidate.test else []
        outside = (call for call, verdict in self.answers.verdicts.items() if verdict == SKIP)
        return not any(key in self.answers for key in keys) and not any(
            self.vote.domain.goes_with(call, candidate.calls) for call in outside
        )

    def _answered(self, tests: Sequence[VettedTest], probes: Mapping[str, Probe]) -> list[_Candidate]:
        calls = [_Candidate(probe.ballots, probe) for call, probe in probes.items() if call in self.answers]
        return calls + [_Candidate(t.case.ballots, test=t) for t in tests if t.case.id in self.answers]

    def _choose(
        self, candidates: list[_Candidate], earlier: list[_Candidate], count: int
    ) -> list[_Candidate]:
        chosen: list[_Candidate] = []
        kinds = {c: _kind(c.ballots, self.vote.weights) for c in candidates}
        entropies: dict[Hashable, float] = {}

        def gain(candidate: _Candidate, asked: Sequence[_Candidate]) -> float:
            """Hundreds of inputs part the witnesses in only a few ways."""
            same_cause = tuple(other for other in asked if self._may_share_cause(other, candidate))
            if (key := (kinds[candidate], same_cause)) not in entropies:
                entropies[key] = self._entropy(candidate, same_cause)
            return entropies[key]

        candidates = [c for c in candidates if gain(c, ()) > _MIN_SEPARATION]
        appeal = {candidate: self._appeal(candidate) for candidate in candidates}
        candidates = [candidate for candidate in candidates if appeal[candidate]]
        while len(chosen) < count:
            gains = {c: left for c in candidates if (left := gain(c, earlier + chosen)) > _MIN_SEPARATION}
            if not gains:
                break
            chosen.append(max(gains, key=lambda c: gains[c] * appeal[c]))
            candidates = list(gains)
        return chosen

    def _entropy(self, candidate: _Candidate, answered: Sequence[_Candidate]) -> float:
        """What is left of it in a candidate's results once those questions are answered."""
        same_cause = [other.ballots for other in answered]
        groups: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
        sides = zip(
            *(map(ballots.get, self.vote.weights) for ballots in same_cause), repeat(None), strict=False
        )
        for (name, weight), side in zip(self.vote.weights.items(), sides, strict=False):
            if name in candidate.ballots:
                groups[side][candidate.ballots[name]] += weight
        return sum(
            weight * math.log(sum(group.values()) / weight)
            for group in groups.values()
            for weight in group.values()
        )

    def _may_share_cause(self, earlier: _Candidate, candidate: _Candidate) -> bool:
        if not earlier.probe or self.vote.domain.related(earlier.probe.call, candidate.calls) is not False:
            return True
        ordinary = not any(map(self.vote.domain.strangeness, (earlier.probe.call, *candidate.calls)))
        alike = ordinary and called_function(earlier.probe.call) in map(called_function, candidate.calls)
        return alike and split(earlier.ballots, self.vote.weights) == split(
            candidate.ballots, self.vote.weights
        )

    def _appeal(self, candidate: _Candidate) -> float:
        """Prefer what the description bears on, and small inputs that look like the task's."""
        if candidate.test and candidate.test.case.quote:
            return _IF_THE_TEST_QUOTES
        if candidate.probe is None:
            return 1.0
        call, results = candidate.probe.call, candidate.probe.tally(self.vote.weights)
        raised = sum(n for result, n in results if result.startswith(RAISES)) / sum(n for _, n in results)
        if self._seems_outside(candidate.probe):
            return 0.0
        worth = _PER_STRANGE_TRAIT ** self.vote.domain.strangeness(call) * _IF_EVERY_WITNESS_RAISES**raised
        return float(
            worth * (_IF_IT_SETTLES_A_TEST if candidate.test else 1) / (1 + len(call) / _CHARS_THAT_HALVE_IT)
        )

    def _seems_outside(self, probe: Probe) -> bool:
        raising = [name for name in self.vote.weights if probe.results.get(name, "").startswith(RAISES)]
        # A witness that fails an example may raise on anything, so it takes two of those.
        refused = len(raising) >= MIN_AGREEING or any(name in self.vote.qualified for name in raising)
        is_function = called_function(probe.call) not in self.target.helpers
        return is_function and self.vote.domain.excludes(probe.call, refused=refused)

    def _shrink(self, chosen: list[_Candidate], probes: Mapping[str, Probe]) -> list[_Candidate]:
        names = list(self.vote.weights)
        shrinker = Shrinker(
            self.prober, self.vote.domain, names, self.answers, find_twins(probes.values(), names)
        )
        smallest = shrinker.shrink([candidate.probe for candidate in chosen if candidate.probe])
        return [replace(c, probe=smallest[c.probe]) if c.probe else c for c in chosen]

    def _question(self, candidate: _Candidate) -> Question:
        test, probe = candidate.test, candidate.probe
        why = test.reason if test and test.disputed else "the witnesses disagree"
        test_id = test.case.id if test else None
        if probe is None:
            assert test is not None
            case = test.case
            source = case.function.source(case.row) if case.function else case.code
            votes = Counter(passed for name, passed in test.case.ballots.items() if name in self.vote.weights)
            return Question(None, test_id, (YES, NO), (votes[True], votes[False]), why, source)
        options = dict(probe.tally(self.vote.weights)[:MAX_OPTIONS])
        for claim in test.case.claims if test else ():
            if claim.call == probe.call and not any(map(claim.accepts, options)):
                options[claim.result] = 0
        rows = input_rows(probe.call, self.target)
        return Question(probe.call, test_id, tuple(options), tuple(options.values()), why, rows)
