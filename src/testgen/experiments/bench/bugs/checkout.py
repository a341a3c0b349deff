"""A release from PyPI as a git repository, and the commands that a user would type in it."""

import json
import os
import re
import shutil
import sys
import tarfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from testgen.experiments.bench.memory import digest
from testgen.frameworks.choose import open_framework
from testgen.frameworks.protocol import Framework
from testgen.support.config import Settings, home
from testgen.support.errors import BackendError, InputError
from testgen.support.processes import Finished, run_process
from testgen.support.scratch import Scratch
from testgen.workspace import Change
from testgen.workspace.base import Base
from testgen.workspace.diffs import from_diff
from testgen.workspace.git import Git

DJANGO_COMMAND = "python tests/runtests.py --parallel 1"
_RELEASE = re.compile(r"(django|sympy)==\d[\w.]*", re.I)
_PACKAGES = ("mpmath==1.3.0", "pytest==8.4.2", "asgiref", "sqlparse", "pytz", "setuptools", "wheel")
_COMMAND_SECONDS = 900
_SUITE_SECONDS = 7200
_SAMPLE_SECONDS = 1.0
_AUTHOR = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgsign=false")


@dataclass(frozen=True)
class Setup:
    """What the user chose. Each worker finds the interpreter for itself."""

    python: str | None = None
    sandbox: str = "auto"
    fresh: bool = False


@dataclass(frozen=True)
class Timed:
    """One of TestGen's commands."""

    exit_code: int
    document: Mapping[str, Any]
    seconds: float
    peak_mb: float

    @property
    def error(self) -> str:
        """Why it gave no answer, if it gave none."""
        return (
            "" if self.exit_code in (0, 1) and "error" not in self.document else str(self.document["error"])
        )


@dataclass
class Checkout:
    """`scratch` holds the checkout and an empty `TESTGEN_HOME`, so the first command starts cold."""

    scratch: Path
    root: Path
    settings: Settings
    base: Base = field(init=False)

    def __post_init__(self) -> None:
        self.base = Base(self.root, Git(self.root).head or "")

    @property
    def flags(self) -> list[str]:
        command = ["--test-command", self.settings.test_command] if self.settings.test_command else []
        return ["--python", str(self.settings.python), "--sandbox", self.settings.sandbox, *command]

    def change(self, diff: str) -> Change:
        return from_diff(digest(diff), diff.encode(), self.base)

    def framework(self) -> AbstractContextManager[Framework]:
        return open_framework(self.root, self.settings, commit=self.base.commit)

    def save(self, name: str, text: str) -> str:
        """Write a file beside the checkout."""
        (self.scratch / name).parent.mkdir(exist_ok=True)
        (self.scratch / name).write_bytes(text.encode())
        return str(self.scratch / name)

    @contextmanager
    def edited(self, change: Change) -> Iterator[None]:
        paths = {path: self.root / path for path in change.files}
        before = {path: file.read_bytes() if file.is_file() else None for path, file in paths.items()}
        self._write(change.files)
        yield
        self._write(before)

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """Afterwards TestGen's records are as they were."""
        kept = {
            folder: self.scratch / f"kept-{folder.name}"
            for folder in (self.scratch / "home", self.root / ".testgen")
        }
        kept = {folder: shutil.copytree(folder, copy) for folder, copy in kept.items() if folder.exists()}
        yield
        for folder, copy in kept.items():
            shutil.rmtree(folder)
            copy.rename(folder)

    @contextmanager
    def branch(self, change: Change) -> Iterator[None]:
        git = Git(self.root)
        git.tell("checkout", "--quiet", "-B", "work")
        self._write(change.files)
        _commit(git)
        yield
        git.tell("checkout", "--quiet", "--force", "main")

    def testgen(self, *arguments: str) -> Timed:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("TESTGEN_")}
        memory, started = _Memory(), time.monotonic()
        done = run_process(
            [sys.executable, "-P", "-m", "testgen", *arguments, *self.flags, "--json"],
            stdin="",
            cwd=self.root,
            env=variables | {"TESTGEN_HOME": str(self.scratch / "home")},
            timeout=_COMMAND_SECONDS,
            cancelled=memory.sample,
        )
        try:
            document = json.loads(done.stdout)
        except ValueError:
            document = {"error": done.stopped or done.stderr.strip()[-300:] or "It printed nothing."}
        return Timed(done.exit_code, document, time.monotonic() - started, memory.peak_mb)

    def own_command(self, files: Sequence[str] = ()) -> Finished:
        """The project's tests with TestGen left out, and so outside the sandbox: only for the maintainers' code."""
        command = ["-m", "pytest", "-q", *files]
        if self.settings.test_command:
            labels = (path.removeprefix("tests/").removesuffix(".py").replace("/", ".") for path in files)
            command = [*DJANGO_COMMAND.split()[1:], *labels]
        variables = {"PATH": os.defpath, "LANG": "C.UTF-8", "PYTHONPATH": str(self.root)}
        argv = [str(self.settings.python), *command]
        return run_process(argv, stdin="", cwd=self.root, env=variables, timeout=_SUITE_SECONDS)

    def _write(self, files: Mapping[str, bytes | None]) -> None:
        for path, data in files.items():
            (self.root / path).unlink(missing_ok=True)
            if data is not None:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(data)


