"""Compile once, before forking, the regular expressions that one child after another compiles.

`re` compiles in Python, which can take longer than the tests that use the patterns.
"""

from __future__ import annotations

import contextlib
import re
import warnings

from .channel import Message
from .journal import Journal

_MAX_LENGTH = 1000
_MAX_KEPT = 300
"""Well within the cache of `re`, so that a child's own patterns push none of them out."""


class Patterns:
    def __init__(self) -> None:
        self._last: set[tuple[str, int]] = set()
        self._kept: set[tuple[str, int]] = set()

    def report(self, journal: Journal) -> None:
        """In a child that has done its work."""
        cached = (key[1:] for key in list(getattr(re, "_cache", ())) if key[0] is str)
        journal.offer(
            "patterns", [key for key in cached if len(key[0]) <= _MAX_LENGTH and key not in self._kept]
        )

    def learn(self, reply: Message) -> Message:
        """Remove the child's report from a reply, and compile what the child before it needed too."""
        seen = {(pattern, flags) for pattern, flags in reply.pop("patterns", [])}
        for key in sorted(seen & self._last)[: _MAX_KEPT - len(self._kept)]:
            self._kept.add(key)
            # One that warns is left to the children, whose tests may expect the warning.
            with contextlib.suppress(Exception), warnings.catch_warnings():
                warnings.simplefilter("error")
                re.compile(*key)
        self._last = seen
        return reply
