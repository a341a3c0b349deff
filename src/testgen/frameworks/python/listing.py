"""The tests in a Python file, read from its source."""

import ast
import functools
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence

from testgen.frameworks.python.syntax import Definition, Function, last_name
from testgen.support.calls import parse_python

_MAY_BE_PYTEST_STYLE = re.compile(rb"^((async )?def test|class Test\w*(\((object)?\))?:)", re.MULTILINE)


def list_tests(path: str, source: bytes) -> dict[str, str]:
    """Test functions by id, each with a digest that formatting, comments and docstrings do not move.

    The digest covers the file's tables and constants that the function names.
    """
    body = _parse(source).body
    constants = {
        target.id: node.value
        for node in body
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    return {test: _digest(parts, constants) for test, parts in _tests(body, f"{path}::")}


def _digest(parts: list[ast.AST], constants: Mapping[str, ast.expr]) -> str:
    names = (node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name))
    used = [constants[name] for name in dict.fromkeys(names) if name in constants] if constants else []
    # A `u` before a string is formatting too.
    text = ascii(list(map(ast.dump, [*parts, *used]))).replace(", kind='u'", "")
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@functools.lru_cache(maxsize=64)
def pytest_style(source: bytes) -> list[str]:
    """The top-level functions and classes that pytest takes for tests, and unittest passes over."""
    if not _MAY_BE_PYTEST_STYLE.search(source):
        return []
    tree = _parse(source)
    # What the file itself uses is a helper or a mixin, whatever its name.
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [
        node.name
        for node in tree.body
        if (isinstance(node, Function) and node.name.startswith("test")) or _is_bare_test_class(node)
        if isinstance(node, Definition) and node.name not in used
    ]


def _is_bare_test_class(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef) or not node.name.startswith("Test"):
        return False
    return all(ast.unparse(base) == "object" for base in node.bases) and any(_tests(node.body, ""))


def _parse(source: bytes) -> ast.Module:
    return parse_python(source) or ast.Module([], [])


def _tests(
    body: Sequence[ast.stmt], prefix: str, outer: Sequence[ast.AST] = ()
) -> Iterator[tuple[str, list[ast.AST]]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _tests(node.body, f"{prefix}{node.name}::", [*outer, *node.decorator_list])
        elif isinstance(node, Function):
            if node.name.startswith("test") and not any(
                "fixture" in last_name(d) for d in node.decorator_list
            ):
                code = node.body[ast.get_docstring(node) is not None :]
                yield prefix + node.name, [*outer, *node.decorator_list, node.args, *code]
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _tests([*node.body, *getattr(node, "orelse", ())], prefix, outer)
