"""An agent's turn in an environment. `testgen run` and `harbor run` share this."""

import time
from dataclasses import dataclass, field, replace

from testgen.agents import (
    Agent,
    AgentReport,
    AgentStep,
    Assignment,
    Builtin,
    OwnTestRun,
    ProgramCall,
    ToolUse,
)
from testgen.assumptions import render_markdown
from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.experiments.trials.host.host import Host
from testgen.experiments.trials.host.mirror import Mirror
from testgen.experiments.trials.result import TrialResult
from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import generate_suite
from testgen.generation.result import Generation
from testgen.guard.lock.locking import lock_task
from testgen.guard.verdict.verify import give_verdict
from testgen.models import Model
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from testgen.support.files import write_atomic
from testgen.tasks.kinds import task_type
from testgen.tasks.paths import find_outputs
from testgen.tasks.records import Description
from testgen.tasks.state import TaskState
from testgen.vetting.job import open_job
from testgen.vetting.preparing import task_for
from testgen.vetting.review.rounds import save_rounds

_SCRIPT_SECONDS = 30


@dataclass(frozen=True)
class AgentTurn:
    instruction: str
    """As the agent got it."""
    attempt: AgentReport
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


def take_turn(agent: Agent, task: Description, host: Host, seconds: float, *, protocol: bool) -> AgentTurn:
    environment, started = host.environment, time.monotonic()
    if isinstance(agent, Builtin):
        tools = BuiltinTools(environment, host.mirror, host.settings, task)
        attempt = agent.work(tools.assignment(seconds, protocol=protocol), environment)
        return AgentTurn(task.text, attempt, time.monotonic() - started, tools.verdicts)
    if not protocol:
        attempt = agent.work(Assignment(task.text, seconds), environment)
        return AgentTurn(task.text, attempt, time.monotonic() - started, 0)
    instruction = host.brief(task.text)
    with host.server.open():
        attempt = agent.work(Assignment(instruction, seconds), environment)
    return AgentTurn(instruction, attempt, time.monotonic() - started, host.server.served["verify"])


@dataclass
class BuiltinTools:
    """What the builtin agent works with: `generate`, `lock` and `verify`, called on the host."""

    environment: TaskEnvironment
    mirror: Mirror
    settings: Settings
    description: Description
    verdicts: int = 0
    """How many it has asked for."""
    state: TaskState = field(init=False)

    def __post_init__(self) -> None:
        self.state = task_for(self.description, self.mirror.root, self.settings)

    def assignment(self, seconds: float, *, protocol: bool) -> Assignment:
        files, prepare = [self.state.task.solution], self._prepare if protocol else None
        return Assignment(self.description.text, seconds, files, prepare, self._check)

    def _prepare(self, model: Model) -> list[AgentStep]:
        """With no suite that can be trusted, the agent goes on to the solution, and the trial shows that."""
        try:
            with self.mirror.changing():
                made = self._generate(model)
                lock_task(self.state, self.settings)
        except (ModelError, InputError) as error:
            return [AgentStep(tool=ToolUse("Bash", {"command": "testgen generate"}, f"Error: {error}", True))]
        counts = f"{len(made.vetting.blocking)} blocking tests, {len(made.reviews)} review rounds"
        blocking = f"Wrote {self.state.suite}: {counts}."
        gaps = ["Gaps that the review left open"] if made.open_gaps else []
        report = "\n".join([blocking, *gaps, *(gap.description for gap in made.open_gaps), *made.warnings])
        return [
            AgentStep(render_markdown(made.assumptions)),
            AgentStep(tool=ToolUse("Bash", {"command": "testgen generate"}, report)),
            AgentStep(tool=ToolUse("Bash", {"command": "testgen lock"}, f"Locked {self.state.suite}.")),
        ]

    def _generate(self, model: Model) -> Generation:
        with Store() as store:
            config = store.configs.in_force(self.settings.model or "local", task_type(self.description.text))
        with open_job(self.state, self.settings) as job:
            made = generate_suite(job, config, Models(model, model))
            if not made.vetting.ok:
                raise ModelError("No test had enough files to block.")
            job.commit(made.inputs, made.vetting)
        write_atomic(self.state.folder / "assumptions.md", render_markdown(made.assumptions))
        save_rounds(self.state, made.reviews)
        return made

    def _check(self) -> OwnTestRun | None:
        task = self.state.task
        if task.solution.endswith(".py") and set(find_outputs(task.description, task.workspace)) - {
            task.solution
        }:
            self.environment.run(
                ProgramCall(["python3", task.solution], _SCRIPT_SECONDS)
            )  # the task is its output
        if not self.state.lock_file.exists():
            return None
        with self.mirror.changing():
            verdict = give_verdict(self.state, self.settings)
        self.verdicts += 1
        lines = [f"{finding.kind}: {finding.detail}" for finding in verdict.findings]
        return OwnTestRun(
            verdict.passed, "\n".join(["Passed." if verdict.passed else "Failed.", *lines]), "testgen verify"
        )
