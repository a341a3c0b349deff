"""Run any program in a copy of the workspace, in the sandbox, as a task file's commands are."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.frameworks.node.packages import find_packages
from testgen.frameworks.programs.copy import link_all, remove
from testgen.frameworks.programs.toolchain import PACKAGES, installation, on_path
from testgen.frameworks.python.runner.imports import find_imports
from testgen.frameworks.python.runner.stage import StagingArea, interpreter
from testgen.sandbox import Command, Completed, Limits, Sandbox
from testgen.workspace import Project
from testgen.workspace.copying import snapshot_of

_LIMITS = Limits(memory_mb=4096, processes=512, output_bytes=20_000_000)


@dataclass(frozen=True)
class Copy:
    """One writable copy. What a command leaves in it, the next one sees."""

    sandbox: Sandbox
    template: Command

    @property
    def scratch(self) -> Path:
        return self.template.scratch

    @property
    def root(self) -> Path:
        return self.scratch / "workspace"

    def run(self, argv: Sequence[str], seconds: float, *, env: Mapping[str, str] | None = None) -> Completed:
        variables = {**self.template.env, **(env or {})}
        limits = replace(_LIMITS, seconds=seconds)
        return self.sandbox.run(
            replace(self.template, argv=argv, cwd=self.root, env=variables, limits=limits)
        )


@contextmanager
def open_copy(project: Project, sandbox: Sandbox, programs: Sequence[str] = ()) -> Iterator[Copy]:
    """Those `programs` that are on the user's PATH are on the copy's too."""
    root = project.root.resolve()
    snapshot, imports = snapshot_of(project), find_imports(Project(root, interpreter(project)))
    with closing(StagingArea(project, snapshot, imports)) as stage:
        template = stage.command(hash_seed=0)
        copy = stage.copy_to(template.scratch / "workspace")
        found = on_path(programs, root)
        packages = find_packages(root, [entry.name for entry in snapshot.entries], found)
        for folder in {path[: path.index(PACKAGES) + len(PACKAGES)] for path in packages.links}:
            remove(copy / folder)
        for name, target in packages.links.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).symlink_to(copy / target)
        link_all(template.scratch / PACKAGES, {name: copy / to for name, to in packages.above.items()})
        readable = [
            *template.readable,
            *found,
            *(installation(path, root) for path in found),
            *packages.readable,
        ]
        folders = [copy / PACKAGES / ".bin", *(path.parent for path in found)]
        python_first, _, system = template.env["PATH"].partition(f"{stage.python.parent}{os.pathsep}")
        path = python_first + os.pathsep.join(map(str, [stage.python.parent, *folders, system]))
        env = {**template.env, "PATH": path, "CI": "1", "NO_COLOR": "1"}
        yield Copy(sandbox, replace(template, readable=readable, env=env))
