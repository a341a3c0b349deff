"""The scratch folder that workers share read-only, and the command that starts one of them."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from testgen.frameworks.python.runner.imports import Imports
from testgen.frameworks.python.runner.own_pytest import compile_own_pytest, lend_pytest
from testgen.sandbox import Command, Limits, interpreter_paths
from testgen.support.errors import InputError
from testgen.workspace import Project
from testgen.workspace.copying import Snapshot

_PACKAGE = "_testgen_inside"
_SYSTEM_PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"
_LIFETIME = Limits(seconds=24 * 3600)
"""A worker times each test itself, and ends when TestGen hangs up."""


class Stage:
    def __init__(self, project: Project, snapshot: Snapshot, imports: Imports) -> None:
        self.python = interpreter(project)
        self._imports = imports
        self._scratch = tempfile.TemporaryDirectory(prefix="testgen-", ignore_cleanup_errors=True)
        self._shared = Path(self._scratch.name).resolve() / "shared"
        self.pristine = self._shared / "workspace"
        try:
            shutil.copytree(Path(__file__).with_name("inside"), self._shared / _PACKAGE)
            snapshot.copy_to(self.pristine)
            lent = lend_pytest(self.python, self._shared / "borrowed")
        except BaseException:
            self.close()
            raise
        if lent or str(self.python) == sys.executable:
            compile_own_pytest()
        self._readable = (*interpreter_paths(self.python), self._shared, *snapshot.shared, *lent)

    def command(self, hash_seed: int) -> Command:
        """Starts a worker in a new scratch folder of its own."""
        scratch = Path(tempfile.mkdtemp(prefix="worker-", dir=self._shared.parent))
        argv = [str(self.python), "-m", _PACKAGE, str(scratch), str(self.pristine)]
        env = {**self._environment(scratch / "workspace"), "PYTHONHASHSEED": str(hash_seed)}
        return Command(
            argv,
            scratch,
            self._shared,
            self._readable,
            env,
            limits=_LIFETIME,
            workspace=scratch / "workspace",
        )

    def _environment(self, copy: Path) -> dict[str, str]:
        modules = self._imports.modules.items()
        return {
            "PATH": os.pathsep.join([str(self._programs()), str(self.python.parent), _SYSTEM_PATH]),
            "PYTHONPATH": str(self._shared / _PACKAGE / "startup"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "TESTGEN_COPY_PATHS": "\n".join(str(copy / folder) for folder in self._imports.folders),
            "TESTGEN_COPY_MODULES": "\n".join(f"{name}={copy / place}" for name, place in modules),
            "TESTGEN_STALE_PATHS": "\n".join(self._imports.stale),
            "TESTGEN_BORROWED": str(self._shared / "borrowed"),
        }

    def _programs(self) -> Path:
        """A folder in which `python` and `python3` are the project's, whatever its real name."""
        folder = self._shared / "bin"
        folder.mkdir(exist_ok=True)
        for name in ("python", "python3"):
            twin, script = self.python.with_name(name), folder / name
            if not script.exists() and not (twin.exists() and twin.samefile(self.python)):
                script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(self.python))} "$@"\n')
                script.chmod(0o755)
        return folder

    def close(self) -> None:
        self._scratch.cleanup()


def interpreter(project: Project) -> Path:
    found = shutil.which(project.python)
    if not found:
        raise InputError(f"{project.python}: no such interpreter. Name a Python program with --python.")
    return Path(found).absolute()
