"""Read a project's test command: what it starts, and whether TestGen can stand in for its first words."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from testgen.support.errors import InputError

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_SHELL_SYNTAX = re.compile(r"[;&|<>$`*\n]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
_ENVIRONMENT_MANAGERS = ("uv", "poetry", "pipenv", "pdm", "hatch", "rye")
"""Their `run` only picks an interpreter, which TestGen has found already."""
_MODULES = {"pytest": "pytest", "py.test": "pytest", "django-admin": "django", "coverage": "coverage"}
_OWN_ENVIRONMENTS = ("tox", "nox", "docker", "docker-compose", "podman")


@dataclass(frozen=True)
class Launch:
    """How a project's tests are started in the copy. The default is a bare `pytest`."""

    framework: str = "pytest"
    argv: tuple[str, ...] = ()
    """The project's command. Empty where TestGen calls pytest itself."""
    pytest_options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def module(self) -> str:
        """NAME, in `python -m NAME`."""
        return self.argv[2] if self.argv[:2] == ("python", "-m") and self.argv[2:] else ""

    @property
    def script(self) -> str:
        """The first Python file that the command names."""
        words = shlex.split(self.argv[2]) if self.argv[:2] == ("sh", "-c") else self.argv
        return "" if self.module else next((word for word in words if word.endswith(".py")), "")


def parse_command(text: str, framework: str = "pytest") -> Launch:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--test-command: {error}. Write the command as you would in a shell.") from None
    if _SHELL_SYNTAX.search(_QUOTED.sub("", text.strip())):
        return Launch(framework, ("sh", "-c", text))
    variables = {}
    while words and (words[0] == "env" or _ASSIGNMENT.fullmatch(words[0])):
        name, equals, value = words.pop(0).partition("=")
        variables.update({name: value} if equals else {})
    argv = _as_python(words)
    if not argv:
        raise InputError("--test-command names no program. Give the command that runs the project's tests.")
    if (program := argv[2] if argv[1:2] == ["-m"] and argv[2:] else argv[0]) in _OWN_ENVIRONMENTS:
        raise InputError(
            f"--test-command: {program} builds an environment of its own, which it cannot do in the sandbox. "
            "Give the command that it runs there, and that environment's interpreter with --python."
        )
    # Python reads its other variables as it starts, so they need a new process.
    needs_process = any(name.startswith("PYTHON") and name != "PYTHONPATH" for name in variables)
    if argv[:3] == ["python", "-m", "pytest"] and not needs_process:
        return Launch(framework, (), tuple(argv[3:]), variables)
    return Launch(framework, tuple(argv), (), variables)


def _as_python(words: list[str]) -> list[str]:
    """Spell the usual ways to start a Python program as `python ...`."""
    if not words:
        return words
    program = posixpath.basename(words[0])
    if program in _ENVIRONMENT_MANAGERS and words[1:2] == ["run"]:
        starts = (index for index, word in enumerate(words) if _starts_python(posixpath.basename(word)))
        return _as_python(words[next(starts, 2) :])
    if program in _MODULES:
        return _as_python(["python", "-m", _MODULES[program], *words[1:]])
    if program.endswith(".py"):
        return ["python", *words]
    if not _PYTHON.fullmatch(program):
        return words
    if words[1:4] == ["-m", "coverage", "run"]:
        starts = (index for index, word in enumerate(words[4:], 4) if word == "-m" or word.endswith(".py"))
        return ["python", *words[next(starts, 1) :]]
    return ["python", *words[1:]]


def _starts_python(program: str) -> bool:
    return program in _MODULES or program.endswith(".py") or bool(_PYTHON.fullmatch(program))
