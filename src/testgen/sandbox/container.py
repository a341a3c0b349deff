"""The Docker and Podman back ends. The system folders are the image's, not this machine's."""

import os
from dataclasses import replace
from pathlib import Path

from testgen.sandbox.base import Command
from testgen.sandbox.engine import Engine, Mount
from testgen.sandbox.entry import entry_argv
from testgen.sandbox.paths import is_within, outermost, overlaps, system_paths, view_of
from testgen.sandbox.services import cannot_limit
from testgen.sandbox.supervised import Supervised
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

IMAGE_VARIABLE = "TESTGEN_SANDBOX_IMAGE"
_ISOLATION = (
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",  # SELinux would otherwise need the user's files relabelled.
)


class Container(Supervised):
    """One container for each command."""

    def __init__(self, name: str, image: str = "", alias: str = "") -> None:
        self.name, self._alias = name, alias
        self._engine = Engine(name)
        self._image = image or os.environ.get(IMAGE_VARIABLE, "").strip()
        if not self._image:
            raise SandboxError(
                f"The {name} sandbox needs an image. Set {IMAGE_VARIABLE} to one that can run your tests."
            )
        self._engine.require_image(self._image)
        self._user = self._engine.own_user()

    def plan(self, command: Command) -> Plan:
        if command.services and not command.network:
            raise cannot_limit(self.name)
        mounts = _mounts(command)
        if self._alias and command.workspace and not overlaps(Path(self._alias), [m.target for m in mounts]):
            command.workspace.mkdir(exist_ok=True)
            mounts.append(Mount(command.workspace, Path(self._alias), writable=True))
        network = "--network=host" if command.network else "--network=none"
        options = [*_ISOLATION, network, f"--user={self._user}", *(mount.option() for mount in mounts)]
        return self._engine.plan(self._image, entry_argv(command, in_container=True), options, command.limits)


def _mounts(command: Command) -> list[Mount]:
    """An engine cannot make links, so a path that is named through one is mounted under both names."""
    view = view_of(replace(command, network=False), system=())  # The engine sets up name resolution.
    real = (view.scratch, *view.readable)
    named = (Path(os.path.normpath(path.absolute())) for path in (command.scratch, *command.readable))
    aliases = [path for path in named if path.exists() and not is_within(path, real)]
    targets = [*real, *outermost(aliases)]
    # An alias of scratch inside a readable alias would otherwise be read-only.
    scratch_alias = command.scratch.absolute()
    if scratch_alias in aliases and scratch_alias not in targets:
        targets.append(scratch_alias)
    return [
        Mount(target.resolve(), target, writable=target.resolve() == view.scratch)
        for target in targets
        if target == view.scratch or not is_within(target, system_paths())
    ]
