"""What the builtin agent works with in a trial: `generate`, `lock` and `verify`, called on the host."""

from dataclasses import dataclass, field

from testgen import guard
from testgen.agents import Assignment, Call, Check, Step, ToolUse
from testgen.assumptions import render_markdown
from testgen.experiments.trials.desk import Mirror
from testgen.experiments.trials.environments import Environment
from testgen.generation import Generation, Models, generate_suite
from testgen.models import Model
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.errors import InputError, ModelError
from testgen.support.files import write_atomic
from testgen.tasks import Description, find_outputs, task_type
from testgen.tasks.state import TaskState
from testgen.vetting.job import open_job, task_for
from testgen.vetting.review import save_rounds

_SCRIPT_SECONDS = 30


@dataclass
class Equipment:
    environment: Environment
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

    def _prepare(self, model: Model) -> list[Step]:
        """With no suite that can be trusted, the agent goes on to the solution, and the trial shows that."""
        try:
            with self.mirror.changing():
                made = self._generate(model)
                guard.lock_task(self.state, self.settings)
        except (ModelError, InputError) as error:
            return [Step(tool=ToolUse("Bash", {"command": "testgen generate"}, f"Error: {error}", True))]
        counts = f"{len(made.vetting.blocking)} blocking tests, {len(made.reviews)} review rounds"
        blocking = f"Wrote {self.state.suite}: {counts}."
        gaps = ["Gaps that the review left open"] if made.open_gaps else []
        report = "\n".join([blocking, *gaps, *(gap.description for gap in made.open_gaps), *made.warnings])
        return [
            Step(render_markdown(made.assumptions)),
            Step(tool=ToolUse("Bash", {"command": "testgen generate"}, report)),
            Step(tool=ToolUse("Bash", {"command": "testgen lock"}, f"Locked {self.state.suite}.")),
        ]

    def _generate(self, model: Model) -> Generation:
        with Store() as store:
            config = store.configs.in_force(self.settings.model or "local", task_type(self.description.text))
        with open_job(self.state, self.settings) as job:
            made = generate_suite(job, config, Models(model, model))
            if not made.vetting.ok:
                raise ModelError("No test had enough evidence to block.")
            job.commit(made.inputs, made.vetting)
        write_atomic(self.state.folder / "assumptions.md", render_markdown(made.assumptions))
        save_rounds(self.state, made.reviews)
        return made

    def _check(self) -> Check | None:
        task = self.state.task
        if task.solution.endswith(".py") and set(find_outputs(task.description, task.workspace)) - {
            task.solution
        }:
            self.environment.run(Call(["python3", task.solution], _SCRIPT_SECONDS))  # the task is its output
        if not self.state.lock_file.exists():
            return None
        with self.mirror.changing():
            verdict = guard.give_verdict(self.state, self.settings)
        self.verdicts += 1
        lines = [f"{finding.kind}: {finding.detail}" for finding in verdict.findings]
        return Check(
            verdict.passed, "\n".join(["Passed." if verdict.passed else "Failed.", *lines]), "testgen verify"
        )
