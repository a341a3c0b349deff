"""Answer the `testgen` commands that an agent gives inside its environment. What is not listed is refused."""

import base64
import json
import os
import posixpath
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from testgen.agent_cli import Finished, run_process
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import KIT, Stopped, TaskEnvironment
from testgen.experiments.trials.host.mirror import Mirror
from testgen.experiments.trials.wrap import PLUGIN
from testgen.support.config import Settings, home
from testgen.support.errors import InputError, TestGenError
from testgen.support.files import MAX_TEXT_BYTES, STDIN, decode
from testgen.tasks.layout import inside

_REQUESTS = f"{KIT}/requests"
_COMMAND_SECONDS = 1800
_MAX_ARGS_BYTES = 100_000
# It gives up now and then, since an engine leaves a command running when its client is stopped.
_TAKE_REQUEST = f"""\
mkdir -p {_REQUESTS}; cd {_REQUESTS} || exit; tries=0
while [ $((tries += 1)) -le 300 ]; do
  for ready in */ready; do
    [ -f "$ready" ] && rm "$ready" && cd -- "${{ready%/*}}" || continue
    head -c {_MAX_ARGS_BYTES} args | base64; echo :
    head -c {MAX_TEXT_BYTES + 1} stdin | base64; echo ":$PWD"
    exit 0
  done
  sleep 0.1
done
"""
_SKILL_FOLDERS = {".claude/skills": "skills", ".claude/agents": "agents", ".agents/skills": "skills"}
Kind = Literal["switch", "text", "path"]


@dataclass(frozen=True)
class _Rule:
    argument: Kind | None = None
    flags: Mapping[str, Kind] = field(default_factory=dict)


# Left out: whatever chooses a program, a sandbox or a model, overrides the lock, or speaks for the user.
_COMMANDS = {
    "start": _Rule("path", {"--solution": "path", "--depth": "text", "--name": "text"}),
    "status": _Rule(),
    "parse": _Rule("path"),
    "expand": _Rule("path"),
    "witness": _Rule("path", {"--clear": "switch", "--best": "switch"}),
    "vet": _Rule(
        "path",
        {
            "--tests": "path",
            "--witnesses": "path",
            "--out": "path",
            "--solution": "path",
            "--minimize": "switch",
        },
    ),
    "review": _Rule(None, {"--verdict": "path", "--assumptions": "path"}),
    "lock": _Rule(
        None, {"--tests": "path", "--solution": "path", "--editable": "path", "--restore": "switch"}
    ),
    "verify": _Rule(),
    "mutate": _Rule(None, {"--tests": "path", "--solution": "path", "--limit": "text"}),
    "appeal": _Rule("text", {"--reason": "text"}),
    "finish": _Rule(None, {"--abandon": "switch", "--reason": "text"}),
}
_EVERYWHERE: Mapping[str, Kind] = {"--json": "switch", "--help": "switch", "-h": "switch"}
_ALONE = (["--help"], ["-h"], ["--version"])


@dataclass(frozen=True)
class Paths:
    """Turns a path as the agent spells it into one in the host's copy of the workspace."""

    cwd: str
    workdir: str
    mirror: Path

    def __call__(self, path: str) -> str:
        if path == STDIN:
            return path
        relative = posixpath.relpath(posixpath.join(self.cwd, path or "."), self.workdir)
        if relative.partition("/")[0] == ".." or inside(self.mirror, relative) is None:
            raise InputError(
                f"{path}: in a trial, TestGen sees only files below {self.workdir}. "
                "Put the file there, or pass it on standard input with `-`."
            )
        return f"./{relative}" if relative.startswith(("-", "~")) else relative


def permitted(words: Sequence[str], paths: Paths) -> list[str]:
    """The command line to run on the host, written anew so that no value can be taken for a flag."""
    if not words or list(words) in _ALONE:
        return list(words)
    name, rest = words[0], iter(words[1:])
    if name not in _COMMANDS:
        raise InputError(f"`testgen {name}` is not available in a trial. Use one of: {', '.join(_COMMANDS)}.")
    rule = _COMMANDS[name]
    flags: list[str] = []
    arguments: list[str] = []
    for word in rest:
        if word.startswith("-") and word != STDIN:
            flags.append(_flag(name, word, rest, paths))
        elif rule.argument and not arguments:
            arguments += ["--", paths(word) if rule.argument == "path" else word]
        else:
            raise InputError(f"`testgen {name}` does not take {word!r}. See `testgen {name} --help`.")
    return [name, *flags, *arguments]


