"""Read Python test files without running them."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import Language
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.signs import is_installed
from testgen.frameworks.python.syntax import Definition, Function, Import, last_name
from testgen.support.calls import parse_python
from testgen.support.files import decode
from testgen.workspace import Project
from testgen.workspace.base import content
from testgen.workspace.set_up import folders_above

_SET_ASIDE = {"xfail", "skip", "expectedFailure"}


class Python(Language):
    def check(self, path: str, source: bytes) -> None:
        Draft(decode(source, path), path, "")

    def shapes(self, path: str, source: bytes) -> dict[str, str]:
        if (tree := _tree(source)) is None:
            return super().shapes(path, source)
        tests: dict[str, list[object]] = {}
        for test, function, _ in _tests(tree.body, f"{path}::"):
            tests.setdefault(test, []).append(_shape(function))
        parts = {path: _rest(tree.body), **tests}
        return {name: hashlib.sha256(ascii(part).encode()).hexdigest()[:12] for name, part in parts.items()}

    def set_aside(self, path: str, source: bytes) -> set[str]:
        tests = _tests(tree.body, f"{path}::") if (tree := _tree(source)) else ()
        return {
            test
            for test, function, owners in tests
            if any(_sets_aside(mark) for node in (function, *owners) for mark in node.decorator_list)
        }

    def alters_a_check(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        was, now = (_definitions(_tree(source or b"")) for source in (old, new))
        functions = {name: node for name, node in was.items() if isinstance(node, Function)}
        altered = [node for name, node in functions.items() if _shape(node) != _shape(now.get(name))]
        return bool(altered) and (Path(path).stem.startswith("test") or all(map(_only_asserts, altered)))

    def with_old_tests(self, old: bytes, new: bytes) -> bytes:
        """Those are its doctests."""
        if b">>>" not in old or (tree := _tree(new)) is None:
            return new
        now, is_altered = _definitions(tree), False
        for name, node in _definitions(_tree(old)).items():
            text = ast.get_docstring(node) or ""
            if ">>>" in text and name in now and (present := ast.get_docstring(now[name])) != text:
                now[name].body[: present is not None] = [ast.Expr(ast.Constant(text))]
                is_altered = True
        return ast.unparse(tree).encode() if is_altered else new

    def before_the_code(self, path: str, source: bytes) -> bytes:
        return Draft(decode(source, path), path, "").with_optional_imports().encode()

    def imported_files(self, root: Path, path: str) -> list[str]:
        stems = [f.joinpath(*name.split(".")) for name in _imports(root, path) for f in folders_above([path])]
        paths = (f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
        return sorted({found for found in paths if (root / found).is_file()})

    def guess_solution(self, project: Project, path: str) -> str | None:
        """The one module that it imports and no library provides; one that is missing, if any is."""
        root = project.root
        names = {name.partition(".")[0] for name in _imports(root, path)} - {"pytest", ""}
        own = [n for n in names if not _is_library(n, project) and not roles.is_test_side(root, f"{n}.py")]
        folders = (root, root / "src", (root / path).parent)
        missing = [n for n in own if not any((f / n).exists() or (f / f"{n}.py").exists() for f in folders)]
        candidates = missing or [name for name in own if (root / f"{name}.py").is_file()]
        return f"{candidates[0]}.py" if len(candidates) == 1 and "solution" not in names else None


def _tree(source: bytes) -> ast.Module | None:
    return parse_python(decode(source, "source.py"))


def _tests(
    body: Sequence[ast.stmt], prefix: str, owners: tuple[ast.ClassDef, ...] = ()
) -> Iterator[tuple[str, Function, tuple[ast.ClassDef, ...]]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _tests(node.body, f"{prefix}{node.name}::", (*owners, node))
        elif isinstance(node, Function) and node.name.startswith("test"):
            yield prefix + node.name, node, owners


def _definitions(node: ast.AST | None, name: str = "") -> dict[str, ast.Module | Definition]:
    """The module, its classes and their functions, by dotted name."""
    if not isinstance(node, ast.Module | Definition):
        return {}
    found = {name: node}
    for child in () if isinstance(node, Function) else node.body:
        found |= _definitions(child, f"{name}.{getattr(child, 'name', '')}")
    return found


def _only_asserts(function: Function) -> bool:
    nodes = list(ast.walk(function))
    names = (last_name(node) for node in nodes if isinstance(node, ast.Call))
    asserts = any(isinstance(n, ast.Assert) for n in nodes) or any(
        n.lower().startswith("assert") for n in names
    )
    return asserts and not any(isinstance(node, ast.Return | ast.Yield) and node.value for node in nodes)


def _sets_aside(mark: ast.expr) -> bool:
    name = last_name(mark)
    has_condition = name == "xfail" and isinstance(mark, ast.Call) and bool(mark.args)
    return name in _SET_ASIDE and not has_condition


def _rest(body: Sequence[ast.stmt]) -> list[object]:
    """All but the tests. Formatters also sort imports, and drop those that nothing uses."""
    parts: list[object] = []
    used = {node.id for statement in body for node in ast.walk(statement) if isinstance(node, ast.Name)}
    used |= {node.arg for statement in body for node in ast.walk(statement) if isinstance(node, ast.arg)}
    imports: dict[str, set[str]] = {}
    for node in body:
        if isinstance(node, Import):
            origin = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                if name in used or name == "*":
                    imports.setdefault(name, set()).add(f"{origin}:{alias.name}")
        elif isinstance(node, ast.ClassDef):
            head = [_shape(part) for part in (node.decorator_list, node.bases, node.keywords)]
            parts.append([node.name, head, _rest(node.body)])
        elif not (isinstance(node, Function) and node.name.startswith("test")):
            parts.append(_shape(node))
    return [*sorted(sorted(origins) for origins in imports.values()), *parts]


def _shape(node: object) -> object:
    """Unlike `ast.dump`, this is the same under every version of Python."""
    match node:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return text.split()
        case ast.Constant(value=value):
            return ascii(value)
        case ast.AST():
            parts = {name: value for name, value in sorted(ast.iter_fields(node)) if value not in (None, [])}
            return [type(node).__name__, {name: _shape(value) for name, value in parts.items()}]
        case list():
            return [_shape(item) for item in node]
    return node


def _imports(root: Path, path: str) -> Iterator[str]:
    for node in ast.walk(_tree(content(root, path) or b"") or ast.Module([], [])):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                base = "." * level + (module or "")
                yield from (base, *(f"{base}.{alias.name}" for alias in aliases))
            case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
                yield from (str(part.value) for part in ast.walk(value) if isinstance(part, ast.Constant))


def _is_library(name: str, project: Project) -> bool:
    return name in sys.stdlib_module_names or is_installed(project, name)
