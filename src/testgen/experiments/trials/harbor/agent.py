"""A Harbor agent that holds another agent to the protocol. Harbor builds, limits and verifies."""

import asyncio
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harbor.agents.base import BaseAgent  # type: ignore[import-not-found,unused-ignore]
from harbor.agents.factory import AgentFactory  # type: ignore[import-not-found,unused-ignore]
from harbor.models.agent.context import AgentContext  # type: ignore[import-not-found,unused-ignore]
from harbor.models.agent.name import AgentName  # type: ignore[import-not-found,unused-ignore]

from testgen import __version__
from testgen.agents import Agent
from testgen.experiments.trials.harbor.environment import HarborEnvironment
from testgen.experiments.trials.harbor.working import Hosted, own_agent, work
from testgen.experiments.trials.result import TrialResult
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.support.config import load_settings
from testgen.support.errors import AgentError

RESULT = "testgen_result.json"
_HARBORS_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"}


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
        self._kept: tempfile.TemporaryDirectory[str] | None = None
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
        self._kept = tempfile.TemporaryDirectory(prefix="testgen-logs-")
        with ThreadPoolExecutor(1) as thread:
            working = asyncio.wrap_future(thread.submit(self._work, instruction, site, Path(self._kept.name)))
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
