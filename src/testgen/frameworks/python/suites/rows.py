"""Take rows out of a draft's table, or mark them, where they were written."""

import ast
import re
from collections.abc import Sequence

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.draft import Draft, DraftFunction, Table
from testgen.frameworks.python.suites.checks import INDENT, xfail_mark
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.syntax import Function, functions_in, is_docstring, name_of
from testgen.support.calls import render_literal

_COMMENT = re.compile(r"[\s,]*(#.*)")
_READ_NO_FIXTURE = ("self", "tmp_path", "monkeypatch", "capsys", "caplog")
_PLAIN = ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Set
_REPEATS_OR_QUOTES = (
    ast.For | ast.AsyncFor | ast.While | ast.comprehension | ast.Lambda | Function | ast.JoinedStr
)


def keep_rows(edits: Edits, draft: Draft, table: Table, kept: Sequence[VettedTest]) -> None:
    """A constant that holds the rows goes on holding them, unless something else reads it too."""
    decorator = table.decorator
    names, given = decorator.args
    written = next(
        node
        for node in ast.walk(draft.tree)
        if isinstance(node, ast.List | ast.Tuple) and tuple(node.elts) == table.rows
    )
    is_shared = isinstance(given, ast.Name) and _mentions(draft.tree, given.id) > 2
    place = given if is_shared else written
    rows = _container(edits, written, table, kept, edits.indent_of(place))
    if not decorator.keywords:
        edits.replace(place, rows)
        return
    if place is not given:
        edits.replace(place, rows)
    rest = rows if place is given else edits.text_of(given)  # the ids have moved into the rows
    edits.replace(decorator, f"{edits.text_of(decorator.func)}({edits.text_of(names)}, {rest})")


def unroll(edits: Edits, draft: Draft, function: DraftFunction, test: VettedTest) -> list[str] | None:
    """Take a table of one row off its test, and give the assignments that it needs. None if the table must stay."""
    node, table = function.node, function.table
    assert table is not None
    row, cells = table.rows[test.case.row or 0], table.cells(test.case.row or 0) or []
    arguments = [argument for argument in node.args.args if argument.arg not in table.names]
    # A table also stands in for a fixture of that name, and its rows are read outside the function and its class.
    others = [other for _, other in functions_in(draft.tree.body) if not other.name.startswith("test")]
    known = {*_READ_NO_FIXTURE, *(other.name for other in others)}
    local = {name_of(n) for n in ast.walk(node) if isinstance(n, ast.arg) or _is_stored(n)}
    read = {n.id for cell in cells for n in ast.walk(cell) if isinstance(n, ast.Name)}
    if (
        len(cells) != len(table.names)
        or any(isinstance(cell, ast.Starred) for cell in cells)
        or (isinstance(row, ast.Call) and any(keyword.arg == "marks" for keyword in row.keywords))
        or len(arguments) + len(cells) != len(node.args.args)
        or any(argument.arg not in known for argument in arguments)
        or any(argument.arg in table.names for other in others for argument in other.args.args)
        or (read and (read & local or "::" in function.name))
        or (is_docstring(node.body[0]) and not edits.starts_its_line(node.body[:2][-1]))
        or node.args.defaults
    ):
        return None
    edits.delete_lines(table.decorator)
    edits.replace_all(node.args.args, ", ".join(map(ast.unparse, arguments)))
    assignments = []
    for name, cell in zip(table.names, cells, strict=True):
        if not read and isinstance(cell, _PLAIN) and (use := _only_use(node, name)):
            edits.replace(use, _text(edits, cell))
        else:
            assignments.append(f"{name} = {_text(edits, cell)}")
    return assignments


def _only_use(function: Function, name: str) -> ast.expr | None:
    """The one place where a name is read, if that is an argument or a side of `==`, and is reached once."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    if any(isinstance(node, _REPEATS_OR_QUOTES) for node in nodes):
        return None
    places = [argument for node in nodes if isinstance(node, ast.Call) for argument in node.args]
    for node in nodes:
        if isinstance(node, ast.Compare) and all(isinstance(op, ast.Eq) for op in node.ops):
            places += [node.left, *node.comparators]
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    return uses[0] if len(uses) == 1 and uses[0] in places else None


def without_unread_tables(source: str, draft: Draft) -> str:
    """A constant whose tests are gone would keep their refuted rows in the suite."""
    held = {name_of(f.table.decorator.args[1]) for f in draft.functions.values() if f.table}
    edits, tree = Edits(source), ast.parse(source)
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in held and _mentions(tree, name) == 1:
                edits.delete(node)
    return edits.apply()


def _container(
    edits: Edits, written: ast.List | ast.Tuple, table: Table, kept: Sequence[VettedTest], indent: str
) -> str:
    """On one line or on many, as it was, and with the comments on the rows that stay."""
    rows = [_row(edits, table, test) for test in kept]
    if written.lineno == written.end_lineno and all(test.believed for test in kept):
        return f"[{', '.join(rows)}]"
    lines = ["["]
    for test, text in zip(kept, rows, strict=True):
        number = test.case.row or 0
        row, above = table.rows[number], table.rows[number - 1].end_lineno if number else written.lineno
        comments = (line.strip() for line in edits.lines((above or 0) + 1, row.lineno))
        lines += [f"{indent}{INDENT}{comment}" for comment in comments if comment.startswith("#")]
        beside = _COMMENT.fullmatch(edits.rest_of_line(row))
        lines.append(f"{indent}{INDENT}{text}," + (f"  {beside[1]}" if beside else ""))
    return "\n".join([*lines, f"{indent}]"])


def _row(edits: Edits, table: Table, test: VettedTest) -> str:
    number = test.case.row or 0
    row, options = table.rows[number], {}
    match table.decorator.keywords:
        case [ast.keyword(value=ast.List(elts=ids) | ast.Tuple(elts=ids))]:
            options["id"] = edits.text_of(ids[number])
        case [_]:  # computed ids would no longer line up with the rows
            options["id"] = render_literal(test.case.name.partition("[")[2][:-1])
    if test.believed and not options:
        return edits.text_of(row)
    cells = table.cells(number)
    parts = [edits.text_of(cell) for cell in cells] if cells is not None else [f"*{edits.text_of(row)}"]
    given = row.keywords if isinstance(row, ast.Call) and name_of(row.func) == "param" else []
    options |= {str(keyword.arg): edits.text_of(keyword.value) for keyword in given}
    if not test.believed:
        options["marks"] = xfail_mark(test)
    return f"pytest.param({', '.join([*parts, *(f'{name}={value}' for name, value in options.items())])})"


def _text(edits: Edits, cell: ast.expr) -> str:
    """Outside the table's brackets, a value cannot run over several lines."""
    return edits.text_of(cell) if cell.lineno == cell.end_lineno else ast.unparse(cell)


def _mentions(tree: ast.Module, name: str) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree))


def _is_stored(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
