"""Lend one of the host's agent programs to an environment."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from testgen.agent_cli import Program
from testgen.support.errors import AgentError


@dataclass(frozen=True)
class Loan:
    paths: tuple[Path, ...]
    """What must be readable: the program and its libraries, and nothing of its settings or logins."""
    argv: tuple[Path, ...]

    def launcher(self, root: str) -> bytes:
        """A script that starts it where the host's paths appear under `root`."""
        return f'#!/bin/sh\nexec {shlex.join(f"{root}{path}" for path in self.argv)} "$@"\n'.encode()


def loan_of(program: Program) -> Loan:
    real = Path(program.locate()).resolve()
    packages = next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), real)
    with real.open("rb") as file:
        first_line = file.readline(200)
    if not (first_line.startswith(b"#!") and b"node" in first_line):
        return Loan((packages,), (real,))
    if not (node := shutil.which("node")):
        raise AgentError(f"{program.name} needs node, which is not on PATH. Install Node.js.")
    return Loan((packages, Path(node).resolve()), (Path(node).resolve(), real))
