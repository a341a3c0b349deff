"""Find the interpreter that a project's tests run with, without starting any program.

Symlinks are never resolved: a virtual environment's `python` is a link, and its target has none of the
environment's packages.
"""

import base64
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import text_or_empty
from testgen.workspace.listing import is_environment

_USUAL_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_PACKAGE_ENVIRONMENTS = ("*/pyvenv.cfg", "*/conda-meta", "*/*venv/pyvenv.cfg", "*/*/*venv/pyvenv.cfg")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")


def find_python(workspace: Path, chosen: str | None = None) -> Path:
    return locate_python(workspace, chosen)[0]


def locate_python(workspace: Path, chosen: str | None = None) -> tuple[Path, str]:
    """The interpreter, and where it came from."""
    if chosen:
        return _chosen(workspace, chosen), "chosen with --python"
    for folder, origin in _environments(workspace):
        if _is_own(folder):
            return Path(sys.executable), origin
        if python := _python_in(folder):
            return python, origin
        if (folder / "pyvenv.cfg").exists():
            raise InputError(
                f"{folder}: {origin} has no working python. Make it anew, or name another with --python."
            )
    # pipx and `uv tool` give TestGen an environment to itself, which has none of a project's packages.
    is_tool = any(Path(sys.prefix, name).exists() for name in _TOOL_RECEIPTS)
    if is_tool and _is_project(workspace) and (found := shutil.which("python") or shutil.which("python3")):
        return _absolute(Path(found)), "the first on PATH"
    return Path(sys.executable), "TestGen's own, as the project has none"


def _chosen(workspace: Path, chosen: str) -> Path:
    path = workspace / os.path.expanduser(chosen)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if python := _python_in(path):
        return python
    if found := shutil.which(path if os.sep in chosen else chosen):
        return _absolute(Path(found))
    raise InputError(
        f"--python {chosen}: no such interpreter. Give the path of a Python program or a virtual environment."
    )


def _environments(workspace: Path) -> Iterator[tuple[Path, str]]:
    """Best first. What is active only to provide TestGen, or as conda's base, yields to the project's own."""
    active = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))][:1]
    if active and not _is_own(active[0]) and not (active[0] / "condabin").exists():
        yield active[0], "the activated environment"
    for folder in _project_folders(workspace):
        names = filter(None, (os.environ.get("UV_PROJECT_ENVIRONMENT"), *_USUAL_NAMES))
        yield from (
            (folder / name, "the project's environment") for name in names if is_environment(folder / name)
        )
        yield from ((found, "Poetry's environment") for found in _of_poetry(folder))
        yield from ((found, "Pipenv's environment") for found in _of_pipenv(folder))
        yield from ((found, "the conda environment of environment.yml") for found in _of_conda(folder))
    # An environment under another name, or a package's, counts only if it is the only one.
    for pattern in _PACKAGE_ENVIRONMENTS:
        if len(markers := list(workspace.glob(pattern))) == 1:
            yield markers[0].parent, "the only environment in the workspace"
    yield from ((folder, "the activated environment") for folder in active)


def _project_folders(workspace: Path) -> list[Path]:
    """The workspace and, for a package of a monorepo, the folders above it up to the repository's root."""
    above = [workspace.resolve(), *workspace.resolve().parents]
    top = next((index for index, folder in enumerate(above) if (folder / ".git").exists()), None)
    parents = filter(_is_project, above[1:3]) if top is None else above[1 : top + 1]
    return [workspace, *parents]


def _of_poetry(folder: Path) -> list[Path]:
    """Poetry names an environment after a digest of the project's path, and notes which Python is in use."""
    if not (folder / "pyproject.toml").exists():
        return []
    settings = _poetry_folder("XDG_CONFIG_HOME", ".config", "Library/Application Support") / "config.toml"
    configured = re.search(r'^path *= *"([^"{]+)"', text_or_empty(settings), re.M)
    cache = Path(
        os.environ.get("POETRY_CACHE_DIR") or _poetry_folder("XDG_CACHE_HOME", ".cache", "Library/Caches")
    )
    chosen = os.environ.get("POETRY_VIRTUALENVS_PATH") or (configured and configured[1])
    home = Path(chosen).expanduser() if chosen else cache / "virtualenvs"
    mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder.resolve())).digest()).decode()[:8]
    in_use = re.search(rf'-{mark}"?\]\s+minor = "([\d.]+)"', text_or_empty(home / "envs.toml"))
    return sorted(home.glob(f"*-{mark}-py{in_use[1] if in_use else '*'}"), key=os.path.getmtime, reverse=True)


def _poetry_folder(variable: str, on_linux: str, on_mac: str) -> Path:
    usual = Path.home() / (on_mac if sys.platform == "darwin" else on_linux)
    return Path(os.environ.get(variable, "").strip() or usual, "pypoetry")


def _of_pipenv(folder: Path) -> list[Path]:
    if not (folder / "Pipfile").exists():
        return []
    home = Path(os.environ.get("WORKON_HOME") or "~/.local/share/virtualenvs").expanduser()
    return [
        note.parent
        for note in sorted(home.glob("*/.project"))
        if text_or_empty(note).strip() == str(folder.resolve())
    ]


def _of_conda(folder: Path) -> list[Path]:
    wanted = "\n".join(text_or_empty(folder / name) for name in ("environment.yml", "environment.yaml"))
    if not (name := re.search(r"""^name: *["']?([\w.-]+)""", wanted, re.M)):
        return []
    known = map(Path, text_or_empty(Path.home() / ".conda" / "environments.txt").splitlines())
    return [path for path in known if path.name == name[1]]


def _is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in _PROJECT_FILES)


def _is_own(environment: Path) -> bool:
    return environment.resolve() == Path(sys.prefix).resolve()


def _python_in(environment: Path) -> Path | None:
    candidates = (environment / name for name in ("bin/python", "bin/python3", "Scripts/python.exe"))
    return next((_absolute(path) for path in candidates if shutil.which(path)), None)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (Path.resolve would follow the link)
