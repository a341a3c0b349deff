"""Weigh the evidence on a test again. Only what was there at the lock counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.python.runner import Runner
from testgen.frameworks.records import Run
from testgen.guard.appeals import Outcome
from testgen.guard.evidence import qualified_witnesses, subject_of
from testgen.guard.lockfile import ANSWERS, DESCRIPTION, Lock, digest_grounds
from testgen.guard.refereed import function_of
from testgen.guard.seals import content, digest
from testgen.guard.vault import Vault, kept_copy
from testgen.tasks import find_examples
from testgen.tasks.state import TaskState
from testgen.vetting.answers import YES, Answers, parse_answers
from testgen.vetting.baseline import untouched
from testgen.vetting.claims import Claim
from testgen.vetting.draft import Draft
from testgen.vetting.draft_claims import Claims
from testgen.vetting.examples import example_cases
from testgen.vetting.jury import MIN_AGREEING
from testgen.vetting.saved import load_answers
from testgen.vetting.subject import Subject
from testgen.vetting.witnesses import lay_over
from testgen.workspace import Change

Ruling = tuple[Outcome, str]


@dataclass
class Scales:
    """The evidence on the tests of one file."""

    state: TaskState
    lock: Lock
    vault: Vault | None
    runner: Runner
    path: str
    undisturbed: bool
    """Nothing but the solution has changed since the lock, so nothing can have been set up to trip a witness."""

    def weigh(self, test: str) -> Ruling:
        """Answers first, then examples, then witnesses, as in vetting."""
        if self._source is None:
            return "question", f"{self.path} has changed since the lock"
        claims, votes = self._claims(test), self._votes(test)
        if ruling := _by_known_results(claims, self._answered, "an answer"):
            return ruling
        if any(key.partition("::")[2] == test.partition("::")[2] for key in self._confirmed):
            return "code_wrong", "a person said that it should hold"
        if ruling := _by_known_results(claims, self._examples, "the description"):
            doubted = ruling[0] == "code_wrong" and len(votes) >= MIN_AGREEING and not any(votes)
            return ("question", f"{ruling[1]}, but no witness agrees") if doubted else ruling
        return self._by_witnesses(test, votes)

    def _by_witnesses(self, test: str, votes: Sequence[bool]) -> Ruling:
        function = self._draft.functions.get(function_of(test).partition("::")[2])
        quoted = bool(function and function.quote)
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
        if not self.undisturbed:
            return "question", f"{tally}, but more than the solution has changed since the lock"
        return "test_wrong", tally

    def _claims(self, test: str) -> Claims:
        function = self._draft.functions.get(function_of(test).partition("::")[2])
        if function is None:
            return Claims()
        listed = self.lock.tests if self.path == self.lock.suite else self.lock.project_tests
        cases = [case for case in listed if function_of(case) == function_of(test)]
        if function.table and len(cases) != len(function.table.rows):
            return Claims()
        row = cases.index(test) if function.table and test in cases else None
        return self._draft.claims(function, row, self._subject.spellings(self._draft))

    def _votes(self, test: str) -> list[bool]:
        outcomes = (run.outcomes.get(test) for run in self._runs)
        return [o.status == "passed" for o in outcomes if o and o.status in ("passed", "failed")]

    @cached_property
    def _runs(self) -> list[Run]:
        locked = self.vault.witnesses if self.vault else []
        stored = (
            [witness for witness in qualified_witnesses(self.state) if witness.digest in locked]
            if locked
            else []
        )
        # With one gone, those that are left may have been picked for their views.
        if not stored or {witness.digest for witness in stored} != set(locked):
            return []
        baseline = untouched(self._subject, self.state.original_solution)
        witnesses: list[Change] = lay_over(baseline, stored, self.runner, self.lock.solution)
        return self.runner.run_tests([self.path], witnesses, files={self.path: self._source or b""})

    @cached_property
    def _source(self) -> bytes | None:
        wanted = (self.lock.project_files | self.lock.files).get(self.path, "")
        now = content(self.state.task.workspace, self.path)
        return now if digest(now) == wanted else kept_copy(self.state, wanted)

    @cached_property
    def _draft(self) -> Draft:
        source = (self._source or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
        description = self.state.task.description if self._is_as_locked(DESCRIPTION) else ""
        return Draft(source if self.path.endswith(".py") else "", self.path, description)

    @cached_property
    def _subject(self) -> Subject:
        return subject_of(self.state, self.runner.project, self._draft)

    @cached_property
    def _examples(self) -> dict[str, Claim]:
        if not self._is_as_locked(DESCRIPTION):
            return {}
        task = self.state.task
        cases = example_cases(find_examples(task.description, task.solution), self._subject)
        return {claim.call: claim for case in cases if not case.tentative for claim in case.claims}

    @cached_property
    def _answers(self) -> Answers:
        return parse_answers(load_answers(self.state).answers if self._is_as_locked(ANSWERS) else {})

    @property
    def _answered(self) -> dict[str, Claim]:
        return {call: Claim(call, result) for call, result in self._answers.results.items()}

    @property
    def _confirmed(self) -> list[str]:
        said = self._answers.verdicts.items() if self.path == self.lock.suite else ()
        return [key for key, verdict in said if verdict == YES and "::" in key]

    def _is_as_locked(self, name: str) -> bool:
        return digest_grounds(self.state)[name] == self.lock.grounds.get(name)


def _by_known_results(claims: Claims, known: dict[str, Claim], source: str) -> Ruling | None:
    pairs = [(claim, known[claim.call]) for claim in claims.found if claim.call in known]
    for claim, settled in pairs:
        if not claim.accepts(settled.result) and not settled.accepts(claim.result):
            # A test that checks other things too would take them with it.
            alone = claims.complete and len(claims.found) == 1
            return "test_wrong" if alone else "question", f"{source} says {settled}"
    if claims.complete and len(pairs) == len(claims.found) and all(c.accepts(s.result) for c, s in pairs):
        return "code_wrong", f"{source} says {pairs[0][1]}"
    return None
