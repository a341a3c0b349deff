"""Replay a simple Dockerfile under bubblewrap. What differs is noted, and what cannot be done is refused."""

import posixpath
import re
import time
from pathlib import Path

from pathspec import GitIgnoreSpec

from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.experiments.trials.environments.bubblewrap import INSTALL_LOG, BubblewrapEnvironment
from testgen.experiments.trials.environments.dockerfile import Instruction, expand, read_dockerfile
from testgen.support.errors import InputError, SandboxError
from testgen.support.files import read_text
from testgen.tasks.layout import inside
from testgen.tasks.sets.harbor import DEFAULT_WORKDIR

_NO_EFFECT = ("CMD", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME")
_DOWNLOAD = re.compile(r"\b(?:curl|wget|git clone)\b[^;&|\n]{0,300}?\bhttps?://(?!astral\.sh/)")
_UV_INSTALLER = re.compile(
    r"\b(?:curl|wget)\b[^;&|\n]{0,300}?https://astral\.sh/[^|\n]{0,300}\|\s*(?:ba)?sh\b"
)
_TERMINAL_BENCH = "/t-bench/"
"""Its base images start in /app."""
_STARTS_AT_THE_ROOT = re.compile(
    r"(?:docker\.io/)?(?:library/)?(?:python|ubuntu|debian|alpine|fedora|node|rust|gcc|buildpack-deps)(?:[:@\s]|$)"
)
_REMEDY = "Use --sandbox docker or podman."
_PYTHON_INSTALLERS = ("pip", "pip3", "uv", "conda", "mamba")
_TAKES_A_VALUE = {"-i", "--index-url", "--extra-index-url", "-f", "-c", "-t", "--target", "-o", "-p"}
_TAKES_A_VALUE |= {"--python"}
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


class DockerfileReplay:
    def __init__(
        self, environment: BubblewrapEnvironment, context: Path, python: Path, seconds: float
    ) -> None:
        self._environment, self._context, self._python = environment, context, python
        self._deadline = time.monotonic() + seconds
        self._arguments: dict[str, str] = {}
        self._shell = ["/bin/sh", "-c"]
        self.knows_workdir = False
        """Not while it depends on the WORKDIR of a base image, which only an engine can look up."""

    def play(self, dockerfile: Path) -> None:
        instructions = read_dockerfile(dockerfile)
        stages = [step for step in instructions if step.keyword == "FROM"]
        if not stages:
            raise InputError(f"{dockerfile}: it has no FROM line. Add one.")
        # All refusals come first, so that none waits for a slow RUN.
        for step in instructions:
            if reason := "a second stage" if step in stages[1:] else _obstacle(step):
                raise SandboxError(f"{step.place}: bubblewrap cannot honour {reason} (`{step}`). {_REMEDY}")
        for step in instructions:
            self._take(step)

    @property
    def _variables(self) -> dict[str, str]:
        return self._arguments | self._environment.variables

    def _take(self, step: Instruction) -> None:
        match step.keyword:
            case "FROM":
                self._enter(step, DEFAULT_WORKDIR if _TERMINAL_BENCH in step.text else "/")
                self.knows_workdir = _TERMINAL_BENCH in step.text or bool(
                    _STARTS_AT_THE_ROOT.match(step.text)
                )
                self._environment.note(
                    f"`{step}`: the host's programs stand in, with Python from {self._python}."
                )
            case "ARG":
                self._arguments |= {name: value for name, value in self._pairs(step).items() if value}
            case "ENV":
                self._environment.variables |= self._pairs(step)
            case "WORKDIR":
                self._enter(step, path := " ".join(step.words(self._variables)))
                self.knows_workdir |= path.startswith("/")
            case "COPY" if "from" in step.flags:
                self._environment.note(f"`{step}`: uv is not copied; the host's packages stand in.")
            case "COPY" | "ADD":
                copy_in(step, step.words(self._variables), self._context, self._environment)
            case "RUN":
                self._run(step)
            case "SHELL":
                self._shell = step.as_list or self._shell

    def _pairs(self, step: Instruction) -> dict[str, str]:
        name, value = [*step.text.split(None, 1), "", ""][:2]
        if "=" not in name:  # the older form, in which the rest of the line is the value
            return {name: expand(value.strip("\"'"), self._variables)}
        return {
            name: value for name, _, value in (word.partition("=") for word in step.words(self._variables))
        }

    def _enter(self, step: Instruction, path: str) -> None:
        folder = posixpath.join(self._environment.workdir, path)
        if not self._environment.holds('mkdir -p -- "$1"', folder):
            raise SandboxError(
                f"{step.place}: under bubblewrap {folder} is the host's, and read-only. {_REMEDY}"
            )
        self._environment.workdir = posixpath.normpath(folder)

    def _run(self, step: Instruction) -> None:
        script, skipped = _UV_INSTALLER.subn("true", step.text)
        if skipped:
            self._environment.note(f"`{step}`: uv is not downloaded; the host's packages stand in.")
        argv = step.as_list or [*self._shell, f"/bin/sh {script}" if script.startswith("<<") else script]
        arguments = {k: v for k, v in self._arguments.items() if k not in self._environment.variables}
        done = self._environment.run(
            ProgramCall(argv, max(self._deadline - time.monotonic(), 0), env=arguments)
        )
        note_installs(self._environment, "The Dockerfile")
        if done.exit_code:
            cause = (
                done.stopped or " ".join((done.stdout + done.stderr)[-300:].split()) or "it gave no reason"
            )
            raise SandboxError(
                f"{step.place}: `{step}` failed under bubblewrap, which has no network, one user, "
                f"and the host's programs read-only ({cause}). {_REMEDY}"
            )


def is_root(user: str) -> bool:
    return user.partition(":")[0] in ("root", "0")


def _obstacle(step: Instruction) -> str | None:
    """What it is about an instruction that only a real image can do."""
    match step.keyword:
        case "COPY" | "ADD" if "from" in step.flags:
            return None if "astral-sh/uv" in step.flags["from"] else "a copy from another image"
        case "COPY" | "ADD" if step.text.startswith("<<"):
            return "a here-document as a file"
        case "ADD" if re.search(r"://|git@|\.(?:tar|tgz|tbz2|txz)\b", step.text):
            return "a download or an archive"
        case "RUN" if _DOWNLOAD.search(step.text):
            return "a download"
        case "RUN" if "mount" in step.flags and "type=cache" not in step.flags["mount"]:
            return "a mount"
        case "USER":
            return None if is_root(step.text) else "another user"
        case "FROM" | "ARG" | "ENV" | "WORKDIR" | "COPY" | "ADD" | "RUN" | "SHELL":
            return None if step.text else "an empty instruction"
    return None if step.keyword in _NO_EFFECT else step.keyword


def copy_in(step: Instruction, words: list[str], context: Path, environment: TaskEnvironment) -> None:
    """`words` are the sources and then the destination."""
    if len(words) < 2:
        raise InputError(f"{step.place}: `{step}` needs a source and a destination. Correct it.")
    target = posixpath.join(environment.workdir, words[-1])
    sources = [source for pattern in words[:-1] for source in _sources(step, pattern, context)]
    is_folder = target.endswith(("/", "/.")) or sources[1:] or sources[0].is_dir()
    if is_folder or environment.holds('test -d "$1"', target):
        files = {name: path for source in sources for name, path in _contents(source, context).items()}
    else:
        target, name = posixpath.split(target)
        files = {name: sources[0].resolve()}
    try:
        environment.put(files, target)
    except SandboxError:
        raise SandboxError(
            f"{step.place}: under bubblewrap `{step}` cannot write to {target}, for the host's programs "
            "are read-only. Use --sandbox docker or podman."
        ) from None
    if mode := step.flags.get("chmod"):
        environment.run_script('cd -- "$1" && shift && chmod -- "$@"', target, mode, *files)
    if "chown" in step.flags:
        environment.note(f"`{step}`: --chown is left out, since bubblewrap has one user.")


def _sources(step: Instruction, pattern: str, context: Path) -> list[Path]:
    relative = posixpath.normpath(pattern.lstrip("/") or ".")
    if relative == ".":
        return [context]
    climbs = relative.partition("/")[0] == ".."
    found = [] if climbs else sorted(context.glob(relative.replace("**", "*")))
    if climbs or not all(inside(context, path) for path in found):
        raise InputError(
            f"{step.place}: {pattern} leads out of the task's files. Put it beside the Dockerfile."
        )
    if not found:
        raise InputError(f"{step.place}: there is no {pattern} to copy. Put it beside the Dockerfile.")
    return found


def _contents(source: Path, context: Path) -> dict[str, Path]:
    """A folder's content, or a file under its own name, less what .dockerignore names."""
    found = tree(source) if source.is_dir() else {source.name: source}
    ignored = _ignored(context)
    return {
        name: path.resolve() if path == source else path
        for name, path in found.items()
        if not ignored.match_file(path.relative_to(context))
    }


def _ignored(context: Path) -> GitIgnoreSpec:
    """Unlike git's, Docker's patterns all start at the top."""
    path = context / ".dockerignore"
    lines = read_text(path).split("\n") if path.is_file() and inside(context, path) else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    return GitIgnoreSpec.from_lines(
        ("!/" if pattern.startswith("!") else "/") + posixpath.normpath(pattern.lstrip("!/"))
        for pattern in patterns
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