class _Memory:
    """The most that this process's descendants held at once. Pages that forks share count once."""

    def __init__(self) -> None:
        self.peak_mb, self._next = 0.0, 0.0

    def sample(self) -> bool:
        if time.monotonic() >= self._next:
            self._next, total = time.monotonic() + _SAMPLE_SECONDS, 0
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    held = process.memory_full_info()
                    total += getattr(held, "pss", held.uss)
            self.peak_mb = max(self.peak_mb, total / 1e6)
        return False


@contextmanager
def open_checkout(release: str, setup: Setup) -> Iterator[Checkout]:
    if not _RELEASE.fullmatch(release):
        raise InputError(f"{release!r}: not a release of Django or SymPy. Write it as Django==3.2.")
    folder = home() / "bench" / "releases"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        python = _environment(folder, setup.python)
        fetched = _fetched(folder, release, python)
    with Scratch() as scratch:
        _must(
            ["git", "clone", "--quiet", "--config", "core.autocrlf=false", str(fetched), "project"], scratch
        )
        (scratch / "project/.git/info").mkdir(exist_ok=True)
        (scratch / "project/.git/info/exclude").write_text("__pycache__/\n.pytest_cache/\n")
        command = DJANGO_COMMAND if is_django(release) else None
        settings = Settings(python=str(python), sandbox=setup.sandbox, test_command=command)
        yield Checkout(scratch, scratch / "project", settings)


def is_django(release: str) -> bool:
    return release.lower().startswith("django")


def _environment(folder: Path, named: str | None) -> Path:
    """A virtual environment with what the releases need. They are too old for a recent Python."""
    found = (
        [named] if named else [*map(str, Path.home().glob(".pyenv/versions/3.9*/bin/python")), "python3.9"]
    )
    python = next(filter(None, map(shutil.which, found)), None)
    if python is None:
        cause = f"{named}: no such program" if named else "These releases need Python 3.9"
        raise InputError(f"{cause}. Name one with --python; `uv python install 3.9` fetches one.")
    environment = folder / f"env-{digest(os.path.realpath(python), _PACKAGES)}"
    if not (environment / "ready").exists():
        _must([str(Path(python).absolute()), "-m", "venv", "--clear", str(environment)], folder)
        _must([str(environment / "bin/python"), "-m", "pip", "install", "--quiet", *_PACKAGES], folder)
        (environment / "ready").touch()
    return environment / "bin/python"


def _fetched(folder: Path, release: str, python: Path) -> Path:
    """Django's tests are only in its source archive. SymPy's are in its wheel."""
    target = folder / release.lower().replace("==", "-")
    if target.exists():
        return target
    with Scratch(folder) as scratch:
        pip = [str(python), "-m", "pip", "--quiet"]
        if is_django(release):
            _must(
                [*pip, "download", "--no-deps", "--no-binary=django", "--no-build-isolation", release],
                scratch,
            )
            with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
                archive.extractall(scratch / "unpacked", filter="data")
            tree = next((scratch / "unpacked").iterdir())
        else:
            tree = scratch / "unpacked"
            _must([*pip, "install", "--no-deps", "--no-compile", "--target", str(tree), release], scratch)
        Git(tree).tell("init", "--quiet", "--initial-branch=main")
        _commit(Git(tree))
        tree.rename(target)
    return target


def _commit(git: Git) -> None:
    git.tell("-c", "core.autocrlf=false", "add", "--all")
    git.tell(*_AUTHOR, "-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message", "Change")


def _must(argv: Sequence[str], folder: Path) -> None:
    done = run_process(argv, stdin="", cwd=folder, env=os.environ, timeout=_COMMAND_SECONDS)
    if done.exit_code:
        said = done.stopped or done.stderr.strip().rpartition("\n")[2]
        raise BackendError(
            f"`{' '.join(argv)}` failed ({said}). Check that PyPI can be reached, and run again."
        )
