"""Read a draft's source: its test functions, what they claim and what they cite. Nothing is run."""

import ast
import hashlib
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.python.drafts.claim_reader import ClaimReader, Claims
from testgen.frameworks.python.drafts.quotes import find_quote
from testgen.frameworks.python.drafts.vacuity import reachable, why_vacuous
from testgen.frameworks.python.syntax import Definition, Function, Import, first_line, functions_in, name_of
from testgen.support.calls import parse_python
from testgen.support.errors import InputError

_TEST_TOOLS = {"pytest", "hypothesis"}
_WAYS_OUT = {"open", "Path", "pathlib", "os", "subprocess", "importlib", "runpy", "glob", "__import__"}
_READS_SOURCE = {"inspect", "getsource", "ast", "__file__"}
_ORDERS_A_SET = re.compile(r"(?:\b(?:list|tuple|join|iter|str)\(|\bin |\*)(?:set\(|\{)|= set\(|\bhash\(")
_NOT_A_REQUIREMENT = re.compile(r"(quote|evidence)\s*:", re.I)


@dataclass(frozen=True)
class Table:
    """A test's only `parametrize` decorator, with its rows written out."""

    decorator: ast.Call
    names: tuple[str, ...]
    rows: tuple[ast.expr, ...]

    def cells(self, index: int) -> list[ast.expr] | None:
        row = self.rows[index]
        if isinstance(row, ast.Call) and name_of(row.func) == "param":
            return row.args
        if len(self.names) == 1:
            return [row]
        return row.elts if isinstance(row, ast.Tuple | ast.List) else None


@dataclass(frozen=True, eq=False)
class DraftFunction:
    name: str
    """As in a node id: `TestParser::test_empty`."""
    node: Function
    table: Table | None
    requirement: str
    quote: str
    vacuous: str
    """Why it cannot fail, or ""."""
    names: frozenset[str]
    """Every name that it mentions, through helpers and fixtures too."""
    called: frozenset[str]
    """Those of them that it calls."""

    def source(self, row: int | None = None) -> str:
        """For a person to read. Of a table it shows only the one row."""
        source, table = ast.unparse(self.node), self.table
        if not table or row is None or not (cells := table.cells(row)):
            return source
        pairs = (f"{name}={ast.unparse(cell)}" for name, cell in zip(table.names, cells, strict=False))
        return source.replace(f"@{ast.unparse(table.decorator)}", f"# With {', '.join(pairs)}", 1)

    @property
    def may_read_source(self) -> bool:
        return bool(self.names & _READS_SOURCE)

    @property
    def digest(self) -> str:
        return hashlib.sha256(ast.unparse(self.node).encode(errors="replace")).hexdigest()[:12]


class Draft:
    """A test file from a model or a person: a new one, or one of the project's with tests added."""

    def __init__(
        self,
        source: str,
        name: str,
        description: str,
        *,
        path: str = "",
        original: str | None = None,
        support: Mapping[str, bytes] | None = None,
    ) -> None:
        """`name` begins the ids of its tests, and `path` is where it belongs, if not in the task's own suite.

        With an `original`, its tests are those that are new or changed. `support` are files that come with it.
        """
        self.source, self.name, self._description = source, name, description
        self.path, self.original, self.support = path, original, support or {}
        self._old = parse_or_refuse(original or "", path)
        self.tree = parse_or_refuse(source, name)
        self._lines = source.split("\n")
        self._constants = _constants(self.tree)
        defined = [
            (path, node) for path, node in functions_in(self.tree.body) if not _only_looks_like_a_test(node)
        ]
        self._helpers = {node.name: node for _, node in defined if not node.name.startswith("test")}
        tests = {path: node for path, node in defined if node.name.startswith("test")}
        if original:
            constants = _constants(self._old)
            old = {path: _shape(node, constants) for path, node in functions_in(self._old.body)}
            tests = {path: n for path, n in tests.items() if old.get(path) != _shape(n, self._constants)}
        self.functions = {path: self._read(path, node) for path, node in tests.items()}
        self.shadowed = [
            node for path, node in defined if path in self.functions and self.functions[path].node is not node
        ]

    @cached_property
    def origins(self) -> dict[str, tuple[str, str]]:
        """For each spelling of a function of the project (`solution.median`), its module and name."""
        modules: dict[str, str] = {}
        found: dict[str, tuple[str, str]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                modules |= {a.asname or a.name: a.name for a in node.names if is_project_module(a.name)}
            elif isinstance(node, ast.ImportFrom) and node.module and is_project_module(node.module):
                for alias in node.names if not node.level else ():
                    found[alias.asname or alias.name] = (node.module, alias.name)
                    modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Attribute) and (owner := ast.unparse(node.value)) in modules:
                found[f"{owner}.{node.attr}"] = (modules[owner], node.attr)
        return found

    def claims(self, function: DraftFunction, row: int | None, spellings: Mapping[str, str]) -> Claims:
        """What one case of a function claims about the functions with these spellings."""
        parameters = {argument.arg for argument in function.node.args.args}
        values = {name: value for name, value in self._constants.items() if name not in parameters}
        if function.table and row is not None:
            values |= zip(function.table.names, function.table.cells(row) or (), strict=False)
        claims = ClaimReader(spellings, values).read(function.node)
        # A fixture such as monkeypatch may change what the same call gives.
        return claims if parameters <= {"self", *values} else Claims()

    def reaches_beyond(self, function: DraftFunction, module: str) -> bool:
        """Whether a test looks at anything but that module: a file, a program, or other project code."""
        others = {spelling for spelling, (origin, _) in self.origins.items() if origin != module}
        fixtures = {argument.arg for argument in function.node.args.args} - {"self", *self._helpers}
        fixtures -= set(function.table.names if function.table else ())
        shared = {name for name in function.names if name.isupper() and name not in self._constants}
        return bool(fixtures or shared or function.names & (_WAYS_OUT | {n.split(".")[0] for n in others}))

    @property
    def alters_shared_code(self) -> bool:
        """Whether it changes something in the project's file, other than a test or an import, that tests may use."""
        return not set(_shared(self._old.body)) <= set(_shared(self.tree.body))

    @property
    def uses_pytest(self) -> bool:
        return any("pytest" in function.names for function in self.functions.values())

    def with_optional_imports(self) -> str:
        """The source, changed so that a missing name fails the tests that use it and not the whole file."""
        old = {ast.dump(node) for node in self._old.body if isinstance(node, Import)}
        body = [
            part for s in self.tree.body for part in ([s] if old and ast.dump(s) in old else _optional(s))
        ]
        return ast.unparse(ast.Module(body, []))

    def _read(self, path: str, node: Function) -> DraftFunction:
        docstring = ast.get_docstring(node) or ""
        quote = find_quote(f"{docstring}\n{self._comments(node)}".strip(), self._description)
        summary = docstring.split("\n\n")[0].splitlines()
        requirement = " ".join(line.strip() for line in summary if not _NOT_A_REQUIREMENT.match(line.strip()))
        nodes = list(reachable(node, self._helpers))
        return DraftFunction(
            name=path,
            node=node,
            table=_table(node, self._constants),
            requirement=requirement or quote,
            quote=quote,
            vacuous=why_vacuous(node, self._helpers),
            names=frozenset(map(name_of, nodes)),
            called=frozenset(name_of(call.func) for call in nodes if isinstance(call, ast.Call)),
        )

    def _comments(self, node: Function) -> str:
        lines = self._lines[first_line(node, self._lines) - 1 : node.end_lineno]
        return "\n".join(line.partition("#")[2].strip() for line in lines if "#" in line)


