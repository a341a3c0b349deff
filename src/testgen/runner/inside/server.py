"""The warm process: for each request it restores the copy, lays the overlay and supervises children."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from . import warming
from .channel import Channel, Message
from .clock import Clock
from .journal import Journal
from .observing import Observer, read_outputs, run_script
from .recorder import Recorder
from .supervisor import Work, adopt_orphans, strays_remain, supervise
from .surroundings import Origins, enter, forget_folder_listings, silence
from .tree import Tree, empty


class Server:
    def __init__(self, channel: Channel, scratch: str, pristine: str) -> None:
        self.channel = channel
        self.tree = Tree(pristine, os.path.join(scratch, "workspace"))
        self._job: Message = {}
        self._observer: Observer | None = None

    def serve(self) -> None:
        sys.path[:] = [entry for entry in sys.path if entry != os.getcwd()]
        adopt_orphans()
        self.channel.send({"ready": True})
        silence()
        while request := self.channel.receive():
            # What a whole batch has in common comes only with a worker's first request.
            if "job" in request:
                self._job, self._observer = request.pop("job"), None
            self.channel.send(self.answer({**self._job, **request}))

    def answer(self, request: Message) -> Message:
        handlers = {"test": self._test, "observe": self._observe, "build": self._build}
        try:
            reply = handlers[request["kind"]](request)
        except warming.NoPytestError as error:
            return {"no_pytest": str(error)}
        except Exception:
            import traceback

            return {"broken": traceback.format_exc(limit=-3)}
        return {**reply, "strays": strays_remain()}

    def prepare(self, request: Message) -> None:
        os.chdir(os.path.dirname(self.tree.root))
        self.tree.restore()
        empty(os.environ["HOME"])
        empty(os.environ["TMPDIR"])
        self.tree.lay(request["overlay"])
        self.tree.lay(request.get("files", {}))
        forget_folder_listings()

    def _supervise(self, request: Message, clock: Clock, work: Work) -> Message:
        def in_copy(journal: Journal, steps: Any) -> None:
            enter(self.tree.root)
            work(journal, steps)

        stop_early = request.get("stop_early", False)
        return supervise(in_copy, request.get("select"), clock, self.channel, stop_early=stop_early)

    def _observe(self, request: Message) -> Message:
        self.prepare(request)
        self._observer = self._observer or Observer(request)
        clock = Clock(request["timeout"], request["floor"])
        work = partial(self._observer.work, clock, Origins(self.tree.root, request))
        return self._supervise(request, clock, work)

    def _build(self, request: Message) -> Message:
        self.prepare(request)
        self.tree.lay(dict.fromkeys(request["outputs"]))
        clock = Clock(request["timeout"], request["floor"])
        ending = self._supervise(request, clock, partial(run_script, request, clock))["unloaded"][0]
        return {"outputs": {} if ending == "timeout" else read_outputs(self.tree.root, request["outputs"])}

    def _test(self, request: Message) -> Message:
        self.prepare(request)
        direct = self._direct_path(request)
        if direct:
            reply = self._run_tests(request, direct)
            if not reply.get("declined"):
                return {**reply, "direct": True}
            self.prepare(request)
        self.warm_pytest(request)
        from .protocol import run_pytest

        return self._run_tests(request, partial(run_pytest, self.tree.root, request))

    def _run_tests(self, request: Message, run: Callable[[Recorder], None]) -> Message:
        clock, origins = Clock(request["timeout"], request["floor"]), Origins(self.tree.root, request)
        return self._supervise(
            request, clock, lambda journal, steps: run(Recorder(request, clock, origins, journal, steps))
        )

    def _direct_path(self, request: Message) -> Callable[[Recorder], None] | None:
        settings = request["settings"]
        if request["plain"] or not settings["simple"]:
            return None
        if not warming.direct_path_is_safe(request["blocked_plugins"]):
            return None
        from .direct import DirectPath

        try:
            direct = DirectPath(self.tree.root, request["paths"], settings["pythonpath"], settings["strict"])
        except Exception:
            return None  # pytest explains a missing or unparsable file best
        if direct.uses_pytest:
            warming.load_pytest(self.tree.root)
        return direct.run

    def warm_pytest(self, request: Message) -> None:
        warming.load_pytest(self.tree.root)
        for name, module in warming.plugins().items():
            if name not in request["blocked_plugins"]:
                warming.load(self.tree.root, module)
        if request["hypothesis"]:
            warming.load(self.tree.root, "hypothesis.strategies")
