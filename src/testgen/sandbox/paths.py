"""Work out which real files and folders a command sees."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from testgen.sandbox.base import Command

_MAX_LINKS = 40
_SOFTWARE = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store")
_HARDWARE = ("/sys/devices/system/cpu",)
# The rest of /etc can hold passwords and keys, which root reads without any capability.
_SETTINGS = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.cache", "ld-musl-*", "locale.alias", "localtime"),
    *("mime.types", "nsswitch.conf", "os-release", "passwd", "protocols", "services", "timezone"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf"),
    *("crypto-policies", "java*", "matplotlibrc", "perl", "python3*"),
)
_NETWORK_SETTINGS = ("/etc/resolv.conf", "/etc/gai.conf", "/etc/host.conf", "/etc/ca-certificates")


@dataclass(frozen=True)
class VisiblePaths:
    """Real paths, none inside another except that `scratch` may lie in a readable folder."""

    scratch: Path
    readable: tuple[Path, ...]
    links: tuple[Path, ...]
    """Symbolic links outside those paths that lead to them."""


def view_of(command: Command, system: Iterable[Path]) -> VisiblePaths:
    """What the command may see. A readable path that does not exist is left out."""
    wanted = [*command.readable, *map(Path, _NETWORK_SETTINGS if command.network else ())]
    named = [*system, *filter(os.path.exists, wanted)]
    scratch = command.scratch.resolve()
    readable = outermost(real for path in named if not is_within(real := path.resolve(), [scratch]))
    links = {link for path in (*named, command.scratch, command.cwd or scratch) for link in link_chain(path)}
    loose = sorted(link for link in links if not is_within(link, [scratch, *readable]))
    return VisiblePaths(scratch, readable, tuple(loose))


@cache
def system_paths() -> tuple[Path, ...]:
    """The parts of a Linux system that programs need and that hold nothing of the user's."""
    etc = Path("/etc")
    settings = (path for name in _SETTINGS for path in (etc.glob(name) if "*" in name else [etc / name]))
    return tuple(filter(os.path.exists, (*map(Path, (*_SOFTWARE, *_HARDWARE)), *settings)))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Whether the path is one of the folders or lies in one, going by its spelling alone."""
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def overlaps(path: Path, others: Iterable[Path]) -> bool:
    """Whether the path lies in one of the others, or holds one."""
    return any(is_within(path, [other]) or is_within(other, [path]) for other in others)


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The paths that lie inside none of the others."""
    kept: list[Path] = []
    for path in sorted(paths):
        if not is_within(path, kept[-1:]):
            kept.append(path)
    return tuple(kept)


def link_chain(path: Path) -> list[Path]:
    """Every symbolic link that is followed on the way to `path`, each by its real location."""
    links: list[Path] = []
    here, rest = Path("/"), list(path.absolute().parts[1:])
    while rest and len(links) < _MAX_LINKS:
        part = rest.pop(0)
        step = here.parent if part == ".." else here / part
        if step.is_symlink():
            links.append(step)
            rest[:0] = step.readlink().parts
        else:
            here = step
    return links
