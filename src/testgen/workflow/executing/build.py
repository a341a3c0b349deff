"""Any task but a test-fix one: the agent does the work, and it stays if it breaks no test."""

from testgen.agents import Workspace
from testgen.support.events import Stage
from testgen.workflow.executing import assignments
from testgen.workflow.executing.records import Iteration, Job, TaskOutcome
from testgen.workflow.executing.triage import Triage
from testgen.workflow.executing.turns import Turn, take_turn
from testgen.workflow.testing import Tester
from testgen.workflow.text import one_line, some

_ONLY_EDIT = ("builtin", "nop")
"""These agents cannot have done the task in any other way than by changing a file."""


def run_build(job: Job, tester: Tester) -> TaskOutcome:
    job.listener(Stage("Running the tests"))
    triage, outcome = Triage(tester, lambda results: results), TaskOutcome()
    before = tester.run()
    named = " ".join([*job.task.requirements, *job.task.approach, *job.task.targets, *job.task.focus_paths])
    for number in range(1, job.options.max_iterations + 1):
        job.listener(Stage(f"Working as {job.task.agent or 'the agent'}"))
        assignment = assignments.to_build(job, outcome.iterations)
        with take_turn(
            job.checkpoints, job.options.agent, assignment, Workspace(tester.root), job.notes, named
        ) as turn:
            if discarded := [path for path in turn.changed if path in turn.reverted and path not in named]:
                turn.put_back(discarded)
                job.notes.append(f"Put back uncommitted changes that the agent discarded: {some(discarded)}.")
            if failure := _failure(job, turn):
                turn.undo()
                return TaskOutcome(reason=failure, iterations=outcome.iterations)
            can_tell = turn.changed and not before.unavailable
            after = triage.run_all(known=before.having("failed")) if can_tell else before
            after = tester.watch(turn.undone, after, job.notes)
            harm = triage.harm(before, after, tests_may_go=True) if can_tell else ""
            if not harm:
                said = turn.attempt.summary
                return TaskOutcome(
                    "completed", "", after, iterations=outcome.iterations, changed=turn.changed, said=said
                )
            outcome.iterations.append(Iteration(number, tuple(turn.changed), "undone", harm))
            turn.undo()
    outcome.reason = f"Every try was undone. {outcome.iterations[-1].why}"
    return outcome


def _failure(job: Job, turn: Turn) -> str:
    attempt = turn.attempt
    if attempt.timed_out:
        return f"The agent did not finish in {job.options.agent_seconds:g} s (--agent-timeout)."
    if attempt.exit_code:
        return f"The agent exited with {attempt.exit_code}. {one_line(attempt.output[-400:])}".strip()
    return "The agent changed no file." if not turn.changed and job.options.agent.name in _ONLY_EDIT else ""
