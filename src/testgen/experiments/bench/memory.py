"""What a benchmark keeps under TESTGEN_HOME. Everything is filed under all that it depends on."""

import hashlib
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from testgen import __version__
from testgen.support.config import home
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.tasks.stored import read_record

T = TypeVar("T")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@cache
def code_digest() -> str:
    """Changes with any of TestGen's source or prompts, and is the same wherever they are installed."""
    root = Path(__file__).parents[2]
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    names = sorted(name for name in files if "__pycache__" not in name and "/." not in f"/{name}")
    return digest([(name, hashlib.sha256(files[name].read_bytes()).hexdigest()) for name in names])


def cache_file(kind: str, *key: object) -> Path:
    return home() / "bench" / kind / f"{digest(__version__, sys.version, *key)}.json"


class Memory:
    """JSON values by key. As a context manager it saves at the end, after an interruption too."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            known = read_record(path).get("known")
        except InputError:
            known = None  # missing or damaged, and only a cache; a newer format has another file name
        self._known: dict[str, Any] = known if isinstance(known, dict) else {}
        self._changed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._changed:
            write_atomic(self._path, json.dumps({"format": 1, "known": self._known}))

    def get(self, key: str) -> Any:
        return self._known.get(key)

    def put(self, key: str, value: object) -> None:
        self._known[key], self._changed = value, True

    def recall(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self.put(key, compute())
        value: T = self._known[key]
        return value
