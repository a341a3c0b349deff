"""What every agent promises, and what it needs of the place where it works."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from testgen.agent_cli import Finished, Program
from testgen.models import Model
from testgen.tasks.layout import DEFAULT_SOLUTION


@dataclass(frozen=True)
class ProgramCall:
    """A command for a site to run in its working folder."""

    argv: Sequence[str]
    seconds: float
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables that must not show on any command line."""
    online: bool = False
    """Whether it has to reach a model. A site that can do so denies the network to the rest."""


class Workplace(Protocol):
    """Where an agent works. Paths are POSIX and relative to the working folder."""

    @property
    def confined(self) -> bool:
        """Whether nothing that runs here can harm the user's machine."""
        ...

    def run(self, call: ProgramCall) -> Finished: ...

    def read(self, path: str) -> str | None: ...

    def write(self, path: str, text: str) -> None: ...


@dataclass(frozen=True)
class ToolUse:
    """One action of an agent, and what came of it."""

    name: str
    arguments: Mapping[str, object]
    result: str
    failed: bool = False


@dataclass(frozen=True)
class AgentStep:
    """Something that an agent said or did."""

    message: str = ""
    tool: ToolUse | None = None


@dataclass(frozen=True)
class OwnTestRun:
    """One run of the agent's own tests."""

    passed: bool
    output: str = ""
    """What failed, for the model to read."""
    command: str = "pytest"
    """The command that does the same, for the record."""


@dataclass(frozen=True)
class Assignment:
    """A piece of work. Agents with tools read only `instruction`; the other fields are `builtin`'s tools."""

    instruction: str
    seconds: float = 1800
    files: Sequence[str] = (DEFAULT_SOLUTION,)
    """Those that it may write, the likeliest first."""
    prepare: Callable[[Model], Sequence[AgentStep]] | None = None
    """Makes the tests, with the agent's model, before any code is written."""
    check: Callable[[], OwnTestRun | None] | None = None
    """Runs the tests, if there are any. With none, the first usable answer stands."""
    rounds: int = 5
    """The most answers to ask for."""


@dataclass(frozen=True)
class AgentReport:
    """How an agent's turn went, by its own account. Whether the work is right is for tests to say."""

    output: str = ""
    """Its raw output, less any credential."""
    summary: str = ""
    steps: Sequence[AgentStep] = ()
    """Empty for an agent program, whose output is its transcript."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """In US dollars, where the agent reports it."""
    exit_code: int = 0
    timed_out: bool = False
    error: str | None = None
    """Why the agent itself broke, as when its model cannot be reached. What it did until then is kept."""


class Agent(Protocol):
    """One may serve several threads at once."""

    @property
    def name(self) -> str: ...

    @property
    def model_name(self) -> str | None: ...

    @property
    def program(self) -> Program | None:
        """The agent program that the site must have on its PATH."""
        ...

    def work(self, assignment: Assignment, site: Workplace) -> AgentReport: ...

    def close(self) -> None: ...
