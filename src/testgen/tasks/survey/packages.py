"""An interpreter's version and packages, read from disk.

Starting the interpreter would run the `.pth` files of its packages outside any sandbox.
"""

import os
import re
import sys
from pathlib import Path

from testgen.sandbox.interpreter import venv_config

_DISTRIBUTION = re.compile(r"([^-]+)(?:-([^-]+))?.*\.(?:dist|egg)-info")


def python_version(python: Path) -> str | None:
    """Such as "3.11.9" or "3.11". None when the files do not say, as for a wrapper script."""
    if os.path.realpath(python) == os.path.realpath(sys.executable):
        return ".".join(map(str, sys.version_info[:3]))
    config = venv_config(python.parent.parent)
    in_config = re.match(r"(\d+\.\d+(?:\.\d+)?)", config.get("version") or config.get("version_info", ""))
    found = in_config or re.search(r"python(\d\.\d+)", Path(os.path.realpath(python)).name)
    return found[1] if found else None


def installed_packages(python: Path) -> dict[str, str]:
    """Each distribution's version, by name."""
    found: dict[str, str] = {}
    for folder in _site_folders(python):
        for entry in folder.glob("*-info"):
            if match := _DISTRIBUTION.fullmatch(entry.name):
                found.setdefault(match[1].lower().replace("_", "-"), match[2] or "")
    return dict(sorted(found.items()))


def _site_folders(python: Path) -> list[Path]:
    config, base = venv_config(python.parent.parent), Path(os.path.realpath(python)).parent.parent
    prefixes = [python.parent.parent] if config else []
    if not config or config.get("include-system-site-packages", "").lower() == "true":
        prefixes += [base / "local", base]
    minor = ".".join((python_version(python) or "3.*").split(".")[:2])
    patterns = (f"lib/python{minor}*/*-packages", "lib/python3/dist-packages", "Lib/site-packages")
    return [folder for prefix in prefixes for pattern in patterns for folder in sorted(prefix.glob(pattern))]
