"""Apply the evidence to the draft's own source: drop, mark and annotate its tests."""

import ast
import re
from collections.abc import Sequence

from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.draft import Draft, DraftFunction, Table
from testgen.frameworks.python.suites.checks import INDENT, docstring, evidence_note, one_line, xfail_mark
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.syntax import Function, name_of
from testgen.support.calls import render_literal

# For cases that have no row of their own in the source: stacked or computed parameters, inherited tests.
_FALLBACK = '''

NOT_BLOCKING = {{
{rows}
}}


@pytest.fixture(autouse=True)
def _set_aside_cases_without_evidence(request):
    """The cases in NOT_BLOCKING are not believed, so they are not run."""
    reason = NOT_BLOCKING.get(request.node.nodeid.partition("::")[2])
    if reason:
        pytest.xfail(reason)
'''


def rewrite_draft(draft: Draft, tests: Sequence[VettedTest], *, marks: bool = True) -> str:
    """Without `marks`, which are pytest's, a function that holds a case which does not block is left out."""
    edits = Edits(draft.source)
    by_function: dict[DraftFunction | None, list[VettedTest]] = {}
    for test in tests:
        by_function.setdefault(test.case.function, []).append(test)
    loose = [test for test in by_function.pop(None, []) if not test.blocking]
    doomed: list[Function] = [*draft.shadowed]
    for function, cases in by_function.items():
        assert function is not None
        whole = all(test.blocking for test in cases) or all(test.case.row is not None for test in cases)
        if not any(test.in_suite for test in cases) or not (marks or whole):
            doomed.append(function.node)
        elif draft.original is None:
            loose += _annotate(edits, function, cases)
        elif function.table and not all(test.in_suite for test in cases):  # no notes in the project's file
            _write_rows(edits, function.table, [test for test in cases if test.in_suite], noted=False)
    _delete(edits, draft.tree.body, doomed)
    rows = [f"{INDENT}{render_literal(t.case.name)}: {render_literal(evidence_note(t))}," for t in loose]
    return edits.apply() + (_FALLBACK.format(rows="\n".join(rows)) if rows and marks else "")


def _delete(edits: Edits, body: Sequence[ast.stmt], doomed: Sequence[Function]) -> None:
    for node in body:
        if node in doomed or _is_emptied(node, doomed):
            edits.delete(node)
        elif isinstance(node, ast.ClassDef):
            _delete(edits, node.body, doomed)


def _is_emptied(node: ast.stmt, doomed: Sequence[Function]) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    members = [inner for inner in node.body if not isinstance(inner, ast.Expr)]
    return bool(members) and all(inner in doomed or _is_emptied(inner, doomed) for inner in members)


def _annotate(edits: Edits, function: DraftFunction, cases: Sequence[VettedTest]) -> list[VettedTest]:
    """Returns the cases that could not be dropped or marked in the source."""
    kept = [test for test in cases if test.in_suite]
    alike = len({evidence_note(test) for test in kept}) == 1
    kinds = " or ".join(dict.fromkeys(test.evidence for test in kept))
    _write_docstring(edits, function, evidence_note(kept[0]) if alike else f"{kinds}, case by case")
    uniform = alike and len(kept) == len(cases)
    if function.table and not uniform and all(test.case.row is not None for test in cases):
        _write_rows(edits, function.table, kept, noted=not alike)
        return []
    if any(test.believed for test in kept):
        return [test for test in cases if not test.blocking]
    worst = max(kept, key=lambda test: test.case.timed_out)
    edits.insert_lines(function.node.lineno, f"{edits.indent_of(function.node)}@{xfail_mark(worst)}\n")
    return [test for test in cases if not test.in_suite]


def _write_docstring(edits: Edits, function: DraftFunction, evidence: str) -> None:
    node, first = function.node, function.node.body[0]
    written = ast.get_docstring(node)
    paragraphs = re.split(r"\n\s*\n|\n(?=(?:Quote|Evidence):)", written or "")
    lines = [line for text in paragraphs if text and not text.startswith("Evidence:") for line in (text, "")]
    if not lines:
        lines = [_from_name(node.name), "", *([f'Quote: "{function.quote}"', ""] if function.quote else [])]
    if lines[-2].startswith("Quote:") and len(lines) > 2:
        lines.pop()
    own_line = edits.starts_its_line(first)
    indent = edits.indent_of(first) if own_line else edits.indent_of(node) + INDENT
    text = ("" if own_line else f"\n{indent}") + docstring([*lines, f"Evidence: {evidence}."], indent)
    if written is not None:
        edits.replace(first, text)
    elif own_line:
        edits.insert_lines(edits.first_line(first), f"{indent}{text}\n")
    else:
        edits.insert_before(first, f"{text}\n{indent}")


def _from_name(name: str) -> str:
    words = name.removeprefix("test").replace("_", " ").strip() or "Test"
    return f"{words[0].upper()}{words[1:]}."


def _write_rows(edits: Edits, table: Table, kept: Sequence[VettedTest], *, noted: bool) -> None:
    indent = edits.indent_of(table.decorator) + INDENT
    listed = next((k.value for k in table.decorator.keywords if k.arg == "ids"), None)
    names = listed.elts if isinstance(listed, ast.List | ast.Tuple) else None
    lines = [f"{edits.text_of(table.decorator.func)}(", f"{indent}{edits.text_of(table.decorator.args[0])},"]
    lines.append(f"{indent}[")
    for test in kept:
        assert test.case.row is not None
        extra = [f"id={edits.text_of(names[test.case.row])}"] if names else []
        if listed and not names:  # computed ids would no longer line up with the rows
            extra = [f"id={render_literal(test.case.name.partition('[')[2][:-1])}"]
        row = _row(edits, table, test, extra)
        lines.append(f"{indent}{INDENT}{row}," + (f"  # {one_line(evidence_note(test))}" if noted else ""))
    edits.replace(table.decorator, "\n".join([*lines, f"{indent}],", f"{indent[: -len(INDENT)]})"]))


def _row(edits: Edits, table: Table, test: VettedTest, extra: list[str]) -> str:
    row = table.rows[test.case.row or 0]
    if test.believed and not extra:
        return edits.text_of(row)
    cells = table.cells(test.case.row or 0)
    parts = [edits.text_of(cell) for cell in cells] if cells is not None else [f"*{edits.text_of(row)}"]
    given = row.keywords if isinstance(row, ast.Call) and name_of(row.func) == "param" else []
    options = {option.partition("=")[0]: option for option in extra}
    options |= {str(k.arg): f"{k.arg}={edits.text_of(k.value)}" for k in given}
    if not test.believed:
        options["marks"] = f"marks={xfail_mark(test)}"
    return f"pytest.param({', '.join([*parts, *options.values()])})"
