"""Agents that are a shell command, or nothing at all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from testgen.agent_cli import Finished
from testgen.agents.base import AgentReport, AgentStep, Assignment, ProgramCall, ToolUse, Workplace
from testgen.support.errors import InputError

REFERENCE_SCRIPT = "/solution/solve.sh"
_NOT_STARTED = (126, 127)
_MAX_DETAIL_CHARS = 400
_SHORTEST_SECRET = 8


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


class OracleAgent(_Modelless):
    """Runs the task's reference solution, to check that the task can be passed."""

    name = "oracle"

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        if not site.confined:
            raise InputError("The oracle agent works only in a trial. Choose another agent.")
        return _attempt(
            f"bash {REFERENCE_SCRIPT}", site.run(ProgramCall(["bash", REFERENCE_SCRIPT], assignment.seconds))
        )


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