def may_depend_on_hashes(source: str) -> bool:
    """The order of a set of strings changes from one Python process to the next."""
    return bool(_ORDERS_A_SET.search(source))


def is_project_module(name: str) -> bool:
    top = name.partition(".")[0]
    return top not in sys.stdlib_module_names and top not in _TEST_TOOLS


def parse_or_refuse(source: str, name: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            compile(tree, name, "exec", dont_inherit=True)
            ast.unparse(tree)  # refuses here, and not halfway through vetting, what nests too deeply
    except SyntaxError as error:
        raise InputError(
            f"{name}, line {error.lineno}: not valid Python ({error.msg}). Correct it."
        ) from None
    except (RecursionError, MemoryError, ValueError):
        raise InputError(f"{name}: an expression is too long or nests too deeply. Simplify it.") from None
    return tree


def _only_looks_like_a_test(node: Function) -> bool:
    """A fixture is no test, whatever its name."""
    return node.name.startswith("test") and any("fixture" in ast.unparse(d) for d in node.decorator_list)


def _shared(body: Sequence[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _shared(node.body)
        elif not isinstance(node, Import) and not (
            isinstance(node, Function) and node.name.startswith("test")
        ):
            yield ast.dump(node)


def _shape(node: Function, constants: Mapping[str, ast.expr]) -> list[str]:
    table = _table(node, constants)
    return [ast.dump(part) for part in (node, *(table.rows if table else ()))]


def _constants(tree: ast.Module) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for node in tree.body:
        match node:
            case ast.Assign(
                targets=[ast.Name(id=name)], value=ast.Constant() | ast.List() | ast.Tuple() | ast.Dict()
            ):
                found[name] = node.value
    return found


def _table(node: Function, constants: Mapping[str, ast.expr]) -> Table | None:
    match [d for d in node.decorator_list if isinstance(d, ast.Call) and name_of(d.func) == "parametrize"]:
        case [ast.Call(args=[names, rows], keywords=keywords) as decorator]:
            rows = constants.get(rows.id, rows) if isinstance(rows, ast.Name) else rows
        case _:
            return None
    if not isinstance(rows, ast.List | ast.Tuple) or any(isinstance(row, ast.Starred) for row in rows.elts):
        return None
    if any(keyword.arg != "ids" for keyword in keywords):
        return None
    return Table(decorator, tuple(re.findall(r"\w+", ast.unparse(names))), tuple(rows.elts))


def _optional(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom) and is_project_module(statement.module or ""):
        single: list[ast.stmt] = [
            ast.ImportFrom(statement.module, [a], statement.level) for a in statement.names
        ]
    elif isinstance(statement, ast.Import) and any(is_project_module(a.name) for a in statement.names):
        single = [ast.Import([alias]) for alias in statement.names]
    else:
        return [statement]
    return [
        ast.Try([one], [ast.ExceptHandler(ast.Name("ImportError"), None, [ast.Pass()])], [], [])
        for one in single
    ]


def defined_names(source: bytes) -> set[str]:
    """The functions and classes at the top of a module."""
    tree = parse_python(source)
    return {node.name for node in tree.body if isinstance(node, Definition)} if tree else set()


def without_layout(source: bytes) -> str:
    """Equal for files that differ only in layout and comments."""
    text = source.decode(errors="replace")
    return ast.dump(tree) if (tree := parse_python(text)) else text


def imported_modules(source: str) -> set[str]:
    """The packages, other than Python's and the test tools, that a source imports."""
    nodes = list(ast.walk(parse_python(source) or ast.Pass()))
    names = [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.partition(".")[0] for name in names if is_project_module(name)}
