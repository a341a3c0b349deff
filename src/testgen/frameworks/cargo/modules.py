"""Which file is which module of a crate. It goes by the text, so that a declaration within a macro counts too."""

import posixpath
import re
from collections.abc import Callable, Iterator

_DECLARATION = re.compile(rb"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?\bmod\s+((?:r#)?\w+)\s*;")
_PATH = re.compile(rb'#\[\s*path\s*=\s*"([^"]+)"')


def modules_of(root: str, read: Callable[[str], bytes | None]) -> dict[tuple[str, ...], str]:
    """The file of each module that `root` leads to, by the names on the way there."""
    found: dict[tuple[str, ...], str] = {(): root}
    waiting: list[tuple[tuple[str, ...], str]] = [((), posixpath.dirname(root))]
    while waiting:
        module, folder = waiting.pop()
        for name, places, stem in declared_in(found[module], folder, read(found[module]) or b""):
            file = next((path for path in places if read(path) is not None), None)
            is_above = any(found[module[:depth]] == file for depth in range(len(module) + 1))
            if file and not is_above and (*module, name) not in found:
                found[(*module, name)] = file
                waiting.append(((*module, name), stem))
    return found


def declared_in(path: str, folder: str, source: bytes) -> Iterator[tuple[str, list[str], str]]:
    """Each module's name, the files that it may be, and the folder of its own modules. `folder` is that of `path`."""
    for marks, spelt in _DECLARATION.findall(source):
        stem = posixpath.join(folder, spelt.decode().removeprefix("r#"))
        places = [f"{stem}.rs", f"{stem}/mod.rs"]
        if moved := _PATH.search(marks):
            file = posixpath.normpath(
                posixpath.join(posixpath.dirname(path), moved[1].decode(errors="replace"))
            )
            places, stem = [file], posixpath.dirname(file)
        yield spelt.decode(), [place for place in places if not place.startswith(("/", ".."))], stem
