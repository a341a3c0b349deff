"""Limit a call by the lines that it runs.

A solution that hangs on one input tends to hang on many, so later calls get a short limit. A few milliseconds
would go by the load of the machine, and lines do not.
"""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any


class OutOfLines(BaseException):
    """Not an Exception, so that `except Exception` in a solution lets it through."""


class LineCounter:
    """Counts in the files of the current folder only, so that importing a library is free."""

    def __init__(self, limit: int) -> None:
        self._left = limit
        self._files = os.getcwd() + os.sep

    @property
    def ran_out(self) -> bool:
        return self._left < 0

    def __enter__(self) -> None:
        sys.settrace(self._on_call)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._on_line if frame.f_code.co_filename.startswith(self._files) else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        self._left -= 1
        if self._left < 0:
            raise OutOfLines
        return self._on_line
