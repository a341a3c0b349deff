"""Import in the server what its children would otherwise each import for themselves."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
import sys

from .channel import Message
from .surroundings import forget_copy

_INERT_PLUGINS = frozenset(
    "anyio asyncio benchmark hypothesispytest huggingface_hub platformdirs pytest_cov "  # noqa: SIM905
    "pytest_mock rerunfailures timeout xdist xdist.looponfail".split()
)
"""Plugins that leave a test alone unless it has their marks or fixtures, or a setting asks."""
_IMPORTED_LATE = ("pdb", "_pytest.junitxml", "_pytest.unittest", "_pytest.helpconfig", "_pytest.faulthandler")
_KNOWN_RELEASES = ("8", "9")


class NoRunnerError(Exception):
    """The name of a package that runs tests, and why it cannot be imported."""


@functools.cache
def load(root: str, name: str) -> None:
    """Import a module if it can be. If not, the child that needs it reports why."""
    with contextlib.suppress(Exception):
        importlib.import_module(name)
    forget_copy(root)


def load_pytest(root: str) -> None:
    load(root, "pytest")
    if "pytest" not in sys.modules:
        try:
            importlib.import_module("pytest")
        except Exception as error:
            raise NoRunnerError("pytest", f"{type(error).__name__}: {error}") from None


def load_plugins(root: str, request: Message) -> None:
    load_pytest(root)
    for module in _IMPORTED_LATE:
        load(root, module)
    for name, module in plugins().items():
        if name not in request["blocked_plugins"]:
            load(root, module)
    if request["hypothesis"]:
        load(root, "hypothesis.strategies")


@functools.cache
def plugins() -> dict[str, str]:
    """The modules of installed pytest plugins, by name. `importlib.metadata` is slow to import."""
    found = {}
    for folder in _distributions():
        with contextlib.suppress(OSError), open(os.path.join(folder, "entry_points.txt"), "rb") as file:
            section = file.read().decode(errors="replace").partition("[pytest11]")[2].partition("\n[")[0]
            for name, equals, target in (line.partition("=") for line in section.splitlines()):
                if equals:
                    found[name.strip()] = target.partition(":")[0].strip()
    return found


def direct_path_is_safe(blocked: list[str]) -> bool:
    """Whether this is a pytest whose rules the direct path knows, with no plugin that could alter them."""
    return _pytest_release() in _KNOWN_RELEASES and plugins().keys() <= _INERT_PLUGINS.union(blocked)


@functools.cache
def _pytest_release() -> str:
    names = (os.path.basename(folder) for folder in _distributions())
    return next(
        (name[len("pytest-") :].partition(".")[0] for name in names if name.startswith("pytest-")), ""
    )


@functools.cache
def _distributions() -> list[str]:
    found = []
    for entry in sys.path:
        with contextlib.suppress(OSError):
            found += [os.path.join(entry, name) for name in os.listdir(entry) if name.endswith("-info")]
    return found
