"""The tests that have been written since a task began, wherever the project keeps its own."""

from testgen.frameworks.languages import is_reformatted, language_of
from testgen.workspace.base import Base, content
from testgen.workspace.sides import Sides


def written_tests(base: Base) -> list[str]:
    root, sides = base.root, Sides(base)
    inside_source = (p for p in sides.changed if has_only_new_tests(p, base.read(p), content(root, p)))
    return list(dict.fromkeys([*(p for p in sides.test_files if (root / p).is_file()), *inside_source]))


def has_only_new_tests(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions of a file of source differ in nothing but the tests that are written inside it."""
    language = language_of(path)
    if not (old and new and language.holds_inline_tests(new)):
        return False
    return is_reformatted(path, language.code_alone(old), language.code_alone(new))
