"""A program and everything that it starts, however far they run from it."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from .table import MAX_THREADS, Process, open_table

if sys.platform == "linux":
    from . import linux

_PATIENCE_SECONDS = 10


class ProcessTree:
    """Forks, and calls `become` in the child. With `adopt`, orphans stay in the tree."""

    def __init__(self, become: Callable[[], None], adopt: bool) -> None:
        self._table = open_table()
        self.interval = self._table.interval
        self.exit_code: int | None = None
        self._adopt = adopt
        self._groups: set[int] = set()
        if adopt and sys.platform == "linux":
            linux.adopt_orphans()
        self._root = _fork(become)
        if adopt and sys.platform == "linux":
            linux.run_first()  # No kernel limit holds root's fork loop, so the supervisor has to outrun it.

    def reap(self) -> bool:
        """Collect the children that have ended. True while any remain."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._root and self.exit_code is None:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def census(self, most: int) -> list[Process] | None:
        """The members, or None as soon as there prove to be too many."""
        members, threads = [], 0
        for member in self._members():
            members.append(member)
            threads += member.threads - 1
            if len(members) > most or threads > MAX_THREADS:
                return None
        if sys.platform != "linux":  # Without adoption, an orphan is known only by its group.
            self._groups = {member.group for member in members} - {os.getpgrp()}
        return members

    def shed_memory(self, members: list[Process], most: int) -> bool:
        """End the largest members until the rest fit, so that a server outlives a greedy child."""
        if sum(member.resident for member in members) <= most:
            return False
        shares = sorted((member.memory_share(), member.pid) for member in members)
        while sum(share for share, _ in shares) > most:
            _kill(shares.pop()[1])
        return len(shares) < len(members)

    def kill(self) -> None:
        """End every member, and wait until they are gone."""
        for group in (self._root, *self._groups):
            _kill(-group)
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while self.reap() and time.monotonic() < give_up:
            for member in self._members() if self._adopt else ():
                # A whole group dies in one step, which no fork can outrun.
                _kill(member.pid if member.group == os.getpgrp() else -member.group)
            if self.exit_code is None:
                _kill(self._root)
            time.sleep(0.001)

    def _members(self) -> Iterator[Process]:
        known = {os.getpid()}
        unplaced: dict[int, list[Process]] = {}
        for row in self._table.rows():
            if row.parent not in known and row.group != self._root and row.group not in self._groups:
                unplaced.setdefault(row.parent, []).append(row)
                continue
            found = [row]
            while found:
                member = found.pop()
                known.add(member.pid)
                found += unplaced.pop(member.pid, ())
                yield member


def _fork(become: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        become()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(126)


def _kill(target: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)
