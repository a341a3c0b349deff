"""Python files as text with a syntax tree, edited in place so that their lines keep their numbers."""

import ast
import io
import tokenize
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from pathlib import PurePosixPath

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.syntax import Offsets
from testgen.support.calls import parse_python
from testgen.workspace import Change

MAX_BYTES = 2_000_000
"""A larger file is generated, and takes seconds to parse."""

Edit = tuple[int, int, str]
"""From one offset to another in the file's UTF-8 form, and what goes there."""


class PythonFile(Offsets):
    def __init__(self, path: str, text: str, encoding: str, tree: ast.Module) -> None:
        super().__init__(text.encode())
        self.path, self.text, self.encoding, self.tree = path, text, encoding, tree

    def edited(self, edits: Iterable[Edit], ending: str = "") -> bytes:
        """Edits at one offset keep their order."""
        old, parts, done = self.data, [], 0
        for start, end, new in sorted(edits, key=lambda edit: edit[0]):
            parts += [old[done:start], new.encode()]
            done = end
        return (b"".join([*parts, old[done:]]).decode() + ending).encode(self.encoding)

    def imports(self) -> Iterator[tuple[int, str]]:
        """Each dotted name that it may import, after the number of leading dots."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = [node.module] if node.module else []
                yield from ((node.level, name) for name in base)
                yield from ((node.level, ".".join([*base, alias.name])) for alias in node.names)

    def imported_paths(self) -> Iterator[str]:
        """Where those would be, if they are the project's."""
        folders = PurePosixPath(self.path).parents
        for dots, name in self.imports():
            for folder in folders[dots - 1 : dots] if dots else folders:
                stem = folder.joinpath(*name.split("."))
                yield from (f"{stem}.py", f"{stem}/__init__.py")


def read_python(framework: Framework, change: Change, paths: Iterable[str]) -> list[PythonFile]:
    """Those of the files that exist and are Python."""
    found = []
    for path in dict.fromkeys(paths):
        data = framework.read(change, path) if path.endswith(".py") else None
        if data is None or len(data) > MAX_BYTES:
            continue
        try:
            text, encoding = decode_source(data), tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        except (SyntaxError, UnicodeError):
            continue
        if tree := parse_python(text):
            found.append(PythonFile(path, text, encoding, tree))
    return found
