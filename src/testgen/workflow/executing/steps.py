"""A task's `pre_analysis`. Its commands come from a file that anyone may have written, so they run in the sandbox."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from testgen.frameworks.python.runner.commands import Copy, open_copy
from testgen.sandbox import open_sandbox
from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.support.text import clipped
from testgen.workflow.paths import project_path
from testgen.workflow.sessions.session import MAX_FILE_BYTES
from testgen.workflow.sessions.tasks import Step
from testgen.workflow.text import one_line
from testgen.workspace import Project
from testgen.workspace.secrets import is_secret_path

COMMAND_SECONDS = 120
MAX_OUTPUT_CHARS = 20_000
_MAX_COMMAND_CHARS = 20_000
_PROGRAMS = ("git", "node", "npm", "npx", "rg", "jq")
_CALL = re.compile(r"(bash|read)\((.*)\)", re.IGNORECASE | re.DOTALL)
_ARGUMENT = re.compile(r"""(?:(?:command|file_path|path)\s*[=:]\s*)?(["'])((?:(?!\1).)*)\1""", re.DOTALL)
_REFERENCE = re.compile(r"\[([\w.-]{1,100})\]")
_SHELL_TOKEN = re.compile(rf"""\\.|\$\(|["'()]|{_REFERENCE.pattern}""", re.DOTALL)
_OPTIONAL = ("skip_optional", "skip", "continue", "ignore")


@dataclass
class StepResults:
    outputs: dict[str, str] = field(default_factory=dict)
    for_agent: list[str] = field(default_factory=list)
    """The steps and commands that TestGen does not run."""
    notes: list[str] = field(default_factory=list)
    stopped: str = ""
    """Why the task cannot go on."""


def run_steps(steps: Sequence[Step], project: Project, sandbox: str) -> StepResults:
    with ExitStack() as stack:
        runner = _StepRunner(project, sandbox, stack)
        for step in steps:
            runner.run(step)
            if runner.work.stopped:
                break
        return runner.work


def as_variables(command: str, outputs: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The command with a variable for each `[name]`, so that the shell never parses an output."""
    values: dict[str, str] = {}
    open_marks = [""]

    def replace(token: re.Match[str]) -> str:
        mark, inner = token[0], open_marks[-1]
        if token[1] in outputs:
            variable = f"TESTGEN_OUTPUT_{len(values)}"
            values[variable] = outputs[token[1]].replace("\0", "")
            return {"'": f"'\"${variable}\"'", '"': f"${{{variable}}}"}.get(inner, f'"${variable}"')
        if mark == inner != "(" or (mark, inner) in ((")", "("), (")", "$("), ("\\'", "'")):
            open_marks.pop()
        elif (inner not in ("'", '"') and mark in ("'", '"', "(")) or (mark == "$(" and inner != "'"):
            open_marks.append(mark.removeprefix("$"))
        return mark

    return _SHELL_TOKEN.sub(replace, command), values


class _StepRunner:
    def __init__(self, project: Project, sandbox: str, stack: ExitStack) -> None:
        self.work = StepResults()
        self._project, self._sandbox, self._stack = project, sandbox, stack
        self._copy: Copy | None = None
        self._left_to_agent: set[str] = set()

    def run(self, step: Step) -> None:
        ours = [command for command in step.commands if self._can_run(command)]
        theirs = [command for command in step.commands if command not in ours]
        if theirs or not step.commands:
            result = f" Its result is [{step.output_to}]." if step.output_to else ""
            self.work.for_agent.append(f"{step.name}: {' '.join([step.action, *theirs]).strip()}{result}")
        if not ours:
            self._left_to_agent.add(step.output_to)
            return
        output, failure = self._try(ours, step)
        if failure and step.on_error == "retry_once":
            output, failure = self._try(ours, step)
        self.work.outputs[step.output_to or step.name] = clipped(output, MAX_OUTPUT_CHARS)
        if failure and step.on_error in _OPTIONAL:
            self.work.notes.append(f"The optional step {step.name} failed, and was skipped: {failure}")
        elif failure:
            need = "needs a person" if step.on_error == "manual_intervention" else "failed"
            self.work.stopped = f"The step {step.name} {need}: {failure}"

    def _can_run(self, command: str) -> bool:
        return bool(_CALL.fullmatch(command)) and self._left_to_agent.isdisjoint(_REFERENCE.findall(command))

    def _try(self, commands: Sequence[str], step: Step) -> tuple[str, str]:
        """What the commands printed, and the first failure."""
        outputs, failures = [], []
        for call in filter(None, map(_CALL.fullmatch, commands)):
            argument = quoted[2] if (quoted := _ARGUMENT.fullmatch(call[2].strip())) else call[2].strip()
            try:
                outputs.append(self._read(argument) if call[1].lower() == "read" else self._bash(argument))
            except InputError as error:
                failures.append(f"{one_line(call[0], 200)}: {one_line(str(error))}")
                if step.on_error not in _OPTIONAL:
                    break
        return "\n".join(output.rstrip("\n") for output in outputs), "".join(failures[:1])

    def _read(self, argument: str) -> str:
        root = self._copy.root if self._copy else self._project.root
        name = _REFERENCE.sub(lambda found: self.work.outputs.get(found[1], found[0]), argument)
        path = project_path(name.removeprefix(f"{self._project.root}/"), root)
        if path is None or is_secret_path(path) or ".git" in path.split("/"):
            raise InputError("it is outside the project, or may hold a secret.")
        if not (root / path).is_file():
            raise InputError("no such file.")
        return read_text(root / path, MAX_FILE_BYTES)

    def _bash(self, command: str) -> str:
        if "\0" in command or len(command) > _MAX_COMMAND_CHARS:
            raise InputError(f"it holds a null character, or more than {_MAX_COMMAND_CHARS:,} characters.")
        if self._copy is None:
            copy = open_copy(self._project, open_sandbox(self._sandbox), _PROGRAMS)
            self._copy = self._stack.enter_context(copy)
        script, values = as_variables(command, self.work.outputs)
        done = self._copy.run(
            ["bash" if shutil.which("bash") else "sh", "-c", script], COMMAND_SECONDS, env=values
        )
        if done.exit_code or done.timed_out:
            ending = (
                f"it took more than {COMMAND_SECONDS} s" if done.timed_out else f"exit code {done.exit_code}"
            )
            raise InputError(f"{ending}. {(done.stderr or done.stdout)[-300:]}")
        return done.stdout
