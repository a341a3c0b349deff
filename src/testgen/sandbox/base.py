"""What every sandbox back end promises."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from testgen.sandbox.masking import Secrets


@dataclass(frozen=True)
class Limits:
    """Ceilings for one command and everything it starts."""

    seconds: float = 60
    memory_mb: int = 2048
    processes: int = 128
    output_bytes: int = 1_000_000
    file_mb: int = 256


@dataclass(frozen=True)
class Command:
    """A program to run with none of the user's files, and of their environment and network only what they granted.

    System folders are readable. `scratch` is the only place that can be written, and holds the
    command's home and temporary folders. Paths are the same inside and outside.
    """

    argv: Sequence[str]
    scratch: Path
    cwd: Path | None = None
    """Defaults to `scratch`."""
    readable: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: bytes = b""
    limits: Limits = Limits()
    workspace: Path | None = None
    """The copy of a workspace in `scratch`. A sandbox that has an alias also shows it under that path."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Granted by the user. They outrank `env`, and appear on no command line."""
    secrets: Secrets = field(default_factory=lambda: Secrets({}), repr=False)
    """What is masked in the output."""
    services: Sequence[int] = ()
    """TCP ports of this machine, reached as 127.0.0.1:PORT. A sandbox that cannot open just those refuses."""
    network: bool = False
    takes_requests: bool = False
    """A warm worker. Its owner takes a turn at the services for each request, not for as long as it runs."""
    redirects: Mapping[Path, Path] = field(default_factory=dict)
    """Hidden paths that should lead into `scratch` instead, in a sandbox that can arrange it."""
    is_stuck: Callable[[], bool] | None = None
    """Asked several times a second. A yes ends the command, as running out of time does."""


@dataclass(frozen=True)
class Completed:
    """How a command ended. No process that it started is still running."""

    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False
    truncated: bool = False
    exceeded: Literal["memory", "processes"] | None = None
    """Too many processes end the command. Too much memory ends its largest process, which may be a child."""


class Sandbox(Protocol):
    """Runs untrusted code. A sandbox that cannot start raises `SandboxError`."""

    @property
    def name(self) -> str: ...

    def run(self, command: Command) -> Completed: ...
