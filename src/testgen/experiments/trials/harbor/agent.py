"""A Harbor agent that holds another agent to the protocol. Harbor builds, limits and verifies."""

import asyncio
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from harbor.agents.base import BaseAgent  # type: ignore[import-not-found,unused-ignore]
from harbor.agents.factory import AgentFactory  # type: ignore[import-not-found,unused-ignore]
from harbor.models.agent.context import AgentContext  # type: ignore[import-not-found,unused-ignore]
from harbor.models.agent.name import AgentName  # type: ignore[import-not-found,unused-ignore]

from testgen import __version__
from testgen.agents import Agent, AgentReport, Assignment, Workplace, open_agent
from testgen.experiments.audit.folders import transcript_in
from testgen.experiments.trials.environments.base import Stopped
from testgen.experiments.trials.harbor.environment import HarborEnvironment
from testgen.experiments.trials.host.host import AuditFiles, open_host, validate
from testgen.experiments.trials.host.turn import AgentTurn, take_turn
from testgen.experiments.trials.result import TrialResult
from testgen.experiments.trials.tasks import DEFAULT_SECONDS
from testgen.experiments.trials.trajectory import keep_turn
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.support.config import Settings, load_settings
from testgen.support.errors import AgentError, InputError
from testgen.support.files import write_atomic
from testgen.support.processes import never
from testgen.support.scratch import Scratch
from testgen.support.text import timestamp
from testgen.tasks.description import task_name
from testgen.tasks.records import Description

RESULT = "testgen_result.json"
_HARBORS_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"}
_UNLIMITED_SECONDS = 7 * 86400.0
_opening = threading.Lock()
_open_once = cache(open_agent)


class ProtocolAgent(BaseAgent):  # type: ignore[misc,unused-ignore]
    """`agent` is any of Harbor's agents, which gets all other options, or `builtin` or `command:...`."""

    def __init__(
        self,
        logs_dir: Path,
        model_name: str | None = None,
        agent: str = "claude-code",
        protocol: bool = True,
        time_budget: float | None = None,
        python: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            logs_dir, model_name, logger=options.get("logger"), extra_env=options.get("extra_env")
        )
        self._name, self._protocol = _HARBORS_NAMES.get(agent, agent), protocol
        self._settings = load_settings(Path.cwd(), time_budget=time_budget, python=python)
        self._base_url, self._context = options.get("base_url"), AgentContext()
        self._result: TrialResult | None = None
        self._kept: Scratch | None = None
        self._inner = None
        if self._name in AgentName.values():
            self._inner = AgentFactory.create_agent_from_name(
                AgentName(self._name), logs_dir, model_name, **options
            )

    @staticmethod
    def name() -> str:
        return "testgen"

    def version(self) -> str:
        return __version__

    async def setup(self, environment: Any) -> None:
        if self._inner:
            self._inner.session_id, self._inner.context_id = self.session_id, self.context_id
            await self._inner.setup(environment)

    async def run(self, instruction: str, environment: Any, context: Any) -> None:
        """`context` stays empty for now: only then does Harbor call back once it has fetched the logs."""
        time_is_up = threading.Event()
        folders = [
            line for line in ((await environment.exec("pwd")).stdout or "").splitlines() if line[:1] == "/"
        ]
        site = HarborEnvironment(environment, folders[-1].strip() if folders else "/app", time_is_up.is_set)
        self._kept = Scratch()
        with ThreadPoolExecutor(1) as thread:
            working = asyncio.wrap_future(thread.submit(self._work, instruction, site, self._kept.path))
            try:
                await asyncio.shield(working)
            except asyncio.CancelledError:  # the agent's time is up, and its work still gets a verdict
                time_is_up.set()
                await working
                raise
        if self._result and self._result.error:
            raise AgentError(self._result.error)

    def populate_context_post_run(self, context: Any) -> None:
        if self._inner and self._context.is_empty():
            self._inner.populate_context_post_run(self._context)
        for name, value in self._context:
            setattr(context, name, value)
        if self._result and self._kept:
            with self._kept as kept:
                self._result.write(Path(kept, RESULT))
                for path in Path(kept).iterdir():
                    remove(str(self.logs_dir / path.name))  # the agent could write here, links included
                    shutil.move(path, self.logs_dir)
            context.metadata = {**(context.metadata or {}), "testgen": self._result.to_json()}

    def _work(self, instruction: str, site: HarborEnvironment, kept: Path) -> None:
        agent: Agent
        if self._inner:
            agent = Hosted(self._inner, self._context, site, self._name, self.model_name)
        else:
            agent = own_agent(self._name, self.model_name, self._base_url)
        task_id = self.logs_dir.parent.name.rpartition("__")[0] or "task"
        self._result, attempt = work(
            agent, task_id, instruction, site, self._settings, kept, protocol=self._protocol
        )
        if not self._inner:
            self._context.n_input_tokens, self._context.n_output_tokens = (
                attempt.input_tokens,
                attempt.output_tokens,
            )