def _flag(command: str, word: str, rest: Iterator[str], paths: Paths) -> str:
    known = {**_COMMANDS[command].flags, **_EVERYWHERE}
    flag, equals, attached = word.partition("=")
    if flag not in known:
        raise InputError(f"`testgen {command} {flag}` is not available in a trial. Use: {', '.join(known)}.")
    if known[flag] == "switch":
        return flag
    if (value := attached if equals else next(rest, None)) is None:
        raise InputError(f"{flag} needs a value. See `testgen {command} --help`.")
    return f"{flag}={paths(value) if known[flag] == 'path' else value}"


class CommandServer:
    def __init__(self, environment: TaskEnvironment, mirror: Mirror, settings: Settings) -> None:
        self.served = Counter[str]()
        """How often each command was run. The agent can edit its own log, but not this."""
        self._environment, self._mirror, self._settings = environment, mirror, settings
        self._closed = threading.Event()

    @contextmanager
    def open(self) -> Iterator[None]:
        """Put the client and the skill in the environment, and answer requests until the block ends."""
        self._install()
        with ThreadPoolExecutor(1) as thread:
            serving = thread.submit(self._serve)
            try:
                yield
            finally:
                self._closed.set()
            serving.result()

    def _install(self) -> None:
        environment, client = self._environment, Path(__file__).with_name("client.sh").read_bytes()
        environment.put({"bin/testgen": client}, KIT, as_root=True)
        # A login shell forgets the PATH that the agent was given.
        environment.run_script(
            f"mkdir -p {_REQUESTS} && chmod 777 {_REQUESTS}; ln -sf {KIT}/bin/testgen /usr/local/bin/; :",
            as_root=True,
        )
        if user_home := environment.run_script('if [ -w "$HOME" ]; then echo "$HOME"; fi').strip():
            found = (item for to, part in _SKILL_FOLDERS.items() for item in tree(PLUGIN / part, to).items())
            environment.put({name: path.read_bytes() for name, path in found if path.is_file()}, user_home)

    def _is_over(self) -> bool:
        return self._closed.is_set() or self._environment.cancelled()

    def _serve(self) -> None:
        with suppress(Stopped):
            while True:
                try:
                    self._answer(self._environment.run_script(_TAKE_REQUEST, until=self._is_over))
                except (TestGenError, ValueError):  # the agent can kill or garble anything in there
                    self._closed.wait(1)

    def _answer(self, request: str) -> None:
        if not request:
            return
        args, stdin, folder = request.split(":", 2)
        cwd, *words = base64.b64decode(args).decode(errors="replace").split("\0")[:-1]
        try:
            done = self._run(words, cwd, base64.b64decode(stdin))
        except (TestGenError, OSError) as error:
            code = error.exit_code if isinstance(error, TestGenError) else InputError.exit_code
            document = json.dumps({"error": str(error), "exit_code": code}) + "\n"
            done = Finished(code, document if "--json" in words else "", f"Error: {error}\n")
        if done.exit_code in (0, 1) and not {"--help", "-h"} & set(words):
            self.served.update(words[:1])
        parts = {"stdout": done.stdout, "stderr": done.stderr, "exit": f"{done.exit_code % 256}\n"}
        self._environment.put({name: self._as_inside(text) for name, text in parts.items()}, folder.strip())

    def _run(self, words: list[str], cwd: str, stdin: bytes) -> Finished:
        with self._mirror.changing() as root:
            argv = permitted(words, Paths(cwd, self._environment.workdir, root))
            return run_process(
                [sys.executable, "-P", "-m", "testgen", *argv],  # -P: nothing of the agent's is importable
                stdin=decode(stdin, "standard input"),
                cwd=root,
                env=self._variables(),
                timeout=_COMMAND_SECONDS,
                cancelled=self._is_over,
            )

    def _variables(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TESTGEN_")}
        for name in ("PATH", "PYTHONPATH"):  # a relative entry would now mean the agent's files
            inherited[name] = os.pathsep.join(
                filter(os.path.isabs, inherited.get(name, "").split(os.pathsep))
            )
        return inherited | {
            "TESTGEN_HOME": str(home()),
            "TESTGEN_HISTORY": "off",  # the task is the trial's, and not one of the user's
            "TESTGEN_SANDBOX": self._settings.sandbox,
            "TESTGEN_PYTHON": self._settings.python or sys.executable,
            "TESTGEN_TEST_TIMEOUT": str(self._settings.test_timeout),
        }

    def _as_inside(self, text: str) -> bytes:
        text = text.replace(str(self._mirror.root), self._environment.workdir)
        return text.replace(str(home()), "(outside this machine)").encode(errors="replace")
