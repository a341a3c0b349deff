"""Answer the `testgen` commands that an agent gives inside its environment."""

import base64
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from testgen.agent_cli import Finished, run_process
from testgen.experiments.trials.environments import KIT, Stopped, TaskEnvironment, tree
from testgen.experiments.trials.host.allowed import Paths, permitted
from testgen.experiments.trials.host.mirror import Mirror
from testgen.experiments.trials.wrap import PLUGIN
from testgen.support.config import Settings, home
from testgen.support.errors import InputError, TestGenError
from testgen.support.files import MAX_TEXT_BYTES, decode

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
            "TESTGEN_SANDBOX": self._settings.sandbox,
            "TESTGEN_PYTHON": self._settings.python or sys.executable,
            "TESTGEN_TEST_TIMEOUT": str(self._settings.test_timeout),
        }

    def _as_inside(self, text: str) -> bytes:
        text = text.replace(str(self._mirror.root), self._environment.workdir)
        return text.replace(str(home()), "(outside this machine)").encode(errors="replace")
