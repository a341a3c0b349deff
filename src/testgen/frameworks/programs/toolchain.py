"""What must be readable and set for a language's programs to run in the sandbox."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testgen.support.errors import InputError

PACKAGES = "node_modules"


class NotInstalledError(InputError):
    """A program that the tests need is missing."""


@dataclass(frozen=True)
class Toolchain:
    programs: Sequence[Path] = ()
    """Their folders are on the PATH."""
    readable: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, Path] = field(default_factory=dict)
    """More entries of the copy, by path. A relative target is in the copy too."""


def require(program: str, remedy: str) -> Path:
    if not (found := shutil.which(program)):
        raise NotInstalledError(
            f"{program} is not installed, or not on the PATH, so no test can run. {remedy}"
        )
    return Path(found).absolute()


def on_path(names: Iterable[str], root: Path) -> list[Path]:
    """Those that are installed outside the workspace. The copy has the project's own."""
    named = (
        name if Path(name).is_absolute() and Path(name).is_file() else shutil.which(name) for name in names
    )
    return [path for found in named if found and not (path := Path(found).absolute()).is_relative_to(root)]


def installation(program: Path, root: Path) -> Path:
    """What must be readable for a program to run. Never a folder such as ~/.cargo, which also holds keys."""
    real = program.resolve()
    if PACKAGES in real.parts:
        return Path(*real.parts[: real.parts.index(PACKAGES) + 1])
    prefix, home = real.parent.parent, Path.home().resolve()
    is_personal = home.is_relative_to(prefix) or prefix.parent == home or root.is_relative_to(prefix)
    return prefix if real.parent.name == "bin" and not is_personal else real
