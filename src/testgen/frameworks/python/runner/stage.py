"""The scratch folder that workers share read-only, and the command that starts one of them."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from testgen.frameworks.python.runner.imports import Imports
from testgen.frameworks.python.runner.inside.tree import Tree
from testgen.frameworks.python.runner.kept_bytecode import KeptBytecode
from testgen.frameworks.python.runner.own_pytest import compile_own_pytest, compile_unless_done, lend_pytest
from testgen.frameworks.python.runner.pristine import Pristine
from testgen.sandbox import Command, Limits, interpreter_paths
from testgen.sandbox.masking import Secrets
from testgen.support.errors import InputError
from testgen.support.scratch import Scratch, remove_in_background, remove_tree
from testgen.workspace import Project
from testgen.workspace.copying import BULK_FILES, Snapshot, entries_of
from testgen.workspace.history import add_history, packed_history

_INSIDE, _PACKAGE = Path(__file__).with_name("inside"), "_testgen_inside"
_SYSTEM_PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"
_LIFETIME = Limits(seconds=24 * 3600)
"""A worker times each test itself, and ends when TestGen hangs up."""


class StagingArea:
    def __init__(self, project: Project, snapshot: Snapshot, imports: Imports) -> None:
        self.python = interpreter(project)
        self._project, self._root, self._imports = project, snapshot.root, imports
        self._is_large = len(snapshot.entries) > BULK_FILES
        self._secrets = _secrets(project, snapshot)
        self._scratch = Scratch()
        self._shared = self._scratch.path / "shared"
        self.pristine = Pristine(self._shared / "workspace.pack", snapshot.root)
        self.bytecode = KeptBytecode(self._root, self.python)
        try:
            # TestGen never imports this code, so nothing else would compile it for the workers.
            compile_unless_done([_INSIDE], _INSIDE / "server.py")
            shutil.copytree(_INSIDE, self._shared / _PACKAGE)
            if self._is_large:
                self.bytecode.lend(self._shared)
            with ThreadPoolExecutor() as background:
                packing = background.submit(packed_history, project, self._shared)
                self.pristine.add(snapshot.root, snapshot.entries)
            history = packing.result()
            objects = [add_history(history, self._shared / "git")] if history else []
            self.pristine.add(self._shared / "git", entries_of(self._shared / "git"))
            lent = lend_pytest(self.python, self._shared / "borrowed")
        except BaseException:
            self.close()
            raise
        if lent or str(self.python) == sys.executable:
            compile_own_pytest()
        project_paths = (*snapshot.shared, *objects, *imports.outside)
        self._readable = (*interpreter_paths(self.python), self._shared, *project_paths, *lent)

    def command(self, hash_seed: int) -> Command:
        """Starts a worker in a new scratch folder of its own."""
        scratch = Path(tempfile.mkdtemp(prefix="worker-", dir=self._shared.parent))
        argv = [str(self.python), "-m", _PACKAGE, str(scratch), str(self.pristine.path)]
        env = {**self._environment(scratch / "workspace"), "PYTHONHASHSEED": str(hash_seed)}
        return Command(
            argv,
            scratch,
            self._shared,
            self._readable,
            env,
            limits=_LIFETIME,
            workspace=scratch / "workspace",
            variables=self._variables(scratch / "workspace", env),
            secrets=self._secrets,
            services=self._project.services,
            network=self._project.network,
            redirects=self._redirects(scratch / "workspace"),
        )

    def _redirects(self, copy: Path) -> dict[Path, Path]:
        """A Python that a test starts with an emptied environment follows an editable install to the checkout."""
        places = (
            [*self._imports.folders, *self._imports.modules.values()] if self._imports.is_editable else []
        )
        inside = (
            place for place in places if not Path(place).is_absolute() and (self._root / place).is_dir()
        )
        return {self._root / place: copy / place for place in inside}

    def copy_to(self, target: Path) -> Path:
        """A copy for a program that is no worker."""
        Tree(str(self.pristine.path), str(target)).restore()
        return target

    def discard(self, scratch: Path) -> None:
        """Remove what a worker has left. On some disks a large copy takes longer to remove than its tests took."""
        if self._is_large and not isinstance(sys.exception(), KeyboardInterrupt):
            remove_in_background(scratch)
        else:
            remove_tree(scratch)

    def _variables(self, copy: Path, own: dict[str, str]) -> dict[str, str]:
        """A path in the workspace leads to the copy, and the search paths keep what the stage put on them."""
        workspace = re.compile(rf"{re.escape(str(self._root))}(?=$|[/:?])")
        granted = {
            name: workspace.sub(lambda _: str(copy), value) for name, value in self._project.variables.items()
        }
        for name in granted.keys() & {"PATH", "PYTHONPATH"}:
            added = (str(copy / entry) for entry in granted[name].split(os.pathsep))
            granted[name] = os.pathsep.join([own[name], *added])
        return granted

    def _environment(self, copy: Path) -> dict[str, str]:
        modules, programs = self._imports.modules.items(), self.python.parent.resolve()
        is_local = programs.is_relative_to(self._root)
        return {
            "PATH": os.pathsep.join([str(self._programs()), str(self.python.parent), _SYSTEM_PATH]),
            "PYTHONPATH": str(self._shared / _PACKAGE / "startup"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "TESTGEN_COPY_PATHS": "\n".join(str(copy / folder) for folder in self._imports.folders),
            "TESTGEN_COPY_MODULES": "\n".join(f"{name}={copy / place}" for name, place in modules),
            "TESTGEN_COPY_PROGRAMS": str(copy / programs.relative_to(self._root)) if is_local else "",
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
        if self._is_large:
            self.bytecode.close()
        self._scratch.close()


def _secrets(project: Project, snapshot: Snapshot) -> Secrets:
    """A value such as `shop.settings` only names the project's own files, and masking it would garble every path."""
    names = (
        {word for entry in snapshot.entries for word in re.split(r"[/.]", entry.name)}
        if project.variables
        else set()
    )
    return Secrets(
        project.variables, public=lambda value: names.issuperset(filter(None, re.split(r"[/.:]", value)))
    )


def interpreter(project: Project) -> Path:
    found = shutil.which(project.python)
    if not found:
        raise InputError(f"{project.python}: no such interpreter. Name a Python program with --python.")
    return Path(found).absolute()
