"""A stub of a solution: the code as it was, plus the names that the solution adds, with nothing behind them."""

import ast
from collections.abc import Iterable, Sequence

from testgen.frameworks.python.syntax import Definition, Function, Import, bound_name, functions_in, name_of
from testgen.support.calls import parse_python

NOTHING = "pass"
TRAP = "__import__('os')._exit(1)"
"""No test can catch it."""
_BINDING = ("property", "cached_property", "staticmethod", "classmethod")


def stub_of(before: bytes, after: bytes, body: str) -> bytes | None:
    """`body` is all that a new function, or a new script, does. None if either version is not Python."""
    old, new = parse_python(before), parse_python(after)
    if old is None or new is None:
        return None
    _add_names(old.body, new.body, body)
    script = "" if before.strip() else f"if __name__ == '__main__':\n    {body}\n"
    return f"{ast.unparse(old)}\n{script}".encode(errors="backslashreplace")


def function_names(source: bytes) -> set[str]:
    tree = parse_python(source)
    return {node.name for _, node in functions_in(tree.body)} if tree else set()


def declaring(functions: Iterable[str]) -> bytes:
    """What stands in for a solution where there is none to go by."""
    return "".join(f"def {name}(): ...\n" for name in functions).encode()


def _add_names(old: list[ast.stmt], new: Sequence[ast.stmt], body: str) -> None:
    known: dict[str, ast.stmt] = {name: node for node in old for name in _names(node)}
    # In old code, a missing attribute or import may be the whole bug, and the stub would then be the fix.
    is_old = not all(isinstance(node, ast.Pass) for node in old)
    for node in (node for node in new if isinstance(node, Definition) or not is_old):
        for name in _names(node):
            if name not in known:
                known[name] = _hollow(name, node, body)
                old.append(known[name])
            if isinstance(kept := known[name], ast.ClassDef) and isinstance(node, ast.ClassDef):
                _add_names(kept.body, node.body, body)


def _names(node: ast.stmt) -> list[str]:
    match node:
        case ast.Assign(targets=targets):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            names = [name]
        case _ if isinstance(node, Import):
            names = [bound_name(alias) for alias in node.names if alias.name != "*"]
        case _:
            return [node.name] if isinstance(node, Definition) else []
    return [name for name in names if not name.startswith("__")]  # Python reads these, and None will not do


def _hollow(name: str, node: ast.stmt, body: str) -> ast.stmt:
    source = f"class {name}: pass" if isinstance(node, ast.ClassDef) else f"{name} = None"
    if isinstance(node, Function):
        marks = [
            name_of(mark).removeprefix("cached_") for mark in node.decorator_list if name_of(mark) in _BINDING
        ]
        keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        source = "".join(f"@{mark}\n" for mark in marks) + f"{keyword} {name}(*_, **__): {body}"
    elif isinstance(node, ast.Import):  # tests patch what a module imports, as in `solution.time.sleep`
        source = f"try:\n    {ast.unparse(node)}\nexcept ImportError:\n    pass"
    return ast.parse(source).body[0]
