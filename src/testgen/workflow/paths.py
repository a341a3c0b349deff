"""What a project's paths are: source or test, in which language, and whether they are inside it at all."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen.frameworks.python.runner.settings import CONFIG_FILES
from testgen.tasks.layout import inside

RECORDS = (".workflow/", ".testgen/")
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
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|spec|__tests__|__snapshots__|__mocks__|testdata)/")
_TEST_NAME = re.compile(r"test[_-].*|tests?\.\w+|.*[._-](?:test|tests|spec)\.\w+|.*[a-z]Tests?\.\w+")
_TEST_SETUP = re.compile(
    r"conftest\.py|(?:site|user)customize\.py|(?:jest|vite|vitest|babel)\.(?:config|setup|workspace)\.\w+"
    r"|setupTests\.\w+|\.mocharc\.\w+|phpunit\.xml(?:\.dist)?"
)
_TARGET = re.compile(r"((?:[A-Za-z]:/)?[^:]+)(?::([^:]*))?(?::([^:]*))?")
_MAX_PATH_BYTES = 1000


@dataclass(frozen=True)
class Target:
    """`file:function:lines`, or `file`."""

    file: str
    function: str = ""
    lines: str = ""

    def __str__(self) -> str:
        return ":".join((self.file, self.function, self.lines)).rstrip(":")


def parse_target(text: str, root: Path) -> Target | None:
    """None if it leads out of the project."""
    match = _TARGET.match(text.strip().replace("\\", "/").replace("::", ":"))
    path = project_path(match[1], root) if match else None
    if not match or path is None:
        return None
    name = (match[2] or "").strip().removesuffix("()")
    is_name = all(part.isidentifier() for part in name.split("."))
    return Target(path, name, (match[3] or "").strip()) if is_name else Target(path)


def project_path(text: str, root: Path) -> str | None:
    """A path from a session's files, as one in this project. None if it leads anywhere else."""
    path = text.strip().replace("\\", "/")
    if not path or not path.isprintable() or len(path.encode()) > _MAX_PATH_BYTES:
        return None
    if re.match(r"[A-Za-z]:/", path):
        return _from_another_machine(path, root)
    return "." if path.rstrip("/") in (".", str(root)) else inside(root, path)


def language_of(path: str) -> str | None:
    return _BY_SUFFIX.get("." + path.rpartition(".")[2].lower())


def is_test(path: str) -> bool:
    """Tests, and the helpers and data that sit among them."""
    return bool(_TEST_FOLDER.search(path)) or (is_named_as_test(path) and bool(language_of(path)))


def is_named_as_test(path: str) -> bool:
    return bool(_TEST_NAME.fullmatch(path.rpartition("/")[2]))


def is_test_setup(path: str) -> bool:
    """A file that exists to say how tests run."""
    return bool(_TEST_SETUP.fullmatch(path.rpartition("/")[2]))


def holds_test_settings(path: str) -> bool:
    """A file of which only a part may concern the tests."""
    return path.rpartition("/")[2] in (*CONFIG_FILES, "package.json")


def is_source(path: str) -> bool:
    return bool(language_of(path)) and not (is_test(path) or is_test_setup(path) or path.startswith(RECORDS))


def _from_another_machine(path: str, root: Path) -> str | None:
    """The longest ending of a Windows path that exists here."""
    parts = PurePosixPath(path).parts
    endings = (inside(root, "/".join(parts[start:])) for start in range(1, len(parts)))
    return next((ending for ending in endings if ending and _exists(root / ending)), None)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a name too long for this file system
        return False
