"""A write, test, fix loop over any model. It sees the task, its own code and its own tests' failures."""

import threading
from dataclasses import dataclass
from pathlib import PurePosixPath

from testgen.agents.base import AgentReport, AgentStep, Assignment, ToolUse, Workplace
from testgen.models import Budget, Metered, Model, Reply, Request, extract_code
from testgen.support.calls import parse_python
from testgen.support.errors import BudgetError, ModelError
from testgen.support.templates import templates
from testgen.tasks.functions import find_functions

TESTS_SHARE = 0.5
"""Of the time allowed, the most that the model gets for the tests. The solution always gets the rest."""
_FIRST_TEMPERATURE, _LATER_TEMPERATURE = 0.2, 0.8
_CHARS_PER_TOKEN = 3
_FAILURE_CHARS = {True: 700, False: 8000}
_NEW_TOKENS = {True: 384, False: 4096}
"""Both by whether the model is small."""
_ONE_BLOCK = 'root ::= "```python\\n" ("`"? "`"? [^`])+ "```"'
"""Left to itself, the embedded model spends most of its time on an explanation."""


@dataclass(frozen=True)
class Builtin:
    model: Model
    name: str = "builtin"
    program: None = None

    @property
    def model_name(self) -> str:
        return self.model.profile.name

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        budget = _Itemised(assignment.seconds)
        steps: list[AgentStep] = []
        try:
            _loop(Metered(self.model, budget), assignment, site, steps)
        except BudgetError:
            return _attempt(steps, budget, timed_out=True)
        except ModelError as error:
            return _attempt(steps, budget, error=str(error))
        return _attempt(steps, budget)

    def close(self) -> None:
        self.model.close()


def _loop(model: Metered, assignment: Assignment, site: Workplace, steps: list[AgentStep]) -> None:
    if assignment.prepare:
        steps += assignment.prepare(Metered(model, Budget(seconds=assignment.seconds * TESTS_SHARE)))
        # Vetting and locking go on after the model is stopped, and must not use up the solution's time.
        rest = assignment.seconds * (1 - TESTS_SHARE)
        model.budget.seconds = max(assignment.seconds, model.usage.seconds + rest)
    is_new = {path: site.read(path) is None for path in assignment.files}
    failures, stuck = "", False
    for number in range(assignment.rounds):
        path = _choose_file(model, assignment, failures, number)
        current = site.read(path)
        shown = None if stuck and is_new[path] else current  # a model that copies its mistake starts afresh
        code = _write_code(model, assignment.instruction, path, shown, failures, number)
        stuck = code in (None, current)
        if code is None or stuck:
            steps.append(AgentStep(f"The model gave no {'new' if code else 'usable'} code for {path}."))
            continue
        site.write(path, code)
        steps.append(AgentStep(tool=ToolUse("Write", {"file_path": path, "content": code}, "Written.")))
        if not (check := assignment.check() if assignment.check else None):
            return
        steps.append(
            AgentStep(tool=ToolUse("Bash", {"command": check.command}, check.output, not check.passed))
        )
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
    steps: list[AgentStep], budget: _Itemised, *, timed_out: bool = False, error: str | None = None
) -> AgentReport:
    written = dict.fromkeys(
        str(s.tool.arguments["file_path"]) for s in steps if s.tool and s.tool.name == "Write"
    )
    return AgentReport(
        output="".join(map(_logged, steps)),
        summary=f"Wrote {', '.join(written) or 'nothing'}.",
        steps=steps,
        input_tokens=budget.usage.total_tokens - budget.written,
        output_tokens=budget.written,
        timed_out=timed_out,
        error=error,
    )


def _logged(step: AgentStep) -> str:
    if not step.tool:
        return f"{step.message}\n\n"
    arguments = "\n".join(map(str, step.tool.arguments.values()))
    return f"[{step.tool.name}] {arguments}\n{step.tool.result}\n\n"


def _choose_file(model: Model, assignment: Assignment, failures: str, seed: int) -> str:
    """The file to write next. When the model names none of them, each gets a turn."""
    files = assignment.files
    if len(files) == 1:
        return files[0]
    prompt = _render("choose", task=assignment.instruction, files=files, failures=_clipped(model, failures))
    answer = model.complete(Request(prompt, max_tokens=200, seed=seed)).texts[0].content
    named = [path for path in files if path in answer]
    return min(named, key=lambda path: (answer.index(path), -len(path)), default=files[seed % len(files)])


def _write_code(
    model: Model, task: str, path: str, current: str | None, failures: str, seed: int
) -> str | None:
    """The file's whole new text. None for an answer that is cut off or does not parse: it would destroy code."""
    is_python = path.endswith(".py")
    language = "python" if is_python else PurePosixPath(path).suffix.lstrip(".") or "text"
    prompt = _render(
        "write",
        task=task.strip(),
        path=path,
        language=language,
        names=[function.name for function in find_functions(task)] if is_python and not current else [],
        current=current,
        failures=_clipped(model, failures),
    )
    request = Request(
        prompt,
        temperature=_LATER_TEMPERATURE if seed else _FIRST_TEMPERATURE,
        max_tokens=_NEW_TOKENS[model.profile.small] + len(current or "") // _CHARS_PER_TOKEN,
        seed=seed,
        grammar=_ONE_BLOCK if is_python and model.profile.small and "```" not in (current or "") else None,
    )
    text = model.complete(request).texts[0]
    code = extract_code(text.content, language)
    cut_off = text.truncated and text.content.count("```") < 2
    return None if not code or cut_off or (is_python and parse_python(code) is None) else code


def _clipped(model: Model, failures: str) -> str:
    return failures[: _FAILURE_CHARS[model.profile.small]].strip()


def _render(name: str, **values: object) -> str:
    return templates(__package__, "prompts").get_template(f"{name}.j2").render(values)
