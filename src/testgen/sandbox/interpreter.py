"""Find the folders that a Python interpreter needs.

The interpreter is never started to ask: one found in a cloned project is untrusted code too.
"""

import os
import shutil
import site
import sys
from collections.abc import Iterator
from pathlib import Path

from testgen.sandbox.paths import is_within, outermost
from testgen.support.files import text_or_empty

_MAX_HOPS = 40


def interpreter_paths(python: Path) -> tuple[Path, ...]:
    """What must be readable for `python` to run. Never the home folder itself, or a folder above it."""
    python = Path(shutil.which(python) or python).absolute()
    programs = _hops(python)
    folders = [*_installation(programs), *_own_packages(python)]
    found = [part for folder in folders for part in _without_personal_files(folder)]
    files = [program for program in programs if program.is_file()]
    return outermost(filter(os.path.exists, (*found, *files)))


def _hops(python: Path) -> list[Path]:
    """The program under each of its names, from the one given to the real one."""
    hops = [python]
    while hops[-1].is_symlink() and len(hops) < _MAX_HOPS:
        hops.append(Path(os.path.normpath(hops[-1].parent.resolve() / hops[-1].readlink())))
    return [*hops, Path(os.path.realpath(python))]


def _installation(programs: list[Path]) -> Iterator[Path]:
    venv = programs[0].parent.parent
    prefixes = [program.parent.parent for program in programs]
    if config := venv_config(venv):
        yield venv
        if home := config.get("home"):  # The only trace of the base when the program is a copy.
            prefixes.append(Path(home).parent)
    uses_user_site = not config or config.get("include-system-site-packages", "").lower() == "true"
    for prefix in dict.fromkeys(prefixes):
        for library in (marker.parent for marker in prefix.glob("lib*/py*/os.py")):
            yield _homebrew_root(prefix)
            if uses_user_site:
                yield _user_site(library.name)
    if programs[0].parent.name == "shims":  # pyenv and its like choose among the versions beside this folder.
        yield venv


def venv_config(folder: Path) -> dict[str, str]:
    pairs = [line.partition("=") for line in text_or_empty(folder / "pyvenv.cfg").splitlines()]
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _homebrew_root(prefix: Path) -> Path:
    """Homebrew's Python loads libraries from its other packages. Any other prefix stands alone."""
    return next((folder.parent for folder in prefix.parents if folder.name == "Cellar"), prefix)


def _user_site(library: str) -> Path:
    return Path(site.getuserbase(), "lib", library, "site-packages")


def _own_packages(python: Path) -> Iterator[Path]:
    """TestGen's own interpreter also knows of layered environments, such as `uv run --with` makes."""
    if python == Path(sys.executable):
        yield from map(Path, (sys.prefix, sys.base_prefix, sys.base_exec_prefix))
        yield from (Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages")))


def _without_personal_files(folder: Path) -> list[Path]:
    """The folder, or only its libraries if Python was installed straight into one such as ~ or ~/.local."""
    home = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111
    if any(is_within(personal, [folder.resolve()]) for personal in (home, home / ".local")):
        return [folder / "lib", folder / "lib64", folder / "pyvenv.cfg"]
    return [folder]
