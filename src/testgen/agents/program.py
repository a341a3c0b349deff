"""Claude Code, Codex and Gemini CLI as agents."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from testgen.agent_cli import Program
from testgen.agent_cli.streams import UNFINISHED
from testgen.agents.base import Assignment, Attempt, Call, Site
from testgen.agents.shell import last_words, redacted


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

    def work(self, assignment: Assignment, site: Site) -> Attempt:
        keys = [value for name, value in self.secrets.items() if name != self.program.endpoint]
        finished = redacted(site.run(self._call(assignment, site)), keys)
        outcome = self.program.read(finished.stdout)
        timed_out = finished.stopped == "timed out"
        reported = outcome.error if outcome.error != UNFINISHED else None
        broke = not timed_out and (outcome.error or finished.exit_code)
        return Attempt(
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

    def _call(self, assignment: Assignment, site: Site) -> Call:
        program, text = self.program, assignment.instruction
        args = list(program.work_args if site.confined else program.edit_args)
        if self.model_name:
            args.append(f"--model={self.model_name}")
        if not site.confined:
            program.locate()
        return Call(
            [program.name, *args, *self._codex_provider(site)],
            assignment.seconds,
            f"Task:\n{text}" if text.lstrip().startswith(("/", "!")) else text,  # not one of its commands
            env=program.sandbox_env if site.confined else {},
            secrets=self.secrets,
            online=True,
        )

    def _codex_provider(self, site: Site) -> list[str]:
        """Codex takes an address from its settings alone, and in a sandbox it has none."""
        url = self.secrets.get(self.program.endpoint)
        key = next((name for name in self.program.credentials if name in self.secrets), None)
        if self.name != "codex" or not site.confined or not key:
            return []
        address = json.dumps(url or "https://api.openai.com/v1")
        provider = f'{{name="OpenAI", base_url={address}, env_key="{key}"}}'
        return ["--config", 'model_provider="trial"', "--config", f"model_providers.trial={provider}"]
