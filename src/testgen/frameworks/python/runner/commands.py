"""Run any program in a copy of the workspace, in the sandbox: other test frameworks, and task files' commands."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.frameworks.python.runner.imports import find_imports
from testgen.frameworks.python.runner.stage import StagingArea, interpreter
from testgen.sandbox import Command, Completed, Limits, Sandbox
from testgen.workspace import Project
from testgen.workspace.copying import snapshot_of

_NODE_MODULES = "node_modules"
_NODE_CACHES = (".vite", ".vite-temp", ".vitest", ".cache", ".tmp")
_LIMITS = Limits(memory_mb=4096, processes=512, output_bytes=20_000_000)


@dataclass(frozen=True)
class Copy:
    """One writable copy. What a command leaves in it, the next one sees."""

    sandbox: Sandbox
    template: Command
    python: Path

    @property
    def scratch(self) -> Path:
        return self.template.scratch

    @property
    def root(self) -> Path:
        return self.scratch / "workspace"

    def run(
        self, argv: Sequence[str], seconds: float, *, folder: str = ".", env: Mapping[str, str] | None = None
    ) -> Completed:
        variables = {**self.template.env, **(env or {})}
        limits = replace(_LIMITS, seconds=seconds)
        return self.sandbox.run(
            replace(self.template, argv=argv, cwd=self.root / folder, env=variables, limits=limits)
        )


@contextmanager
def open_copy(project: Project, sandbox: Sandbox, programs: Sequence[str] = ()) -> Iterator[Copy]:
    """Those `programs` that are on the user's PATH are on the copy's too."""
    root = project.root.resolve()
    snapshot, imports = snapshot_of(project), find_imports(Project(root, interpreter(project)))
    with closing(StagingArea(project, snapshot, imports)) as stage:
        template = stage.command(hash_seed=0)
        copy = stage.copy_to(template.scratch / "workspace")
        named = (
            name if Path(name).is_absolute() and Path(name).is_file() else shutil.which(name)
            for name in programs
        )
        located = (Path(path).absolute() for path in named if path)
        found = [path for path in located if not path.is_relative_to(root)]  # the copy has the project's own
        installed = list(dict.fromkeys(_installation(path, root) for path in found))
        readable = [*template.readable, *installed, *found]
        for folder in dict.fromkeys([root / _NODE_MODULES, *snapshot.shared]):
            if (real := folder.resolve()).is_dir() and real.name == _NODE_MODULES:
                readable.append(_link_packages(copy / folder.relative_to(root), [real]))
        # Node looks in the folders above, so the tests can import a framework that is installed elsewhere.
        if elsewhere := [folder for folder in installed if folder.name == _NODE_MODULES]:
            _link_packages(template.scratch / _NODE_MODULES, elsewhere)
        folders = [copy / _NODE_MODULES / ".bin", *(path.parent for path in found)]
        python_first, _, system = template.env["PATH"].partition(f"{stage.python.parent}{os.pathsep}")
        path = python_first + os.pathsep.join(map(str, [stage.python.parent, *folders, system]))
        env = {**template.env, "PATH": path, "CI": "1", "NO_COLOR": "1"}
        yield Copy(sandbox, replace(template, readable=readable, env=env), stage.python)


def _installation(program: Path, root: Path) -> Path:
    """What must be readable for a program to run. Never a folder such as ~/.cargo, which also holds keys."""
    real = program.resolve()
    if _NODE_MODULES in real.parts:
        return Path(*real.parts[: real.parts.index(_NODE_MODULES) + 1])
    prefix, home = real.parent.parent, Path.home().resolve()
    is_personal = home.is_relative_to(prefix) or prefix.parent == home or root.is_relative_to(prefix)
    return prefix if real.parent.name == "bin" and not is_personal else real


def _link_packages(folder: Path, sources: Sequence[Path]) -> Path:
    """A folder of links and not one link, because test frameworks write their caches in it."""
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    for package in (package for source in sources for package in source.iterdir()):
        if package.name not in _NODE_CACHES and not os.path.lexists(folder / package.name):
            (folder / package.name).symlink_to(package)
    return sources[0]
