"""Weigh the evidence on a test again. Only what was there at the lock counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.languages import language_of
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.claim_reader import Claims
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.quotes import find_quote
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.records import Run, function_of
from testgen.frameworks.sides import laid
from testgen.guard.appeals.record import Outcome
from testgen.guard.lock.evidence import target_of
from testgen.guard.lock.listing import run_suite
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import ANSWERS, DESCRIPTION, digest_appeal_sources
from testgen.guard.tasks.adopted import load_adopted
from testgen.support.files import decode
from testgen.tasks.examples import find_examples
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.evidence.examples import example_cases
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.evidence.vote import MIN_AGREEING
from testgen.vetting.executions import Executions
from testgen.vetting.questions.answers import YES, Answers, parse_answers
from testgen.vetting.saved import load_answers, load_report, qualified_witnesses
from testgen.vetting.witnesses import lay_over
from testgen.workspace import Change

Decision = tuple[Outcome, str]


@dataclass
class Evidence:
    """The evidence on the tests of one file."""

    task: LockedTask
    framework: Framework
    path: str

    def weigh(self, test: str) -> Decision:
        """Answers first, then examples, then witnesses, as in vetting."""
        if self._source is None:
            return "question", f"{self.path} has changed since the lock"
        claims, votes = self._claims(test), self._votes(test)
        if decision := _by_known_results(claims, self._answered, "an answer"):
            return decision
        if any(key.partition("::")[2] == test.partition("::")[2] for key in self._confirmed):
            return "code_wrong", "a person said that it should hold"
        if decision := _by_known_results(claims, self._examples, "the description"):
            doubted = decision[0] == "code_wrong" and len(votes) >= MIN_AGREEING and not any(votes)
            return ("question", f"{decision[1]}, but no witness agrees") if doubted else decision
        return self._by_witnesses(test, votes)

    def _by_witnesses(self, test: str, votes: Sequence[bool]) -> Decision:
        function = self._draft.functions.get(function_of(test).partition("::")[2])
        quoted = bool(function and function.quote) or self._quotes_in_a_comment(test)
        tally = f"{sum(votes)} of {len(votes)} qualified witnesses pass it"
        if len(votes) < MIN_AGREEING:
            return (
                "question",
                "it quotes the description, and no witness can judge it"
                if quoted
                else "nothing here can judge it",
            )
        if all(votes):
            return "code_wrong", tally
        if any(votes):
            return "question", f"only {tally}"
        if quoted:
            return "question", f"it quotes the description, but {tally}"
        if not self.task.is_whole:
            return "question", f"{tally}, but the project as it was at the lock is not at hand"
        return "test_wrong", tally

    def _quotes_in_a_comment(self, test: str) -> bool:
        notes = language_of(self.path).notes(self._source or b"", function_of(test).partition("::")[2])
        return self._is_as_locked(DESCRIPTION) and bool(find_quote(notes, self.task.state.task.description))

    def _claims(self, test: str) -> Claims:
        function = self._draft.functions.get(function_of(test).partition("::")[2])
        if function is None:
            return Claims()
        listed = self.task.lock.tests if test in self.task.lock.tests else self._on_the_base.outcomes
        cases = [case for case in listed if function_of(case) == function_of(test)]
        if function.table and len(cases) != len(function.table.rows):
            return Claims()
        row = cases.index(test) if function.table and test in cases else None
        return self._draft.claims(function, row, self._target.spellings(self._draft))

    def _votes(self, test: str) -> list[bool]:
        """One for each witness that ran it. A function stands for all of its cases."""
        statuses = (
            {outcome.status for name, outcome in run.outcomes.items() if test in (name, function_of(name))}
            for run in self._runs
        )
        return [found == {"passed"} for found in statuses if found and found <= {"passed", "failed"}]

    @cached_property
    def _on_the_base(self) -> Run:
        return run_suite(self.framework, self.task.sides.before, [self.path])

    @cached_property
    def _runs(self) -> list[Run]:
        locked = self.task.vault.witnesses if self.task.vault else []
        stored = (
            [witness for witness in qualified_witnesses(self.task.state) if witness.digest in locked]
            if locked
            else []
        )
        # With one gone, those that are left may have been picked for their views.
        if not stored or {witness.digest for witness in stored} != set(locked):
            return []
        if adopted := load_adopted(self.task.state):  # it is no judge of its own code
            stored = [witness for witness in stored if witness.name != adopted.witness]
        witnesses = lay_over(self.task.sides.before, stored, self.framework, self.task.lock.solution)
        locked_file = {self.path: self._source or b""}
        return [
            run_suite(self.framework, laid(w, locked_file, self.framework), [self.path]) for w in witnesses
        ]

    @cached_property
    def _source(self) -> bytes | None:
        return None if self.path in self.task.lost else self.task.sides.base.read(self.path)

    @cached_property
    def _draft(self) -> Draft:
        source = decode(self._source or b"", self.path)
        description = self.task.state.task.description if self._is_as_locked(DESCRIPTION) else ""
        return Draft(source if self.path.endswith(".py") else "", self.path, description)

    @cached_property
    def _target(self) -> Target:
        return target_of(self.task.state, self.framework.project, self._draft)

    @cached_property
    def _examples(self) -> dict[str, Claim]:
        if not self._is_as_locked(DESCRIPTION) or not self.path.endswith(".py"):
            return {}
        task = self.task.state.task
        cases = example_cases(find_examples(task.description, task.solution), self._target)
        base = Change(UNTOUCHED, self.task.sides.before.files)
        # One that held before the work began may show the bug.
        cases = run_checks(cases, self._target, Executions(self.framework), [base])
        return {c.call: c for case in cases if not (case.tentative or case.regression) for c in case.claims}

    @cached_property
    def _answers(self) -> Answers:
        return parse_answers(load_answers(self.task.state).answers if self._is_as_locked(ANSWERS) else {})

    @property
    def _answered(self) -> dict[str, Claim]:
        return {call: Claim(call, result) for call, result in self._answers.results.items()}

    @property
    def _confirmed(self) -> list[str]:
        said = self._answers.verdicts.items() if self.path in self.task.lock.suite_files else ()
        # Where a test has no claims to compare with an answer, the report knows that it came from one.
        vetted = (
            (load_report(self.task.state) or {}).get("tests", ())
            if self._is_as_locked(ANSWERS) and not self.path.endswith(".py")
            else ()
        )
        made = [
            test["suite_id"] for test in vetted if test["evidence"] == "answered" and test.get("suite_id")
        ]
        return [*made, *(key for key, verdict in said if verdict == YES and "::" in key)]

    def _is_as_locked(self, name: str) -> bool:
        return digest_appeal_sources(self.task.state)[name] == self.task.lock.grounds.get(name)


def _by_known_results(claims: Claims, known: dict[str, Claim], source: str) -> Decision | None:
    pairs = [(claim, known[claim.call]) for claim in claims.found if claim.call in known]
    for claim, settled in pairs:
        if not claim.accepts(settled.result) and not settled.accepts(claim.result):
            # A test that checks other things too would take them with it.
            alone = claims.complete and len(claims.found) == 1
            return "test_wrong" if alone else "question", f"{source} says {settled}"
    if claims.complete and len(pairs) == len(claims.found) and all(c.accepts(s.result) for c, s in pairs):
        return "code_wrong", f"{source} says {pairs[0][1]}"
    return None
