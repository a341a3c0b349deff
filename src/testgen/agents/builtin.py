"""A write, test, fix loop over any model. It sees the task, its own code and its own tests' failures."""

import threading
from dataclasses import dataclass

from testgen.agents.asking import choose_file, write_code
from testgen.agents.base import Assignment, Attempt, Site, Step, ToolUse
from testgen.models import Budget, Metered, Model, Reply
from testgen.support.errors import BudgetError, ModelError

TESTS_SHARE = 0.5
"""Of the time allowed, the most that the model gets for the tests. The solution always gets the rest."""


@dataclass(frozen=True)
class Builtin:
    model: Model
    name: str = "builtin"
    program: None = None

    @property
    def model_name(self) -> str:
        return self.model.profile.name

    def work(self, assignment: Assignment, site: Site) -> Attempt:
        budget = _Itemised(assignment.seconds)
        steps: list[Step] = []
        try:
            _loop(Metered(self.model, budget), assignment, site, steps)
        except BudgetError:
            return _attempt(steps, budget, timed_out=True)
        except ModelError as error:
            return _attempt(steps, budget, error=str(error))
        return _attempt(steps, budget)

    def close(self) -> None:
        self.model.close()


def _loop(model: Metered, assignment: Assignment, site: Site, steps: list[Step]) -> None:
    if assignment.prepare:
        steps += assignment.prepare(Metered(model, Budget(seconds=assignment.seconds * TESTS_SHARE)))
        # Vetting and locking go on after the model is stopped, and must not use up the solution's time.
        rest = assignment.seconds * (1 - TESTS_SHARE)
        model.budget.seconds = max(assignment.seconds, model.usage.seconds + rest)
    is_new = {path: site.read(path) is None for path in assignment.files}
    failures, stuck = "", False
    for number in range(assignment.rounds):
        path = choose_file(model, assignment, failures, number)
        current = site.read(path)
        shown = None if stuck and is_new[path] else current  # a model that copies its mistake starts afresh
        code = write_code(model, assignment.instruction, path, shown, failures, number)
        stuck = code in (None, current)
        if code is None or stuck:
            steps.append(Step(f"The model gave no {'new' if code else 'usable'} code for {path}."))
            continue
        site.write(path, code)
        steps.append(Step(tool=ToolUse("Write", {"file_path": path, "content": code}, "Written.")))
        if not (check := assignment.check() if assignment.check else None):
            return
        steps.append(Step(tool=ToolUse("Bash", {"command": check.command}, check.output, not check.passed)))
        if check.passed:
            return
        failures = check.output


class _Itemised(Budget):
    """Also counts the tokens that the model wrote, which cost more than those that it read."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds=seconds)
        self.written = 0
        self._adding = threading.Lock()

    def charge(self, reply: Reply) -> None:
        super().charge(reply)
        with self._adding:
            self.written += reply.completion_tokens


def _attempt(
    steps: list[Step], budget: _Itemised, *, timed_out: bool = False, error: str | None = None
) -> Attempt:
    written = dict.fromkeys(
        str(s.tool.arguments["file_path"]) for s in steps if s.tool and s.tool.name == "Write"
    )
    return Attempt(
        output="".join(map(_logged, steps)),
        summary=f"Wrote {', '.join(written) or 'nothing'}.",
        steps=steps,
        input_tokens=budget.usage.total_tokens - budget.written,
        output_tokens=budget.written,
        timed_out=timed_out,
        error=error,
    )


def _logged(step: Step) -> str:
    if not step.tool:
        return f"{step.message}\n\n"
    arguments = "\n".join(map(str, step.tool.arguments.values()))
    return f"[{step.tool.name}] {arguments}\n{step.tool.result}\n\n"
