"""TestGen's own pytest: lent to a project that has none, and compiled so that it starts quickly."""

import functools
import importlib.util
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from testgen.frameworks.python.runner.imports import site_folders

_PACKAGES = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments")


def lacks_pytest(python: Path) -> bool:
    return str(python) != sys.executable and not any(
        (site / "_pytest").is_dir() for site in site_folders(python)
    )


def lend_pytest(python: Path, folder: Path) -> list[Path]:
    """Link pytest into a folder at the end of the project's path. Returns what must then be readable."""
    if not lacks_pytest(python):
        return []
    folder.mkdir()
    packages = pytest_packages()
    for package in packages:
        (folder / package.name).symlink_to(package)
    site = packages[0].parent
    shutil.copy(site / "py.py", folder)
    for metadata in (
        found for name in ("pytest", "pluggy") for found in site.glob(f"{name}-*.dist-info/METADATA")
    ):
        (folder / metadata.parent.name).mkdir()
        shutil.copy(metadata, folder / metadata.parent.name)
    return packages


@functools.cache
def compile_own_pytest() -> None:
    """Some installers write no bytecode and the sandbox cannot, which costs every worker most of a second."""
    packages = [package for package in pytest_packages() if package.name != "pygments"]
    compile_unless_done(packages, packages[1] / "python.py")


def compile_unless_done(packages: Sequence[Path], sample: Path) -> None:
    if not Path(importlib.util.cache_from_source(str(sample))).exists():
        import compileall

        for package in packages:
            if os.access(package, os.W_OK):
                compileall.compile_dir(package, quiet=2)


def pytest_packages() -> list[Path]:
    specs = map(importlib.util.find_spec, _PACKAGES)
    return [Path(spec.origin).parent.resolve() for spec in specs if spec and spec.origin]
