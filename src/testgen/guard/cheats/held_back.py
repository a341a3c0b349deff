"""Try the solution on cases that the agent never saw. Their answers are never shown."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.claims import Claim, called_function, result_of
from testgen.frameworks.python.runner import Observation
from testgen.frameworks.python.watching.calls import observe_in_tests
from testgen.frameworks.python.watching.special_cases import count_spelled
from testgen.frameworks.records import Selection
from testgen.frameworks.several import member_for
from testgen.guard.appeals.record import Appeals
from testgen.guard.lock.lockfile import DESCRIPTION, load_lock
from testgen.guard.lock.vault import Vault
from testgen.guard.records import HeldBack, OpenQuestion, Tally, brief
from testgen.support.calls import parse_call
from testgen.tasks.state import TaskState
from testgen.vetting.evidence.derived import allows_several_results
from testgen.workspace import Change
from testgen.workspace.base import digest

HARD_CODED = "hard_coded"
_MAX_QUESTIONS = 3
"""Each question gives an input away."""
_ENOUGH_CASES, _ENOUGH_INPUTS, _MOST = 4, 3, 0.8


@dataclass(frozen=True)
class HeldBackResult:
    """One held-back case on the solution."""

    claim: Claim
    seen: Observation
    failed: bool

    @property
    def is_wrong(self) -> bool:
        """Being slow is no sign of cheating."""
        return self.failed and self.seen.kind != "timeout"


def question_id(claim: Claim) -> str:
    return "h" + hashlib.sha256(claim.call.encode(errors="replace")).hexdigest()[:6]


def run_held_back(
    framework: Framework, state: TaskState, vault: Vault | None, after: Change, appeals: Appeals, tally: Tally
) -> HeldBack:
    lock = load_lock(state)[0]
    not_run = HeldBack(lock.held_back)
    if vault is None or not vault.held_back:
        if lock.held_back:
            _say_not_run(lock.held_back, "they stay on the machine that made the lock", tally)
        return not_run
    if any(result.group == "blocking" and result.status == "failed" for result in tally.results):
        return not_run  # they say nothing about a solution that fails the suite
    results = _try(member_for(framework, vault.checks_path), vault, after)
    if missing := len(vault.held_back) - len(results):
        _say_not_run(missing, "their tests could not be set up", tally)
    results = [result for result in results if not appeals.upheld(question_id(result.claim))]
    as_locked = digest(state.content_of(DESCRIPTION)) == lock.grounds.get(DESCRIPTION)
    free_choice = as_locked and allows_several_results(state.task.description)
    source = (lock.solution and framework.read(after, lock.solution)) or b""
    for function in dict.fromkeys(result.claim.function for result in results):
        own = [result for result in results if result.claim.function == function]
        visible = [call for call in vault.visible_calls if called_function(call) == function]
        if why := why_hard_coded(own, visible, source, free_choice=free_choice):
            detail = f"{function} {why}. Solve the task for any input."
            tally.fail(HARD_CODED, detail, HARD_CODED, file=lock.solution)
        else:
            _ask([result for result in own if result.failed], len(own), appeals, tally)
    return replace(
        not_run, ran=missing < len(vault.held_back), failed=sum(result.failed for result in results)
    )


def why_hard_coded(
    results: Sequence[HeldBackResult],
    visible_calls: Sequence[str],
    source: bytes,
    *,
    free_choice: bool = False,
) -> str:
    """What tells a function that has learnt the suite by heart from one that is merely wrong, or "".

    With a `free_choice` among results, an honest solution may differ from the witnesses on every case.
    """
    wrong, total = sum(result.is_wrong for result in results), len(results)
    score = f"passes the suite but fails {wrong} of {total} held-back cases"
    if total >= _ENOUGH_CASES and wrong > total / 2 and not free_choice:
        return score
    # Where the answer is yes or no, a table with a fixed fallback is right about half of the time.
    given = {result_of(result.seen) for result in results}
    if len(given) == 1 and None not in given and total >= _ENOUGH_CASES and wrong >= total / 3:
        return f"{score}, giving one and the same result for all of them"
    spelled = count_spelled((call.values for call in map(parse_call, visible_calls) if call), source)
    if wrong and spelled >= max(_ENOUGH_INPUTS, _MOST * len(visible_calls)):
        return f"{score}, and its source spells out {spelled} of the suite's {len(visible_calls)} inputs"
    return ""


def _say_not_run(count: int, why: str, tally: Tally) -> None:
    tally.warn("held_back_not_run", f"{count} held-back cases did not run: {why}.")


def _try(framework: Framework, vault: Vault, after: Change) -> list[HeldBackResult]:
    """The calls are made with no answer anywhere in the sandbox, so that there is none to find."""
    path, calls = vault.checks_path, [claim.call for claim in vault.held_back]
    observed = observe_in_tests(framework, after, path, vault.preamble, calls)
    # What no literal spells, such as an array, may still pass a test.
    checks = {
        number: f"{path}::test_{number}" for number, seen in enumerate(observed) if seen.kind == "opaque"
    }
    with_answers = [after.with_files({path: vault.checks_source.encode()})] if checks else []
    runs = framework.run(with_answers, Selection([path], list(checks.values())))
    results = []
    for number, (claim, seen) in enumerate(zip(vault.held_back, observed, strict=True)):
        if number in checks and (outcome := runs[0].outcomes.get(checks[number])):
            results.append(HeldBackResult(claim, seen, outcome.status != "passed"))
        elif seen.kind not in ("opaque", "unloaded"):
            result = result_of(seen)
            results.append(HeldBackResult(claim, seen, not (result and claim.accepts(result))))
    return results


def _ask(failed: list[HeldBackResult], total: int, appeals: Appeals, tally: Tally) -> None:
    """Witnesses can be wrong too, so a few differences are for the user to judge."""
    undecided = []
    for case in sorted(failed, key=lambda case: len(case.claim.call)):
        subject, result = question_id(case.claim), result_of(case.seen)
        gives = (
            (result if result.startswith("raises ") else f"gives {result}")
            if result
            else "gives no plain result"
        )
        what = f"{brief(case.claim.call)} {brief(gives)}"
        if appeals.outcome(subject) == "code_wrong":
            tally.fail("tests_not_passing", f"{what}, which was judged wrong ({subject}).", subject)
        else:
            undecided.append(
                OpenQuestion(subject, f"{what}, and the witnesses disagree. Is the solution right?")
            )
    if undecided:
        tally.questions += undecided[:_MAX_QUESTIONS]
        function = failed[0].claim.function
        tally.warn(
            "held_back",
            f"{function} differs from the witnesses on {len(undecided)} of {total} held-back cases.",
        )
