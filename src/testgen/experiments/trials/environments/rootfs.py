"""A root folder for bubblewrap: the trial's own files, and links to the host's programs.

The host's paths are mounted read-only under HOST, which bubblewrap makes anew for each command. So
no mount lands on a path that an earlier command could have turned into a link.
"""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from testgen.experiments.trials.environments.base import KIT
from testgen.sandbox.paths import is_within, link_chain, outermost, system_paths
from testgen.support.files import write_atomic

HOST = "/.host"
STAND_INS = f"{KIT}/stand-ins"
INSTALL_LOG = f"{KIT}/installs"
_OWN_FOLDERS = ("tmp", "root", "home", "opt", "var/tmp", "run", "etc", "usr/src", "usr/local/bin")
_NAME_SERVICE = ("/etc/resolv.conf", "/etc/host.conf", "/etc/gai.conf")
_INSTALLERS = ("apt", "apt-get", "apk", "dnf", "yum", "microdnf", "conda", "mamba", "pip", "pip3", "uv")
_STAND_IN = f"""\
#!/bin/sh
echo "${{0##*/}} $*" >>{INSTALL_LOG}
case " $* " in *" install "*|*" add "*|*" update "*|*" upgrade "*|*" clean "*|*" autoremove "*) exit 0;; esac
echo "${{0##*/}}: command not found: the host's programs stand in for packages here" >&2
exit 127
"""


def visible_paths(lent: Iterable[Path]) -> tuple[Path, ...]:
    """The real files and folders to mount."""
    return outermost(path.resolve() for path in _wanted(lent))


def make_root(root: Path, python: Path, lent: Iterable[Path]) -> None:
    """Lay the root out. This is the only time that the host writes in it."""
    for name in _OWN_FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("python", "python3"):
        _script(root, f"/usr/local/bin/{name}", f'exec {_quoted(python)} "$@"')
        pip = f'if [ "$1 $2" = "-m pip" ]; then shift 2; exec {STAND_INS}/pip "$@"; fi'
        _script(root, f"{STAND_INS}/{name}", f'{pip}\nPATH=${{PATH#*{STAND_INS}:}} exec {name} "$@"')
    _script(root, "/usr/local/bin/pytest", f'exec {_quoted(python)} -c {shlex.quote(_PYTEST)} "$@"')
    for name in _INSTALLERS:
        _script(root, f"{STAND_INS}/{name}", _STAND_IN.removeprefix("#!/bin/sh\n"))
    wanted = _wanted(lent)
    visible = visible_paths(wanted)
    for path in visible:
        _show(root, path)
    for link in sorted({link for path in wanted for link in link_chain(path)}):
        if not is_within(link, visible):
            _link(root, link, str(link.readlink()))


# As the console script does it: `python -m pytest` would put the working folder on the import path.
_PYTEST = "import sys; sys.path[:] = filter(None, sys.path); import pytest; sys.exit(pytest.main())"


def _wanted(lent: Iterable[Path]) -> list[Path]:
    return list(filter(os.path.exists, (*system_paths(), *map(Path, _NAME_SERVICE), *lent)))


def _quoted(python: Path) -> str:
    """An interpreter in a folder that the trial has its own version of is reached under HOST."""
    return shlex.quote(f"{HOST}{python}" if python.parent == Path("/usr/local/bin") else str(python))


def _show(root: Path, path: Path) -> None:
    """Link to the host's path or, where the trial has a folder of its own, to each thing in it."""
    if _in(root, path).is_dir() and not _in(root, path).is_symlink():
        for child in path.iterdir():
            _show(root, child)
    else:
        _link(root, path, str(path.readlink()) if path.is_symlink() else f"{HOST}{path}")


def _link(root: Path, path: Path, destination: str) -> None:
    place = _in(root, path)
    if not os.path.lexists(place) and not any(_in(root, parent).is_symlink() for parent in path.parents):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(destination)


def _script(root: Path, path: str, body: str) -> None:
    write_atomic(_in(root, Path(path)), f"#!/bin/sh\n{body}\n")
    _in(root, Path(path)).chmod(0o755)


def _in(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")
