"""Run a project's own test command, and listen to whichever test runner it starts.

A plain `python script.py` or `python -m name` runs in the fork, where compiled modules are at hand. Anything
else is executed, and the Pythons that it starts find the journal through `attach/sitecustomize.py`.
"""

from __future__ import annotations

import importlib.util
import json
import os
import runpy
import shlex
import signal
import sys
from collections.abc import Callable, Collection
from functools import partial
from types import ModuleType
from typing import Any

from .channel import Message
from .clock import Clock
from .journal import Journal
from .recorder import Recorder
from .surroundings import describe, set_variables
from .tree import empty, remove
from .warming import NoRunnerError

_FOLDER = "TESTGEN_RECORDING"
_ATTACH = os.path.join(os.path.dirname(__file__), "attach")
_OUTPUT_SHOWN = 600


class ProjectCommand:
    """The server's end."""

    def __init__(self, root: str, request: Message) -> None:
        self._root, self._request, self._launch = root, request, request["launch"]
        self._folder = os.path.join(os.path.dirname(root), "recording")
        empty(self._folder)
        self.clock = Clock(request, f"{self._folder}/clock")

    def open_journal(self) -> Journal:
        remove(f"{self._folder}/journal")
        return Journal(f"{self._folder}/journal")

    def run(self, journal: Journal, steps: Any) -> None:
        """In the child."""
        argv, variables = self._launch["argv"], self._launch["variables"]
        self.clock.start_loading()
        with open(f"{self._folder}/request", "w") as file:
            json.dump([self._root, self._request, steps], file)
        output = os.open(f"{self._folder}/output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        set_variables(variables)
        self._lead_pythons_here()
        is_plain = argv[0] == "python" and argv[1:] and (argv[1] == "-m" or not argv[1].startswith("-"))
        if is_plain and not any(name.startswith("PYTHON") for name in variables.keys() - {"PYTHONPATH"}):
            CommandRun(self._root, self._request, steps, self.clock, journal).run(argv[1:])
            return
        try:
            os.execvp(argv[0], argv)
        except OSError as error:
            os.write(2, f"{argv[0]}: {error.strerror}, in the sandbox.".encode())
            os._exit(127)

    def _lead_pythons_here(self) -> None:
        """Through PYTHONPATH, and through programs on PATH for a script that sets that variable anew."""
        ours = os.pathsep.join([_ATTACH, os.environ["PYTHONPATH"]])
        programs = {"python": "", "python3": "", "pytest": "-m pytest", "django-admin": "-m django"}
        for name, words in programs.items():
            with open(os.open(f"{self._folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o755), "w") as file:
                path = f'PYTHONPATH={shlex.quote(ours)}:"$PYTHONPATH"'
                file.write(f'#!/bin/sh\n{path} exec {shlex.quote(sys.executable)} {words} "$@"\n')
        self._stand_in_for_environment(programs)
        os.environ.update(
            {_FOLDER: self._folder},
            PYTHONPATH=os.pathsep.join([ours, self._root]),
            PATH=os.pathsep.join([self._folder, os.environ["PATH"]]),
        )

    def _stand_in_for_environment(self, own: Collection[str]) -> None:
        """The copy lacks the project's virtual environment, whose programs a script may name as `.venv/bin/python`."""
        folder, real = os.environ.get("TESTGEN_COPY_PROGRAMS"), os.path.dirname(sys.executable)
        if not folder or os.path.lexists(folder):
            return
        os.makedirs(folder)
        for name in {*os.listdir(real), *own}:
            if name == "activate":  # PATH is set already
                open(f"{folder}/{name}", "w").close()
            elif not name.endswith(".py"):
                os.symlink(f"{self._folder if name in own else real}/{name}", f"{folder}/{name}")

    def explain(self, reply: Message) -> Message:
        """Where no test was reached, tell a command that cannot work from code that does not load."""
        if "unloaded" not in reply:
            return reply
        if "no_runner" in reply:
            raise NoRunnerError(*reply["no_runner"])
        with open(f"{self._folder}/output", "rb") as file:
            file.seek(max(0, os.path.getsize(file.name) - 4 * _OUTPUT_SHOWN))
            said = file.read().decode(errors="replace").replace(f"{self._root}/", "").strip()[-_OUTPUT_SHOWN:]
        kind, ending = reply["unloaded"]
        if kind == "timeout" or "raised" in reply or "began" in reply:
            cause = reply.get("raised") or (ending if kind == "timeout" else said or ending)
            return {**reply, "unloaded": [kind, cause]}
        argv = self._launch["argv"]
        command = argv[2] if argv[:2] == ["sh", "-c"] else shlex.join(argv)
        return {"wrong_command": f"`{command}` ended without starting pytest or unittest.\n{said}".strip()}


class CommandRun:
    """The end in a Python of the project's command. The drivers call `begin` when tests are being loaded."""

    def __init__(self, root: str, request: Message, steps: Any, clock: Clock, journal: Journal) -> None:
        self.root, self.request, self._journal = root, request, journal
        self.recorder = Recorder(root, request, clock, journal, steps)
        self.driver = ""
        drivers = {"unittest": "unittest", "django.test.runner": "django"}
        for module, name in drivers.items():
            _when_imported(module, partial(self._drive, name))
        _when_imported("_pytest.config", self._offer_plugin)

    def _drive(self, name: str, module: ModuleType) -> None:
        from . import unittest_driver

        getattr(unittest_driver, f"drive_{name}")(self, module)

    def _offer_plugin(self, config: Any) -> None:
        original = config.get_config

        def get_config(*arguments: Any, **options: Any) -> Any:
            made = original(*arguments, **options)
            if self.begin("pytest"):
                from .protocol import Driver

                made.pluginmanager.register(Driver(self.recorder, self.root, self.request))
            return made

        config.get_config = get_config

    def begin(self, driver: str) -> bool:
        """False for a runner that one of the tests has started. So are the Pythons that they start left alone."""
        if not self.driver:
            self.driver = driver
            os.environ.pop(_FOLDER, None)
            self._note("began", True)
        return self.driver == driver and not self.recorder.planned

    def run(self, arguments: list[str]) -> None:
        """As `python ARGUMENTS` would."""
        is_module = arguments[0] == "-m"
        sys.argv[:] = arguments[is_module:]
        self.name_django_apps()
        try:
            if is_module:
                runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
            else:
                sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
                runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
        except SystemExit as ending:
            if isinstance(ending.code, str):
                print(ending.code, file=sys.stderr)
        except BaseException as error:
            self.raised(error)
        sys.stdout.flush()
        sys.stderr.flush()

    def name_django_apps(self) -> None:
        """Django's own runtests.py installs every test app, which takes long, unless it is given labels."""
        script = os.path.abspath(sys.argv[0])
        if script == f"{self.root}/tests/runtests.py" and os.path.isdir(f"{self.root}/django"):
            inside = [path.split("/")[1:] for path in self.request["paths"] if path.startswith("tests/")]
            labels = [".".join(parts).removesuffix(".py") for parts in inside]
            # Without any label it would still install them all.
            sys.argv[1:1] = labels or ["none"] * bool(self.request["paths"])

    def raised(self, error: BaseException) -> None:
        """An exception ended the command. It counts against the code only if it came through the code."""
        print(f"{type(error).__name__}: {describe(error)}", file=sys.stderr)
        files, trace = (
            [getattr(error, "filename", "") if isinstance(error, SyntaxError) else ""],
            error.__traceback__,
        )
        while trace:
            files.append(trace.tb_frame.f_code.co_filename)
            trace = trace.tb_next
        if self.request["launch"]["framework"] == "django" and not importlib.util.find_spec("django"):
            self._note("no_runner", ["django", "it is not installed"])
        elif self.driver or any(
            os.path.abspath(f).startswith(f"{self.root}/") for f in files if f and f[0] != "<"
        ):
            self._note("raised", f"{type(error).__name__}: {describe(error)}".replace(f"{self.root}/", ""))

    def _note(self, kind: str, value: object) -> None:
        self._journal.claim()
        self._journal.write(kind, value)


def attach() -> None:
    """Called as a Python starts that the project's command has started."""
    folder = os.environ.get(_FOLDER)
    if not folder:
        return
    with open(f"{folder}/request") as file:
        root, request, steps = json.load(file)
    clock, journal = Clock(request, f"{folder}/clock"), Journal(f"{folder}/journal")
    recording = CommandRun(root, request, steps, clock, journal)
    recording.name_django_apps()
    sys.excepthook = lambda kind, error, trace: recording.raised(error)

    def time_out(*_: object) -> None:
        """The supervisor watches the command, so that has to die of the same signal."""
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        os.killpg(0, signal.SIGPROF)

    signal.signal(signal.SIGPROF, time_out)


def _when_imported(name: str, act: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        act(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, act))


class _AfterImport:
    def __init__(self, name: str, act: Callable[[ModuleType], None]) -> None:
        self._name, self._act, self._searching = name, act, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self._act(module)

            spec.loader.exec_module = exec_module
        return spec
