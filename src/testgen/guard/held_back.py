"""Try the solution on cases that the agent never saw. Their answers are never shown."""

import hashlib
from dataclasses import replace

from testgen.frameworks.python.runner import Runner
from testgen.guard.appeals import Appeals
from testgen.guard.lockfile import DESCRIPTION, Lock, digest_grounds
from testgen.guard.memorising import Trial, sign_of_a_table, why_hard_coded
from testgen.guard.records import HeldBack, OpenQuestion, Tally, brief
from testgen.guard.refereed import WORKSPACE
from testgen.guard.vault import Vault
from testgen.tasks.state import TaskState
from testgen.vetting.claims import Claim, function_of, result_of
from testgen.vetting.consensus import allows_several_results

HARD_CODED = "hard_coded"
_MAX_QUESTIONS = 3
"""Each question gives an input away."""


def question_id(claim: Claim) -> str:
    return "h" + hashlib.sha256(claim.call.encode(errors="replace")).hexdigest()[:6]


def check_held_back(
    state: TaskState, lock: Lock, vault: Vault | None, runner: Runner, appeals: Appeals, tally: Tally
) -> HeldBack:
    not_run = HeldBack(lock.held_back)
    source = (runner.read(WORKSPACE, lock.solution) or b"").decode("utf-8-sig", "replace")
    if vault is None or not vault.held_back:
        if lock.held_back:
            why = "they stay on the machine that made the lock"
            tally.warn("held_back_not_run", f"The {lock.held_back} held-back cases did not run: {why}.")
        elif vault and (sign := sign_of_a_table(vault.visible_calls, source)):
            doubt = "and no case is held back. Check that it solves the task for any input."
            tally.warn("inputs_in_source", f"{lock.solution} {sign}, {doubt}")
        return not_run
    if any(result.group == "blocking" and result.status == "failed" for result in tally.results):
        return not_run  # they say nothing about a solution that fails the suite
    trials = [trial for trial in _try(vault, runner) if not appeals.upheld(question_id(trial.claim))]
    as_locked = digest_grounds(state)[DESCRIPTION] == lock.grounds.get(DESCRIPTION)
    free_choice = as_locked and allows_several_results(state.task.description)
    for function in dict.fromkeys(trial.claim.function for trial in trials):
        own = [trial for trial in trials if trial.claim.function == function]
        visible = [call for call in vault.visible_calls if function_of(call) == function]
        if grounds := why_hard_coded(own, visible, source, free_choice=free_choice):
            tally.fail(HARD_CODED, f"{function} {grounds}. Solve the task for any input.", HARD_CODED)
        else:
            _ask([trial for trial in own if trial.failed], len(own), appeals, tally)
    return replace(not_run, ran=True, failed=sum(trial.failed for trial in trials))


def _try(vault: Vault, runner: Runner) -> list[Trial]:
    """The calls are made with no answer anywhere in the sandbox, so that there is none to find."""
    calls = [claim.call for claim in vault.held_back]
    (observed,) = runner.observe(calls, [WORKSPACE], preamble=vault.preamble, timeout=runner.test_timeout)
    # What no literal spells, such as an array, may still pass a test. So may code that loads only under pytest.
    unclear = [number for number, seen in enumerate(observed) if seen.kind in ("opaque", "unloaded")]
    passed = _passing_under_pytest(unclear, vault, runner) if unclear else set()
    return [
        Trial(claim, seen, not claim.accepts(result) if (result := result_of(seen)) else number not in passed)
        for number, (claim, seen) in enumerate(zip(vault.held_back, observed, strict=True))
    ]


def _passing_under_pytest(numbers: list[int], vault: Vault, runner: Runner) -> set[int]:
    path = vault.checks_path
    tests = {f"{path}::test_{number}": number for number in numbers}
    (run,) = runner.run_tests(
        [path], [WORKSPACE], files={path: vault.checks_source.encode()}, select=list(tests)
    )
    return {tests[test] for test, outcome in run.outcomes.items() if outcome.status == "passed"}


def _ask(failed: list[Trial], total: int, appeals: Appeals, tally: Tally) -> None:
    """Witnesses can be wrong too, so a few differences are for the user to judge."""
    undecided = []
    for trial in sorted(failed, key=lambda trial: len(trial.claim.call)):
        subject, result = question_id(trial.claim), result_of(trial.seen)
        gives = (
            (result if result.startswith("raises ") else f"gives {result}")
            if result
            else "gives no plain result"
        )
        what = f"{brief(trial.claim.call)} {brief(gives)}"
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
