"""What the code under test finds around it, the same on every path."""

from __future__ import annotations

import io
import os
import sys
from types import ModuleType
from typing import NoReturn

from .channel import Message


class _NoInput(io.TextIOBase):
    """Refuses to be read, as standard input does under pytest."""

    encoding = "utf-8"

    def read(self, size: int | None = -1) -> NoReturn:
        raise OSError("tests cannot read from standard input")

    readline = readlines = __next__ = read

    @property
    def buffer(self) -> _NoInput:
        return self


def silence() -> None:
    """Throw all output away, so that a flood costs neither memory nor disk."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
    sys.stdin = _NoInput()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def enter(root: str) -> None:
    """Stand in the copy as `python -m pytest` would."""
    os.chdir(root)
    sys.path.insert(0, root)
    sys.argv[:] = ["pytest"]


def set_variables(variables: dict[str, str]) -> None:
    """Those that lead the test command. PYTHONPATH is added to, since it also leads imports to the copy."""
    added = [os.path.abspath(entry) for entry in variables.get("PYTHONPATH", "").split(os.pathsep) if entry]
    sys.path[1:1] = added
    os.environ.update(variables, PYTHONPATH=os.pathsep.join([os.environ["PYTHONPATH"], *added]))


def forget_folder_listings() -> None:
    """The overlay came after imports last looked, perhaps within one tick of the clock."""
    for finder in sys.path_importer_cache.values():
        if finder and hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
    for missing in [path for path, finder in sys.path_importer_cache.items() if finder is None]:
        del sys.path_importer_cache[missing]


def forget_copy(root: str) -> None:
    """Drop modules that came from the copy, as when pytest itself depends on the project."""
    for name in modules_from(root):
        del sys.modules[name]


def modules_from(root: str) -> dict[str, ModuleType]:
    files = _module_files(list(sys.modules))
    return {name: sys.modules[name] for name, file in files.items() if file.startswith(root + os.sep)}


class Origins:
    """Proof of where the code under test was loaded from."""

    def __init__(self, root: str, request: Message) -> None:
        self._root = root + os.sep
        self._names = request["modules"]

    def foreign(self) -> dict[str, str]:
        """The modules that should have come from the copy and did not, with their files."""
        files = _module_files(self._names)
        return {
            name: file for name, file in files.items() if not os.path.abspath(file).startswith(self._root)
        }


def _module_files(names: list[str]) -> dict[str, str]:
    files = {name: getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names}
    builtin = {
        name: "/(built in)" for name in names if name in sys.builtin_module_names and name in sys.modules
    }
    return {**builtin, **{name: file for name, file in files.items() if isinstance(file, str)}}


def describe(error: BaseException) -> str:
    """An exception's message, cut to a size fit for a report."""
    try:
        return str(error)[:2000]
    except Exception:
        return ""
