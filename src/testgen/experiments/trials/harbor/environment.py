"""One of Harbor's environments, local or in a cloud, as one of TestGen's."""

import asyncio
import base64
import os
import shlex
import time
from collections.abc import Coroutine
from concurrent.futures import wait
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from testgen.agent_cli import Finished
from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.base import Cancelled, Stopped, TaskEnvironment
from testgen.support.errors import SandboxError
from testgen.support.scratch import Scratch

T = TypeVar("T")

_MAX_INLINE_BYTES = 50_000
_POLL_SECONDS = 0.1
_MARK = "--testgen--"
# Back ends join the two streams, add lines of their own, or pass the output through a terminal.
_FRAMED = """\
{feed} | {command} >{files}.out 2>{files}.err; code=$?
echo {mark}; base64 <{files}.out; echo {mark}; base64 <{files}.err; echo {mark} $code {mark}; rm -f {files}.*
"""


class HarborEnvironment(TaskEnvironment):
    """Made on Harbor's event loop, and used from other threads."""

    def __init__(self, inner: Any, workdir: str, cancelled: Cancelled) -> None:
        super().__init__("harbor", workdir, cancelled, offline=False)
        self.inner = inner
        self._loop, self._context = asyncio.get_running_loop(), copy_context()

    def finish(self, coroutine: Coroutine[Any, Any, T], cancelled: Cancelled) -> T:
        """Run one of Harbor's coroutines on its loop. Raises `Stopped` if that has to be given up."""
        future = self._context.copy().run(asyncio.run_coroutine_threadsafe, coroutine, self._loop)
        while not wait([future], _POLL_SECONDS).done:
            if cancelled():
                future.cancel()
                raise Stopped
        return future.result()

    def start(self, call: ProgramCall, cancelled: Cancelled, *, as_root: bool) -> Finished:
        deadline = time.monotonic() + call.seconds
        try:
            output = self.finish(
                self._execute(call, as_root), lambda: cancelled() or time.monotonic() > deadline
            )
        except Stopped:
            return Finished(-1, "", "", "was cancelled" if cancelled() else "timed out")
        try:
            _, stdout, stderr, code, _ = output.split(_MARK)
            return Finished(int(code), _decoded(stdout), _decoded(stderr))
        except ValueError:
            raise SandboxError(
                f"Harbor's environment did not run a command ({output[-300:].strip()})."
            ) from None

    async def _execute(self, call: ProgramCall, as_root: bool) -> str:
        files, stdin = f"/tmp/.testgen-{os.urandom(8).hex()}", call.stdin.encode(errors="replace")
        feed = f"echo '{base64.b64encode(stdin[:_MAX_INLINE_BYTES]).decode()}' | base64 -d"
        if len(stdin) > _MAX_INLINE_BYTES:
            feed = f"cat {files}.in"
            with Scratch() as scratch:
                (source := Path(scratch, "in")).write_bytes(stdin)
                await self.inner.upload_file(source, f"{files}.in")
        script = _FRAMED.format(feed=feed, command=shlex.join(call.argv), files=files, mark=_MARK)
        done = await self.inner.exec(script, env=dict(call.secrets) or None, user="root" if as_root else None)
        return f"{done.stdout or ''}{done.stderr or ''}"


def _decoded(text: str) -> str:
    return base64.b64decode(text).decode(errors="replace")