@dataclass(frozen=True)
class Hosted:
    """One of Harbor's own agents, which installs itself, finds its key and keeps its own logs."""

    inner: Any
    context: Any
    environment: HarborEnvironment
    name: str
    model_name: str | None
    program: None = None

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport:
        running = self.inner.run(assignment.instruction, self.environment.inner, self.context)
        try:
            self.environment.finish(running, self.environment.cancelled)
        except Exception as error:  # each agent has its own, and what it did until then still gets a verdict
            return AgentReport(error=f"{self.name} failed ({type(error).__name__}: {str(error)[-400:]}).")
        return AgentReport()

    def close(self) -> None:
        """Harbor owns it."""


def own_agent(name: str, model: str | None, base_url: str | None) -> Agent:
    """The trials of a job share one, so that a local model is loaded once."""
    with _opening:
        return _open_once(name, model=model, base_url=base_url)


def work(
    agent: Agent,
    task_id: str,
    instruction: str,
    environment: HarborEnvironment,
    settings: Settings,
    logs: Path,
    *,
    protocol: bool,
) -> tuple[TrialResult, AgentReport]:
    """Harbor keeps the time, but does not say how much there is, and `builtin` has to share it out."""
    seconds = settings.time_budget or (DEFAULT_SECONDS if agent.name == "builtin" else _UNLIMITED_SECONDS)
    task = Description(task_name(task_id, instruction), instruction)
    result = TrialResult(
        task_id=task_id, agent=agent.name, model=agent.model_name, protocol=protocol, created_at=timestamp()
    )
    with open_host(environment, settings) as host, Scratch() as scratch:
        started = time.monotonic()
        try:
            turn = take_turn(agent, task, host, seconds, protocol=protocol)
        except Stopped:
            verdicts = host.server.served["verify"]
            turn = AgentTurn(instruction, AgentReport(timed_out=True), time.monotonic() - started, verdicts)
        environment.cancelled = never
        transcript = _transcript(agent, turn, environment, logs, scratch)
        if protocol:
            write_atomic(task_file := Path(scratch, "instruction.md"), instruction)
            result = validate(result, host, AuditFiles(transcript, task_file), turn.verdicts, logs)
    result = replace(result, sandbox=environment.name, notes=environment.notes, error=turn.attempt.error)
    return turn.recorded_in(result), turn.attempt


def _transcript(
    agent: Agent, turn: AgentTurn, environment: HarborEnvironment, logs: Path, scratch: Path
) -> Path | None:
    if not isinstance(agent, Hosted):
        return keep_turn(agent, turn.instruction, turn.attempt, logs)
    environment.fetch("/logs/agent", scratch / "agent")
    for folder in (scratch / "agent", agent.inner.logs_dir):  # some agents work from the host
        with suppress(InputError):
            return transcript_in(folder)
    return None
