"""Apply the evidence to the draft's own source: drop, mark and annotate its tests."""

import ast
import re
from collections.abc import Sequence

from testgen.frameworks.python.drafts.cases import EVIDENCE, VettedTest
from testgen.frameworks.python.drafts.draft import Draft, DraftFunction
from testgen.frameworks.python.suites.checks import INDENT, evidence_comment, why_not_blocking, xfail_mark
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.suites.rows import keep_rows, unroll, without_unread_tables
from testgen.frameworks.python.syntax import Function, is_docstring
from testgen.support.calls import render_literal

# The draft may be an earlier suite, whose notes give way. The first release wrote them in docstrings.
_KIND = f"(?:{'|'.join(EVIDENCE)})"
_EARLIER_NOTE = re.compile(rf'^[ \t]*(?:# Evidence: {_KIND}\b.*|Evidence: {_KIND} \([^"]*?\))\.\n', re.M)
_NEW = "\0"
"""Tells a new note from those. No source holds it."""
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
            loose += _annotate(edits, draft, function, cases)
        elif function.table and not all(test.in_suite for test in cases):  # no notes in the project's file
            keep_rows(edits, draft, function.table, [test for test in cases if test.in_suite])
    _delete(edits, draft.tree.body, doomed)
    source = edits.apply()
    if draft.original is None:
        source = without_unread_tables(_EARLIER_NOTE.sub("", source).replace(_NEW, ""), draft)
    rows = [f"{INDENT}{render_literal(t.case.name)}: {why_not_blocking(t)}," for t in loose]
    return source + (_FALLBACK.format(rows="\n".join(rows)) if rows and marks else "")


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


def _annotate(
    edits: Edits, draft: Draft, function: DraftFunction, cases: Sequence[VettedTest]
) -> list[VettedTest]:
    """Returns the cases that could not be dropped or marked in the source."""
    kept, node = [test for test in cases if test.in_suite], function.node
    table = function.table if all(test.case.row is not None for test in cases) else None
    given = unroll(edits, draft, function, kept[0]) if table and len(kept) == 1 else None
    cases = cases if given is None else kept
    _open_body_with(edits, node, [_NEW + evidence_comment(kept), *(given or ())])
    is_uniform = len(kept) == len(cases) and len({test.believed for test in kept}) == 1
    if table and not is_uniform:
        keep_rows(edits, draft, table, kept)
        return []
    if not any(test.believed for test in kept):
        worst = max(kept, key=lambda test: test.case.timed_out)
        edits.insert_lines(node.lineno, f"{edits.indent_of(node)}@{xfail_mark(worst)}\n")
        return [test for test in cases if not test.in_suite]
    return [test for test in cases if not test.blocking]


def _open_body_with(edits: Edits, node: Function, lines: Sequence[str]) -> None:
    """Below the docstring, which stays as it was written."""
    first, *rest = node.body
    if is_docstring(first) and rest and edits.starts_its_line(rest[0]):
        indent = edits.indent_of(rest[0])
        edits.insert_lines((first.end_lineno or 0) + 1, "".join(f"{indent}{line}\n" for line in lines))
    elif edits.starts_its_line(first):
        indent = edits.indent_of(first)
        edits.insert_lines(edits.first_line(first), "".join(f"{indent}{line}\n" for line in lines))
    else:
        edits.insert_before(
            first, "".join(f"\n{edits.indent_of(node)}{INDENT}{line}" for line in [*lines, ""])
        )
