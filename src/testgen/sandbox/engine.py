"""Speak to Docker or Podman. Nothing here knows what a container is used for."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testgen.sandbox.base import Limits
from testgen.sandbox.supervised import complaint, plan_for
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

# An engine counts threads as processes.
_THREAD_ALLOWANCE = 128


@dataclass(frozen=True)
class Mount:
    """A file or folder of this machine, shown at `target` in a container."""

    source: Path
    target: Path
    writable: bool = False

    def option(self) -> str:
        fields = ["type=bind", f"source={self.source}", f"target={self.target}"]
        fields += [] if self.writable else ["readonly"]
        # Both engines read the option as a row of CSV.
        return "--mount=" + ",".join('"' + field.replace('"', '""') + '"' for field in fields)


class Engine:
    """The `docker` or `podman` program."""

    def __init__(self, name: str) -> None:
        program = shutil.which(name)
        if not program:
            raise SandboxError(f"{name} is not installed. Install it, or choose another sandbox.")
        self.name, self.program = name, str(Path(program).absolute())

    def require_image(self, image: str) -> None:
        """Images are never pulled behind the user's back."""
        if problem := complaint([self.program, "image", "inspect", "--", image]):
            raise SandboxError(
                f"{self.name} cannot use the image {image} ({problem}). "
                f"Check that the engine is running, and run `{self.name} pull {image}`."
            )

    def own_user(self) -> str:
        """The user in a container whose files belong to the user outside it."""
        if self.name == "docker":
            argv = [self.program, "info", "--format={{.SecurityOptions}}"]
            if b"rootless" not in subprocess.run(argv, input=b"", capture_output=True, check=False).stdout:
                return f"{os.getuid()}:{os.getgid()}"
        return "0:0"

    def plan(self, image: str, argv: Sequence[str], options: Sequence[str], limits: Limits) -> Plan:
        """Run `argv` in a new container that is removed however the run ends.

        The size of files is for `argv` to limit.
        """
        name = f"testgen-{os.urandom(8).hex()}"
        run = [self.program, "run", "--rm", "--interactive", f"--name={name}", "--pull=never"]
        run += ["--log-driver=none", *_limit_options(limits), *options, f"--entrypoint={argv[0]}"]
        plan = plan_for([*run, "--", image, *argv[1:]], limits)
        plan.env = dict(os.environ)  # The client needs it to find its engine. The container gets none of it.
        at_once = ["--time=0"] if self.name == "podman" else []
        plan.remove = (self.program, "rm", "--force", "--volumes", *at_once, name)
        return plan


def _limit_options(limits: Limits) -> list[str]:
    """No `--ulimit`: one such option makes Podman drop all the limits in its own configuration."""
    return [
        f"--memory={limits.memory_mb}m",
        f"--memory-swap={limits.memory_mb}m",
        f"--pids-limit={limits.processes + _THREAD_ALLOWANCE}",
    ]
