"""Claude Code, Codex and Gemini CLI as agents."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from testgen.agent_cli import Program
from testgen.agent_cli.streams import UNFINISHED
from testgen.agents.base import AgentReport, Assignment, ProgramCall, Workplace
from testgen.agents.shell import last_words, redacted

_WRITE_AT_HOME = 'mkdir -p "$HOME/${1%/*}" && cat >"$HOME/$1"'
_SETUP_SECONDS = 60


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
