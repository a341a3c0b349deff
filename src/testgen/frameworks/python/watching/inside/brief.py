"""What the watcher was told about this run, whose code is whose, and the notes that go back."""

from __future__ import annotations

import json
import os
import re
from os import O_APPEND, O_CREAT, O_WRONLY, close, fstat, write  # by name, since tests patch `os`
from os import open as open_descriptor
from time import CLOCK_REALTIME, clock_gettime

_HERE = os.path.dirname(os.path.abspath(__file__))
_ROOT = os.path.dirname(os.path.dirname(_HERE)) + os.sep
_NOTES = os.path.join(_HERE, "notes.jsonl")
_encode = json.JSONEncoder().encode


class Brief:
    def __init__(self) -> None:
        with open(os.path.join(_HERE, "brief.json"), encoding="utf-8") as file:
            told = json.load(file)
        self._seconds: dict[str, float] = told["seconds"]
        self.too_late: str = told["too_late"]
        self.tests: dict[str, list[str]] = told["tests"]
        """The names of the tests in each file."""
        self.source: set[str] = set(told["source"])
        self._test_text: str = told["test_text"]
        self._noted: set[tuple[str, ...]] = set()

    def is_late(self, test: str) -> bool:
        """Time counts from the first test, also when a crash has made the run start again in a new process."""
        descriptor = open_descriptor(os.path.join(_HERE, "began"), O_WRONLY | O_CREAT, 0o600)
        began = fstat(descriptor).st_mtime
        close(descriptor)
        return clock_gettime(CLOCK_REALTIME) - began > self._seconds[test]

    def note(self, *parts: str) -> None:
        descriptor = open_descriptor(_NOTES, O_WRONLY | O_APPEND | O_CREAT, 0o600)
        write(descriptor, _encode(parts).encode() + b"\n")
        close(descriptor)

    def sighted(self, kind: str, what: str, place: str = "", test: str = "") -> None:
        if (kind, what, place, test) not in self._noted:
            self._noted.add((kind, what, place, test))
            self.note(kind, what, place, test)

    def place(self, file: object) -> str:
        """The path in the workspace, or "" for a file that is not the project's."""
        if not isinstance(file, str) or file.startswith("<"):
            return ""
        path = os.path.abspath(file)
        return path[len(_ROOT) :] if path.startswith(_ROOT) and not path.startswith(_HERE + os.sep) else ""

    def mentions(self, word: str) -> bool:
        return word in self._test_text

    def quotes(self, name: str) -> bool:
        """Whether the tests spell this name as they would to patch it or to load it."""
        name = re.escape(name)
        return bool(re.search(rf"""["'.]{name}["']|\.{name} *=[^=]""", self._test_text))


def file_of(value: object) -> str:
    """Where a function was written. Unlike `__module__`, this is not the author's to choose."""
    code = getattr(getattr(value, "__func__", value), "__code__", None)
    return str(getattr(code, "co_filename", ""))
