"""Find the folders that a Python interpreter needs, without starting it."""

import os
import shutil
import site
import sys
from collections.abc import Iterator
from pathlib import Path

from testgen.sandbox.paths import link_chain


def interpreter_paths(python: Path) -> tuple[Path, ...]:
    """What must be readable for `python` to run. Never the home folder itself, or a folder above it."""
    python = Path(shutil.which(python) or python).absolute()
    found = [*_installation(python), *_user_site(python)]
    return tuple(dict.fromkeys(path for path in found if path.exists() and not _holds_home(path)))


def _installation(python: Path) -> Iterator[Path]:
    yield python.parent.parent
    yield python.resolve().parent.parent
    yield from link_chain(python)


def _user_site(python: Path) -> Iterator[Path]:
    if str(python) == sys.executable and site.ENABLE_USER_SITE:
        yield Path(site.getusersitepackages())


def _holds_home(path: Path) -> bool:
    return Path(os.path.realpath(Path.home())).is_relative_to(path.resolve())
