"""Limit a call by the lines that it runs. Unlike its time, that is the same on a busy machine."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_SHARE_AFTER_A_HANG = 0.05
"""A solution that hangs on one input tends to hang on many."""
_MARGIN = 5
"""A shortened limit still allows this many times the longest call that finished."""


class OutOfLines(BaseException):
    """Not an Exception, so that `except Exception` in a solution lets it through."""


class LineCounter:
    """Counts in the files of the current folder only, so that importing a library is free."""

    def __init__(self, limit: int) -> None:
        self._full = self._limit = limit
        self._longest = 0
        self._files = os.getcwd() + os.sep
        self.ran_out = False

    def __enter__(self) -> None:
        left, files = self._limit, self._files

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal left
            left -= 1
            if left < 0:
                raise OutOfLines
            return on_line

        self._left: Callable[[], int] = lambda: left
        if self._full:
            sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(files) else None)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)
        self.ran_out = self._left() < 0
        if not self.ran_out:
            self._longest = max(self._longest, self._limit - self._left())
        if self.ran_out or self._limit < self._full:
            self._limit = min(self._full, max(int(self._full * _SHARE_AFTER_A_HANG), _MARGIN * self._longest))
