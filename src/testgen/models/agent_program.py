"""The `cli:` provider: an installed agent program as a plain model, on the login that it already has."""

import threading
from functools import partial

from testgen import agent_cli
from testgen.models.base import Profile, Reply, Request, Text
from testgen.models.concurrency import abandoned, gather, stop_if_abandoned
from testgen.models.replies import counted, cut_at_stop, merge, with_schema_in_prompt
from testgen.support.errors import AgentError, ModelError

MAX_PROCESSES = 4
"""Each takes several hundred megabytes."""


class AgentProgramModel:
    """The programs take no temperature or token limit, and retry by their own policy."""

    def __init__(self, name: str) -> None:
        self._program = agent_cli.PROGRAMS[name]
        self._running = threading.Semaphore(MAX_PROCESSES)
        self.profile = Profile(f"cli:{name}")
        try:
            self.origin = self._program.locate()
        except AgentError as error:
            raise ModelError(f"cli:{name}: {error}") from None

    def complete(self, request: Request) -> Reply:
        return merge(gather([partial(self._answer, with_schema_in_prompt(request))] * request.n))

    def close(self) -> None:
        """Every process ends with its call."""

    def _answer(self, request: Request) -> Reply:
        prompt = f"{request.system}\n\n{request.prompt}" if request.system else request.prompt
        with self._running:
            stop_if_abandoned()
            try:
                outcome = agent_cli.answer(self._program, prompt, cancelled=abandoned)
            except AgentError as error:
                raise ModelError(f"{self.profile.name}: {error}") from None
        text = cut_at_stop(Text(outcome.text), request.stop)
        return counted(request, [text], outcome.input_tokens, outcome.output_tokens)
