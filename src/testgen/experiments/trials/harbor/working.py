"""The turn and its validation under Harbor. All of this blocks, so it runs beside Harbor's event loop."""

import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from testgen.agents import Agent, Assignment, Attempt, Site, open_agent
from testgen.experiments.audit.folders import transcript_in
from testgen.experiments.trials.environments import Stopped
from testgen.experiments.trials.harbor.environment import HarborEnvironment
from testgen.experiments.trials.referee import open_referee
from testgen.experiments.trials.result import TrialResult
from testgen.experiments.trials.tasks import DEFAULT_SECONDS
from testgen.experiments.trials.trajectory import keep_turn
from testgen.experiments.trials.turn import Turn, take_turn
from testgen.experiments.trials.validation import Evidence, validate
from testgen.store.rows import timestamp
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.support.processes import never
from testgen.tasks import Description
from testgen.tasks.description import task_name

_UNLIMITED_SECONDS = 7 * 86400.0
_opening = threading.Lock()
_open_once = cache(open_agent)


@dataclass(frozen=True)
class Hosted:
    """One of Harbor's own agents, which installs itself, finds its key and keeps its own logs."""

    inner: Any
    context: Any
    environment: HarborEnvironment
    name: str
    model_name: str | None
    program: None = None

    def work(self, assignment: Assignment, site: Site) -> Attempt:
        running = self.inner.run(assignment.instruction, self.environment.inner, self.context)
        try:
            self.environment.finish(running, self.environment.cancelled)
        except Exception as error:  # each agent has its own, and what it did until then still gets a verdict
            return Attempt(error=f"{self.name} failed ({type(error).__name__}: {str(error)[-400:]}).")
        return Attempt()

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
) -> tuple[TrialResult, Attempt]:
    """Harbor keeps the time, but does not say how much there is, and `builtin` has to share it out."""
    seconds = settings.time_budget or (DEFAULT_SECONDS if agent.name == "builtin" else _UNLIMITED_SECONDS)
    task = Description(task_name(task_id, instruction), instruction)
    result = TrialResult(
        task_id=task_id, agent=agent.name, model=agent.model_name, protocol=protocol, created_at=timestamp()
    )
    with open_referee(environment, settings) as referee, tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        try:
            turn = take_turn(agent, task, referee, seconds, protocol=protocol)
        except Stopped:
            verdicts = referee.desk.served["verify"]
            turn = Turn(instruction, Attempt(timed_out=True), time.monotonic() - started, verdicts)
        environment.cancelled = never
        transcript = _transcript(agent, turn, environment, logs, Path(scratch))
        if protocol:
            write_atomic(task_file := Path(scratch, "instruction.md"), instruction)
            result = validate(result, referee, Evidence(transcript, task_file), turn.verdicts, logs)
    result = replace(result, sandbox=environment.name, notes=environment.notes, error=turn.attempt.error)
    return turn.recorded_in(result), turn.attempt


def _transcript(
    agent: Agent, turn: Turn, environment: HarborEnvironment, logs: Path, scratch: Path
) -> Path | None:
    if not isinstance(agent, Hosted):
        return keep_turn(agent, turn.instruction, turn.attempt, logs)
    environment.fetch("/logs/agent", scratch / "agent")
    for folder in (scratch / "agent", agent.inner.logs_dir):  # some agents work from the host
        with suppress(InputError):
            return transcript_in(folder)
    return None
