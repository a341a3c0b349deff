"""Agents that are a command: any shell command, Claude Code, Codex or Gemini CLI, or nothing at all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from testgen.agent_cli import Finished, Program
from testgen.agent_cli.streams import UNFINISHED
from testgen.agents.base import AgentReport, AgentStep, Assignment, ProgramCall, ToolUse, Workplace
from testgen.support.errors import InputError

REFERENCE_SCRIPT = "/solution/solve.sh"
_NOT_STARTED = (126, 127)
_MAX_DETAIL_CHARS = 400
_SHORTEST_SECRET = 8

_WRITE_AT_HOME = 'mkdir -p "$HOME/${1%/*}" && cat >"$HOME/$1"'
_SETUP_SECONDS = 60


class _Modelless:
    model_name = None
    program = None

    def close(self) -> None:
        """There is nothing to release."""


@dataclass(frozen=True)
class ShellAgent(_Modelless):
    """`command:SHELL_COMMAND`, which gets the instruction on standard input."""

    command: str
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    name: str = "command"

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        argv = ["sh", "-c", self.command]
        call = ProgramCall(
            argv, assignment.seconds, assignment.instruction, secrets=self.secrets, online=True
        )
        return _attempt(self.command, redacted(site.run(call), self.secrets.values()))


@dataclass(frozen=True)
class OracleAgent(_Modelless):
    """Runs the task's reference solution, to check that the task can be passed."""

    variables: Mapping[str, str] = field(default_factory=dict)
    name = "oracle"

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        if not site.confined:
            raise InputError("The oracle agent works only in a trial. Choose another agent.")
        call = ProgramCall(["bash", REFERENCE_SCRIPT], assignment.seconds, env=self.variables)
        return _attempt(f"bash {REFERENCE_SCRIPT}", site.run(call))


class Nop(_Modelless):
    """Does nothing, to check that the task can be failed."""

    name = "nop"

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        return AgentReport()


def redacted(finished: Finished, secrets: Iterable[str]) -> Finished:
    """Logs get shared, and an agent may well print its environment."""
    stdout, stderr = finished.stdout, finished.stderr
    for secret in (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET):
        stdout, stderr = stdout.replace(secret, "[key]"), stderr.replace(secret, "[key]")
    return replace(finished, stdout=stdout, stderr=stderr)


def last_words(finished: Finished) -> str:
    return " ".join(finished.stderr[-_MAX_DETAIL_CHARS:].split()) or f"exit code {finished.exit_code}"


def _attempt(command: str, finished: Finished) -> AgentReport:
    """A command that ran and failed has had its try. One that could not start has not."""
    output = finished.stdout + finished.stderr
    broke = finished.exit_code in _NOT_STARTED and not finished.stopped
    return AgentReport(
        output=output,
        summary=finished.stdout[-_MAX_DETAIL_CHARS:].strip(),
        steps=[AgentStep(tool=ToolUse("Bash", {"command": command}, output, finished.exit_code != 0))],
        exit_code=finished.exit_code,
        timed_out=finished.stopped == "timed out",
        error=f"The agent's command could not run ({last_words(finished)}). Correct it." if broke else None,
    )


@dataclass(frozen=True)
class ProgramAgent:
    """In a sandbox it may do anything. Outside one it may edit files, and do what its user has allowed."""

    program: Program
    model_name: str | None = None
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Its key and the address of its model: all that it gets of the user's environment in a sandbox."""

    @property
    def name(self) -> str:
        return self.program.name

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        keys = [value for name, value in self.secrets.items() if name != self.program.endpoint]
        finished = redacted(site.run(self._call(assignment, site)), keys)
        outcome = self.program.read(finished.stdout)
        timed_out = finished.stopped == "timed out"
        reported = outcome.error if outcome.error != UNFINISHED else None
        broke = not timed_out and (outcome.error or finished.exit_code)
        return AgentReport(
            output=finished.stdout + finished.stderr,
            summary=outcome.text,
            input_tokens=outcome.input_tokens or None,
            output_tokens=outcome.output_tokens or None,
            cost=outcome.cost,
            exit_code=finished.exit_code,
            timed_out=timed_out,
            error=f"{self.name} failed ({reported or last_words(finished)}). Check its login and model."
            if broke
            else None,
        )

    def close(self) -> None:
        """There is nothing to release."""

    def _call(self, assignment: Assignment, site: Workplace) -> ProgramCall:
        program, text = self.program, assignment.instruction
        args = [*(program.work_args if site.confined else program.edit_args)]
        args += [f"--model={self.model_name}"] if self.model_name else []
        stdin = f"Task:\n{text}" if text.lstrip().startswith(("/", "!")) else text  # not one of its commands
        env = self._set_up(site)
        return ProgramCall([program.name, *args], assignment.seconds, stdin, env, self.secrets, online=True)

    def _set_up(self, site: Workplace) -> Mapping[str, str]:
        """Returns the variables that the program needs there."""
        if not site.confined:
            self.program.locate()
            return {}
        setup = self.program.sandbox_setup(self.secrets)
        for path, text in setup.files.items():
            site.run(ProgramCall(["sh", "-c", _WRITE_AT_HOME, "sh", path], _SETUP_SECONDS, text))
        return setup.env
