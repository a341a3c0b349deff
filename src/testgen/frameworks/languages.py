"""What TestGen reads in a file without running it. A language that it does not know is plain text."""

from collections.abc import Callable, Iterable
from pathlib import Path

from testgen import roles
from testgen.workspace import Project
from testgen.workspace.base import digest

SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
TREE_SUFFIXES = (*SCRIPTS, ".go", ".rs")
"""Of the languages that tree-sitter reads. The grammars are loaded on use."""
MIXED = (".rs",)
"""Of the languages in which a file of source may hold its own tests."""


class Language:
    """Plain text. A language overrides what it can do better."""

    def check(self, path: str, source: bytes) -> None:
        """Raise `InputError` if this is not a well-formed file."""

    def shapes(self, path: str, source: bytes) -> dict[str, str]:
        """Digests that formatting does not move: of each test function by id, and of the rest under the path.

        Locks store them, so they must not vary with the machine.
        """
        return {path: digest(source)[:12]}

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        """As a framework's, for a language whose frameworks all agree on it."""
        return {}

    def without_faults(
        self, path: str, source: bytes, offsets: Iterable[int]
    ) -> tuple[bytes, dict[int, str]]:
        """The file without the parts at these places, which do not compile, and the tests that this costs."""
        return source, {}

    def notes(self, source: bytes, name: str) -> str:
        """The comments on a test, where a quote may stand."""
        return ""

    def set_aside(self, path: str, source: bytes) -> set[str]:
        """The test functions that are marked as never to run, or as expected to fail."""
        return set()

    def alters_a_check(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        """Whether the change is to code that is there to assert things for tests."""
        return False

    def with_old_tests(self, old: bytes, new: bytes) -> bytes:
        """The new source, with the tests that are written inside it as they were: those in its documentation."""
        return new

    def holds_inline_tests(self, source: bytes) -> bool:
        """Whether a file of source has a part that is test side, as Rust's `#[cfg(test)]` modules are."""
        return False

    def code_alone(self, source: bytes) -> bytes:
        """Without that part."""
        return source

    def with_tests_of(self, code: bytes, other: bytes) -> bytes:
        """With another version's in its place."""
        return code

    def declaring_old_files(self, path: str, old: bytes, new: bytes, existed: Callable[[str], bool]) -> bytes:
        """The old version, with the new one's declarations of those files of tests that were there already."""
        return old

    def focused_line(self, source: bytes) -> int:
        """Where a test is marked as the only one to run, or 0."""
        return 0

    def before_the_code(self, path: str, source: bytes) -> bytes:
        """The file, changed so that it loads although the code that it tests is not written yet."""
        return source

    def imported_files(self, root: Path, path: str) -> list[str]:
        """The files of the workspace that this one imports."""
        return []

    def guess_solution(self, project: Project, path: str) -> str | None:
        """The one file that a test file is about, if that is plain. It need not exist."""
        return None


class Prose(Language):
    def with_old_tests(self, old: bytes, new: bytes) -> bytes:
        return old if b">>> " in old else new


def language_of(path: str) -> Language:
    if path.endswith(".py"):
        from testgen.frameworks.python.language import Python

        return Python()
    if path.endswith(SCRIPTS):
        from testgen.frameworks.node.language import Script

        return Script(path)
    if path.endswith(".go"):
        from testgen.frameworks.go.language import Go

        return Go()
    if path.endswith(".rs"):
        from testgen.frameworks.cargo.language import Rust

        return Rust()
    return Language() if roles.is_code(path) else Prose()


def is_reformatted(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions of a file differ in nothing but layout."""
    language = language_of(path)
    return old is not None and new is not None and language.shapes(path, old) == language.shapes(path, new)
