"""What the referee was told about this run, and whose code is whose."""

from __future__ import annotations

import json
import os
import re

_HERE = os.path.dirname(os.path.abspath(__file__))
_ROOT = os.path.dirname(_HERE) + os.sep


class Brief:
    def __init__(self) -> None:
        with open(os.path.join(_HERE, "brief.json"), encoding="utf-8") as file:
            told = json.load(file)
        self.is_suite: bool = told["is_suite"]
        self.only: set[str] | None = None if told["only"] is None else set(told["only"])
        self.solution: str = told["solution"]
        self.module: str = told["module"]
        self.locked: set[str] = set(told["locked"])
        self._locked_text = "\n".join(_read(_ROOT + path) for path in self.locked)

    def place(self, file: object) -> str:
        """The path in the workspace, or "" for a file that is not the project's."""
        if not isinstance(file, str) or file.startswith("<"):
            return ""
        path = os.path.abspath(file)
        return path[len(_ROOT) :] if path.startswith(_ROOT) and not path.startswith(_HERE + os.sep) else ""

    def is_unlocked(self, file: object) -> bool:
        """Whether this is project code that the agent was free to write."""
        place = self.place(file)
        return bool(place) and place not in self.locked

    def mentions(self, word: str) -> bool:
        return word in self._locked_text

    def quotes(self, name: str) -> bool:
        """Whether the tests spell this name in a string, as they do to patch it or to load it."""
        return bool(re.search(rf"""["'.]{re.escape(name)}["']""", self._locked_text))


def file_of(value: object) -> str:
    """Where a function was written. Unlike `__module__`, this is not the author's to choose."""
    code = getattr(getattr(value, "__func__", value), "__code__", None)
    return str(getattr(code, "co_filename", ""))


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
