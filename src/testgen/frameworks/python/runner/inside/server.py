"""The warm process: for each request it restores the copy, lays the overlay and supervises children."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import warming
from .bytecode import Bytecode
from .channel import Channel, Message
from .clock import Clock
from .journal import Journal
from .observing import Observer, read_outputs, run_script
from .patterns import Patterns
from .recorder import Recorder
from .supervisor import Work, adopt_orphans, strays_remain, supervise
from .surroundings import Origins, enter, forget_folder_listings, silence
from .tree import Tree, empty

if TYPE_CHECKING:
    from .session import WarmPytest


class Server:
    def __init__(self, channel: Channel, scratch: str, pristine: str) -> None:
        self._channel = channel
        self._root = os.path.join(scratch, "workspace")
        self._tree = Tree(pristine, self._root)
        self._bytecode = Bytecode()
        self._bytecode.recall(os.path.dirname(pristine), scratch, self._tree)
        self._patterns = Patterns()
        self._job: Message = {}
        self._declined = 0
        self._observer: Observer | None = None
        self._session: WarmPytest | None = None
        self._session_paths: list[str] = []

    def serve(self) -> None:
        sys.path[:] = [entry for entry in sys.path if entry != os.getcwd()]
        adopt_orphans()
        self._channel.send({"ready": True})
        silence()
        while (request := self._channel.receive()) is not None:
            # What a whole batch has in common comes only with a worker's first request.
            if "job" in request:
                self._begin(request.pop("job"))
            self._channel.send(self._answer(request))

    def _begin(self, job: Message) -> None:
        self._end_session()
        if "paths" in job:
            self._bytecode.forget(self._root, set(self._job.get("paths", ())) - set(job["paths"]))
        self._job, self._observer, self._declined = job, None, 0

    def _answer(self, request: Message) -> Message:
        try:
            if self._job["kind"] == "swap":
                return self._swap(request)
            handler = {"test": self._test, "observe": self._observe, "build": self._build}[self._job["kind"]]
            reply = handler({**self._job, **request})
            if "outputs" not in reply:
                reply["outputs"] = read_outputs(self._root, self._job.get("outputs", []))
            return reply if "strays" in reply else {**reply, "strays": strays_remain()}
        except warming.NoRunnerError as error:
            return {"no_runner": error.args}
        except Exception:
            import traceback

            return {"broken": traceback.format_exc(limit=-3)}

    def _prepare(self, overlay: dict[str, str | None]) -> None:
        os.chdir(os.path.dirname(self._root))
        self._tree.restore()
        empty(os.environ["HOME"])
        empty(os.environ["TMPDIR"])
        self._tree.lay({**overlay, **self._job.get("files", {})})
        forget_folder_listings()
        self._bytecode.learn(self._root, overlay)

    def _supervise(
        self, request: Message, clock: Clock, work: Work, open_journal: Callable[[], Journal] = Journal
    ) -> Message:
        def in_copy(journal: Journal, steps: Any) -> None:
            enter(self._root)
            self._bytecode.install()
            self._bytecode.report_to(journal)
            work(journal, steps)
            self._patterns.report(journal)

        gc.freeze()  # a collection in a child would touch, and so copy, every page
        return self._patterns.learn(
            self._bytecode.take_note(supervise(in_copy, request, clock, self._channel, open_journal))
        )

    def _observe(self, request: Message) -> Message:
        self._prepare(request["overlay"])
        warming.load(self._root, "pathlib")  # preambles use it, and it takes longer to import than most calls
        self._observer = self._observer or Observer(request)
        clock = Clock(request)
        return self._supervise(
            request, clock, partial(self._observer.work, clock, Origins(self._root, request))
        )

    def _build(self, request: Message) -> Message:
        self._prepare({**request["overlay"], **dict.fromkeys(request["outputs"])})
        clock = Clock(request)
        ending = self._supervise(request, clock, partial(run_script, request, clock))["unloaded"][0]
        return {"outputs": {} if ending == "timeout" else read_outputs(self._root, request["outputs"])}

    def _test(self, request: Message) -> Message:
        self._prepare(request["overlay"])
        if request["launch"]["argv"]:
            from .command import ProjectCommand

            command = ProjectCommand(self._root, request)
            return command.explain(self._supervise(request, command.clock, command.run, command.open_journal))
        # One solution may need pytest for reasons of its own. Two in a row point to the tests.
        direct = self._declined < 2 and self._direct_path(request)
        if direct:
            self._end_session()
            reply = self._run_tests(request, direct)
            self._declined = self._declined + 1 if reply.get("declined") else 0
            if not self._declined:
                return {**reply, "direct": True}
            self._prepare(request["overlay"])
        warming.load_plugins(self._root, request)
        reply = self._through_session(request)
        if not reply.get("declined"):
            return reply
        from .protocol import run_pytest

        return self._run_tests(request, partial(run_pytest, self._root, request))

    def _through_session(self, request: Message) -> Message:
        """Spare a solution the start of pytest, unless it has a say in how pytest starts."""
        if not request["share_start"] or request["paths"] != self._session_paths:
            self._end_session()
        if not request["share_start"]:
            return {"declined": True}
        self._session_paths = request["paths"]
        return self._open_session(request).ask(
            {name: request[name] for name in request.keys() - {"files", "limits"}}
        )

    def _run_tests(self, request: Message, run: Callable[[Recorder], None]) -> Message:
        clock = Clock(request)
        return self._supervise(
            request, clock, lambda journal, steps: run(Recorder(self._root, request, clock, journal, steps))
        )

    def _direct_path(self, request: Message) -> Callable[[Recorder], None] | None:
        settings = request["settings"]
        if request["plain"] or not settings["simple"] or request["launch"]["variables"]:
            return None
        if not warming.direct_path_is_safe(request["blocked_plugins"]):
            return None
        from .direct import DirectPath

        try:
            direct = DirectPath(self._root, request["paths"], settings)
        except Exception:
            return None  # pytest explains a missing or unparsable file best
        if direct.uses_pytest:
            warming.load_pytest(self._root)
        return direct.run

    def _swap(self, request: Message) -> Message:
        if self._job["launch"]["argv"]:
            return {"declined": True}
        if not self._session:
            self._prepare(self._job["overlay"])
            warming.load_plugins(self._root, self._job)
        session = self._open_session(self._job)
        # The file is written too, for tests that read it or run it in a subprocess.
        self._prepare(request["overlay"])
        return session.ask({**request, "overlay": dict.fromkeys(request["overlay"])})

    def _open_session(self, job: Message) -> WarmPytest:
        from .session import WarmPytest

        self._session = self._session or WarmPytest(self._root, job, self._channel, self._bytecode)
        return self._session

    def _end_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
