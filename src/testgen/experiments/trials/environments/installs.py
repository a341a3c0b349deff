"""Report the packages that a task asked for under bubblewrap, where the host's stand in for them."""

import posixpath
import re

from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.experiments.trials.environments.bubblewrap import INSTALL_LOG

_PYTHON_INSTALLERS = ("pip", "pip3", "uv", "conda", "mamba")
_TAKES_A_VALUE = (
    "-i",
    "--index-url",
    "--extra-index-url",
    "-f",
    "-c",
    "-t",
    "--target",
    "-o",
    "-p",
    "--python",
)
_NAME = re.compile(r"[A-Za-z0-9][\w.+-]*")
_MISSING_DISTRIBUTIONS = """\
import sys, importlib.metadata as m
for name in sys.argv[1:]:
    try: m.version(name)
    except m.PackageNotFoundError: print(name)
"""
_MISSING_PROGRAMS = (
    'for name; do command -v "$name" >/dev/null || [ -e "/usr/share/doc/$name" ] || echo "$name"; done'
)


def note_installs(environment: TaskEnvironment, who: str) -> None:
    """Note each installation that was asked for since the last call, and what the host lacks of it."""
    log = environment.run_script('if [ -f "$1" ]; then head -c 20000 "$1"; rm "$1"; fi', INSTALL_LOG)
    for line in log.splitlines():
        program, *words = line.split() or [""]
        if verb := next((word for word in words if word in ("install", "add")), None):
            names = _packages(environment, words[words.index(verb) + 1 :])
            lacking = ", ".join(_missing(environment, names, is_python=program in _PYTHON_INSTALLERS))
            environment.note(
                f"{who} runs `{line.strip()}`: nothing is installed, and the host's packages stand in."
                + (f" The host seems to lack {lacking}." if lacking else "")
            )


def _packages(environment: TaskEnvironment, words: list[str]) -> list[str]:
    wanted = []
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "--requirement"):
            wanted += (environment.read(posixpath.join(environment.workdir, word)) or "").splitlines()
        elif before not in _TAKES_A_VALUE:
            wanted.append(word)
    return [name[0] for word in wanted if "/" not in word and (name := _NAME.match(word))]


def _missing(environment: TaskEnvironment, names: list[str], *, is_python: bool) -> list[str]:
    if not is_python:
        return environment.run_script(_MISSING_PROGRAMS, *names).split()
    missing = environment.run_script('python3 -I -c "$@"', _MISSING_DISTRIBUTIONS, *names).split()
    environment.missing_packages.update(missing)
    return missing
