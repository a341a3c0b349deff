"""The tests that have been written since a task began, wherever the project keeps its own."""

from testgen.frameworks.languages import language_of
from testgen.frameworks.sides import Sides
from testgen.workspace.base import Base


def written_tests(base: Base) -> list[str]:
    root, sides = base.root, Sides(base)
    return [path for path in sides.test_files if (root / path).is_file()]


def has_only_new_tests(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions of a file of source differ in nothing but the tests that are written inside it."""
    language = language_of(path)
    if not (old and new and language.holds_inline_tests(new)):
        return False
    return language.code_alone(old).split() == language.code_alone(new).split()
