"""Keep a large project's compiled modules from one command to the next, which saves seconds of each.

Nothing that a solution could have touched is kept. Runs only say which files they had to compile, and a worker of
the next command compiles those as it starts, before it has made its copy or run anything.
"""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from testgen.frameworks.python.runner.imports import site_folders
from testgen.frameworks.python.runner.worker import Message
from testgen.support.config import home
from testgen.support.errors import InputError
from testgen.support.files import forget_unused, write_atomic

_KEPT, _WANTED = "kept.marshal", "wanted.json"
"""`inside/bytecode.py` knows them by the same names."""


class KeptBytecode:
    """A cache, so that a folder which cannot be written costs only time."""

    def __init__(self, root: Path, python: Path) -> None:
        installed = [(str(path), path.stat().st_mtime_ns) for path in (python, *site_folders(python))]
        key = hashlib.sha256(ascii((str(root), installed)).encode()).hexdigest()[:24]
        self._folder = home() / "bytecode" / key
        self._wanted: dict[tuple[str, str], None] = {}

    def lend(self, shared: Path) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            os.utime(self._folder)
            forget_unused(self._folder.parent)
            for name in (_WANTED, _KEPT):
                shutil.copyfile(self._folder / name, shared / name)

    def take(self, scratch: Path) -> None:
        """From a worker that is ready, and has had no request yet."""
        with suppress(OSError, InputError):
            write_atomic(self._folder / _KEPT, (scratch / _KEPT).read_bytes())

    def take_note(self, reply: Message) -> None:
        with suppress(TypeError, ValueError, AttributeError):
            for kind, path in reply.get("compiled", ()):
                self._wanted[str(kind), path.partition("/workspace/")[2]] = None

    def close(self) -> None:
        with suppress(InputError):
            write_atomic(self._folder / _WANTED, json.dumps(list(self._wanted)))
