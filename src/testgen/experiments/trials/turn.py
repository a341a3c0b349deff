"""An agent's turn in an environment, and its validation. `testgen run` and `harbor run` share this."""

import time
from dataclasses import dataclass, replace

from testgen.agents import Agent, Assignment, Attempt, Builtin
from testgen.experiments.trials.equipment import Equipment
from testgen.experiments.trials.referee import Referee
from testgen.experiments.trials.result import TrialResult
from testgen.tasks import Description


@dataclass(frozen=True)
class Turn:
    instruction: str
    """As the agent got it."""
    attempt: Attempt
    seconds: float
    verdicts: int
    """How often the agent asked for one."""

    def recorded_in(self, result: TrialResult) -> TrialResult:
        attempt = self.attempt
        counts = [count for count in (attempt.input_tokens, attempt.output_tokens) if count is not None]
        return replace(
            result,
            timed_out=attempt.timed_out,
            tokens=sum(counts) if counts else None,
            cost=attempt.cost,
            seconds=round(self.seconds, 2),
        )


def take_turn(agent: Agent, task: Description, referee: Referee, seconds: float, *, protocol: bool) -> Turn:
    environment, started = referee.environment, time.monotonic()
    if isinstance(agent, Builtin):
        equipment = Equipment(environment, referee.mirror, referee.settings, task)
        attempt = agent.work(equipment.assignment(seconds, protocol=protocol), environment)
        return Turn(task.text, attempt, time.monotonic() - started, equipment.verdicts)
    if not protocol:
        attempt = agent.work(Assignment(task.text, seconds), environment)
        return Turn(task.text, attempt, time.monotonic() - started, 0)
    instruction = referee.brief(task.text)
    with referee.desk.open():
        attempt = agent.work(Assignment(instruction, seconds), environment)
    return Turn(instruction, attempt, time.monotonic() - started, referee.desk.served["verify"])
