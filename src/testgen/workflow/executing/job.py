"""What a task is run with, what it keeps between runs, and how it ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel, Field

from testgen.agents import Agent, open_agent
from testgen.generation.authors.calling import Models, open_models
from testgen.models.names import split_name
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError
from testgen.support.events import Listener
from testgen.workflow.executing.checkpoints import Checkpoints
from testgen.workflow.executing.steps import StepResults
from testgen.workflow.paths import CodeTarget
from testgen.workflow.planning.records import Stored
from testgen.workflow.sessions.session import Session
from testgen.workflow.sessions.tasks import SessionTask
from testgen.workflow.testing import Results

OpenModels = Callable[[], AbstractContextManager[tuple[GeneratorConfig, Models]]]


@dataclass(frozen=True)
class ExecuteOptions:
    """Who does the work, and their limits."""

    agent: Agent
    models: OpenModels | None
    """Opens those that write tests. With none, only documented examples become tests."""
    max_iterations: int = 5
    agent_seconds: float = 1800
    relock: bool = False
    """Accept tests that have changed since an earlier run locked them."""


@dataclass(frozen=True)
class Job:
    """One run of one task."""

    session: Session
    task: SessionTask
    targets: list[CodeTarget]
    steps: StepResults
    options: ExecuteOptions
    checkpoints: Checkpoints
    listener: Listener
    notes: list[str]
    started: float = field(default_factory=time.time)


class NewTests(BaseModel):
    """The tests that were written for some code, or why none was."""

    subject: str
    suite: str | None = None
    """A file that TestGen vetted."""
    evidence: dict[str, int] = {}
    """How many blocking tests rest on each kind."""
    unvetted: list[str] = []
    """Files that the agent wrote."""
    note: str = ""
    questions: list[str] = []


class TaskProgress(Stored):
    """What a test-fix task has done so far, so that another run goes on from there."""

    format: int = 2
    written: list[NewTests] = Field(default_factory=list)
    commit: str = ""
    uncommitted: dict[str, str] | None = None
    """With `commit`, the `Base` at the lock. None until then."""
    lock: dict[str, str] = Field(default_factory=dict)
    """What format 1 has in their place."""
    failed: dict[str, str] = Field(default_factory=dict)
    """The tests that were broken before any fix, and how."""


@dataclass(frozen=True)
class Iteration:
    number: int
    changed: tuple[str, ...]
    outcome: Literal["fixed", "better", "no better", "undone", "no change"]
    why: str = ""


@dataclass
class TaskOutcome:
    """How a task ended."""

    status: Literal["completed", "blocked"] = "blocked"
    reason: str = ""
    results: Results | None = None
    """TestGen's last full run."""
    written: list[NewTests] = field(default_factory=list)
    bugs_found: dict[str, str] = field(default_factory=dict)
    """The vetted tests that failed on the code as it was found, and how."""
    failed_at_first: dict[str, str] = field(default_factory=dict)
    flaky: list[str] = field(default_factory=list)
    iterations: list[Iteration] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    said: str = ""
    """The agent's own account."""


def open_fixer(name: str, settings: Settings, listener: Listener) -> Agent:
    """The settings' model is TestGen's, so an agent program keeps its own. What is missing shows now."""
    if name.strip().lower() == "oracle":
        raise InputError("The oracle agent works only in a trial. Choose another agent.")
    if settings.model:
        split_name(settings.model)
    if name.strip().lower() == "builtin":
        return open_agent(name, model=settings.model, base_url=settings.base_url, listener=listener)
    agent = open_agent(name, listener=listener)
    if agent.program:
        agent.program.locate()
    return agent


@contextmanager
def open_test_writers(
    agent: Agent, settings: Settings, listener: Listener
) -> Iterator[tuple[GeneratorConfig, Models]]:
    """The model named, or else the agent's own program in fresh contexts, or else the embedded model."""
    name = settings.model or (f"cli:{agent.name}" if agent.program else "local")
    with Store() as store:
        config = store.configs.in_force(name, "implementation")
    with open_models(config, replace(settings, model=None), listener=listener) as models:
        yield config, models
