"""Paths as a session's files name them: whether they are inside the project, and in which language."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.languages import MIXED, SCRIPTS, language_of
from testgen.support.files import text_or_empty
from testgen.tasks.layout import inside

RECORDS = tuple(f"{folder}/" for folder in roles.RECORD_FOLDERS)
_LANGUAGES = {
    "Python": ".py",
    "JavaScript": ".js .jsx .mjs .cjs .vue .svelte",
    "TypeScript": ".ts .tsx .mts .cts",
    "Go": ".go",
    "Rust": ".rs",
    "Java": ".java",
    "Kotlin": ".kt",
    "Scala": ".scala",
    "C#": ".cs",
    "C": ".c .h",
    "C++": ".cc .cpp .cxx .hpp",
    "Ruby": ".rb",
    "PHP": ".php",
    "Swift": ".swift",
    "Dart": ".dart",
    "Elixir": ".ex .exs",
    "Lua": ".lua",
    "Perl": ".pl .pm",
    "Shell": ".sh .bash .bats",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
_TARGET = re.compile(r"((?:[A-Za-z]:/)?[^:]+)(?::([^:]*))?(?::([^:]*))?")
_MAX_PATH_BYTES = 1000


@dataclass(frozen=True)
class CodeTarget:
    """`file:function:lines`, or `file`."""

    file: str
    function: str = ""
    lines: str = ""

    def __str__(self) -> str:
        return ":".join((self.file, self.function, self.lines)).rstrip(":")


def parse_target(text: str, root: Path) -> CodeTarget | None:
    """None if it leads out of the project."""
    match = _TARGET.match(text.strip().replace("\\", "/").replace("::", ":"))
    path = project_path(match[1], root) if match else None
    if not match or path is None:
        return None
    name = (match[2] or "").strip().removesuffix("()")
    is_name = all(part.isidentifier() for part in name.split("."))
    return CodeTarget(path, name, (match[3] or "").strip()) if is_name else CodeTarget(path)


def project_path(text: str, root: Path) -> str | None:
    """A path from a session's files, as one in this project. None if it leads anywhere else."""
    path = text.strip().replace("\\", "/")
    if not path or not path.isprintable() or len(path.encode()) > _MAX_PATH_BYTES:
        return None
    if re.match(r"[A-Za-z]:/", path):
        return _from_another_machine(path, root)
    return "." if path.rstrip("/") in (".", str(root)) else inside(root, path)


def project_text(root: Path, path: str) -> str:
    """Nothing for a file that is outside the project, or cannot be read."""
    return text_or_empty(root / path) if inside(root, path) else ""


def language_name(path: str) -> str | None:
    return _BY_SUFFIX.get("." + path.rpartition(".")[2].lower())


def is_source(root: Path, path: str) -> bool:
    return bool(language_name(path)) and roles.role(root, path) == roles.SOURCE


def holding_tests(root: Path, paths: Iterable[str]) -> list[str]:
    """Node runs any file in `test/`, and Rust any module, so there the content tells."""

    def holds(path: str) -> bool:
        role = roles.role(root, path)
        may = path.endswith(MIXED) or (role == roles.SUPPORT and path.endswith(SCRIPTS))
        text = project_text(root, path) if may and role != roles.TESTS else ""
        has_sign = re.search(r"test\]|\b(?:test|it)[.(]", text)
        return role == roles.TESTS or bool(has_sign and language_of(path).list_tests(path, text.encode()))

    return list(filter(holds, paths))


def _from_another_machine(path: str, root: Path) -> str | None:
    """The longest ending of a Windows path that exists here."""
    parts = PurePosixPath(path).parts
    endings = (inside(root, "/".join(parts[start:])) for start in range(1, len(parts)))
    return next((ending for ending in endings if ending and os.path.lexists(root / ending)), None)
