"""A folder of the user's as the place where an agent works."""

import os
from dataclasses import dataclass
from pathlib import Path

from testgen.agent_cli import Finished, run_process, user_environment
from testgen.agents.base import ProgramCall
from testgen.support.errors import InputError
from testgen.support.files import read_text, write_atomic
from testgen.tasks.layout import inside


@dataclass(frozen=True)
class Workspace:
    """Commands run as the user, with the user's logins and no sandbox."""

    root: Path
    confined: bool = False

    def run(self, call: ProgramCall) -> Finished:
        env = {**user_environment(call.argv[0]), **call.env, **call.secrets, "PWD": str(self.root)}
        return run_process(call.argv, stdin=call.stdin, cwd=self.root, env=env, timeout=call.seconds)

    def read(self, path: str) -> str | None:
        file = self._file(path)
        return read_text(file) if os.path.isfile(file) else None  # noqa: PTH113

    def write(self, path: str, text: str) -> None:
        file = self._file(path)
        uses_crlf = file.is_file() and b"\r\n" in file.read_bytes()
        write_atomic(file, text.replace("\n", "\r\n") if uses_crlf else text)

    def _file(self, path: str) -> Path:
        if (relative := inside(self.root, path)) is None:
            raise InputError(f"{path}: not in the workspace. Give a path below {self.root}.")
        return self.root / relative
