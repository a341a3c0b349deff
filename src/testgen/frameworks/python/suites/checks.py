"""Python source for the tests that vetting makes itself. Text from users and models stays text."""

import ast
import math
import posixpath
import re
import textwrap
from collections.abc import Iterable, Sequence

from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.drafts.claims import Claim, builtin_exception, leaves
from testgen.frameworks.python.drafts.target import Target
from testgen.support.calls import parse_literal, render_literal
from testgen.support.text import clipped, plain_line

INDENT = "    "
_WIDTH = 96
_MAX_NOTE_CHARS = 400


def one_line(text: str) -> str:
    """Text that is safe in a comment."""
    return clipped(plain_line(text), _MAX_NOTE_CHARS)


def docstring(lines: Iterable[str], indent: str = INDENT) -> str:
    """A docstring, without the indentation of its first line. An empty line parts paragraphs."""
    width = _WIDTH - len(indent)
    wrapped = [
        part
        for line in lines
        for part in textwrap.wrap(one_line(line), width, break_long_words=False, break_on_hyphens=False)
        or [""]
    ]
    text = "\n".join(wrapped).strip("\n").replace("\\", "\\\\").replace('"""', r"\"\"\"")
    gap, end = " " * (text[:1] == '"'), "\n" * ("\n" in text or text[-1:] == '"')
    return textwrap.indent(f'"""{gap}{text}{end}"""', indent).lstrip()


def evidence_comment(tests: Sequence[VettedTest]) -> str:
    """One short line for all the cases of a function. The vet report has the full reasons."""
    notes = set(map(_note, tests))
    note = notes.pop() if len(notes) == 1 else " or ".join(dict.fromkeys(test.evidence for test in tests))
    return f"# Evidence: {note}."


def _note(test: VettedTest) -> str:
    votes = re.search(r"\d+ of \d+", test.reason) if test.evidence == "agreed" else None
    by = f" by {votes[0]} witnesses" if votes else ""
    return f"{test.evidence}{by}{', and it passed before the task' * test.case.regression}"


def why_not_blocking(test: VettedTest) -> str:
    """As a literal."""
    return render_literal(one_line(f"{test.evidence}: {test.reason}"))


def xfail_mark(test: VettedTest) -> str:
    """Unconfirmed tests run and never block. One that hung or crashed on a witness is not even run."""
    not_run = ", run=False" if test.case.timed_out else ""
    return f"pytest.mark.xfail(reason={why_not_blocking(test)}, strict=False{not_run})"


def check_lines(claim: Claim, call: str | None = None, expected: str | None = None) -> list[str]:
    """Statements that check a claim. `call` and `expected` stand in for its literals in a table."""
    call = call or claim.call
    if claim.exception and builtin_exception(claim.exception):
        return [f"with pytest.raises({expected or claim.exception}):", INDENT + call]
    if claim.exception:
        name = expected or render_literal(claim.exception)
        return [
            "with pytest.raises(Exception) as caught:",
            INDENT + call,
            f"assert {name} in [kind.__name__ for kind in caught.type.__mro__]",
        ]
    return [f"assert {_comparison(claim, call, expected or claim.result)}"]


def expected_source(claim: Claim) -> str:
    """What `check_lines` takes as `expected`."""
    if claim.exception:
        return claim.exception if builtin_exception(claim.exception) else render_literal(claim.exception)
    return claim.result


def is_checkable(claim: Claim) -> bool:
    """Whether a test can check this result without tripping over rounding."""
    if claim.exception:
        return True
    return not any(isinstance(leaf, float) and (depth > 1 or leaf != leaf) for leaf, depth in _leaves(claim))


def _leaves(claim: Claim) -> list[tuple[object, int]]:
    return list(leaves(parse_literal(claim.result)))


def _comparison(claim: Claim, call: str, expected: str) -> str:
    value, scalars = parse_literal(claim.result), _leaves(claim)
    if claim.comparison == "truth":
        return f"bool({call}) is {expected}"
    if claim.comparison == "unordered" and isinstance(value, list | tuple | set | frozenset):
        if any(isinstance(item, list | dict | set) for item in value):
            return f"sorted({call}, key=repr) == sorted({expected}, key=repr)"
        return f"set({call}) == set({expected})"
    flat = all(depth <= 1 for _, depth in scalars) and not isinstance(value, set | frozenset)
    if flat and (claim.tolerance or any(isinstance(leaf, float) for leaf, _ in scalars)):
        options = f", abs={claim.tolerance}" if claim.tolerance else ""
        options += ", nan_ok=True" if '"nan"' in claim.result else ""
        return f"{call} == pytest.approx({expected}{options})"
    return f"{call} is None" if expected == "None" else f"{call} == {expected}"


def _unittest_lines(claim: Claim) -> list[str]:
    if claim.exception and builtin_exception(claim.exception):
        return [f"with self.assertRaises({claim.exception}):", INDENT + claim.call]
    if claim.exception:
        kinds = "[kind.__name__ for kind in type(caught.exception).__mro__]"
        check = f"self.assertIn({render_literal(claim.exception)}, {kinds})"
        return ["with self.assertRaises(Exception) as caught:", INDENT + claim.call, check]
    comparison = _comparison(claim, claim.call, claim.result)
    if comparison == f"{claim.call} == {claim.result}":
        return [f"self.assertEqual({claim.call}, {claim.result})"]
    if not comparison.startswith(f"{claim.call} == pytest.approx("):
        return [f"self.assertTrue({comparison})"]
    value = parse_literal(claim.result)
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list | tuple)
        else []
    )
    lines = [f"result = {claim.call}", f"self.assertEqual(len(result), {len(keys)})"] if keys else []
    for got, wanted in [(f"result[{render_literal(k)}]", value[k]) for k in keys] or [(claim.call, value)]:
        if isinstance(wanted, int | float) and math.isfinite(wanted):
            delta = claim.tolerance or float(f"{max(abs(wanted) * 1e-6, 1e-12):.1g}")
            lines.append(f"self.assertAlmostEqual({got}, {wanted!r}, delta={delta})")
        else:
            lines.append(f"self.assertEqual(repr({got}), {render_literal(repr(wanted))})")
    return lines


def case_body(case: Case, *, unittest: bool = False) -> str:
    spell = _unittest_lines if unittest else check_lines
    return case.code or "\n".join(line for claim in case.claims for line in spell(claim))


def unittest_class(name: str, methods: Iterable[str]) -> str:
    return f"class {name}(unittest.TestCase):\n" + "\n\n".join(map(indent_code, methods)) + "\n"


def check_id(target: Target, number: int) -> str:
    """The id of the Nth case in `checks_file`."""
    return f"{checks_path(target)}::{'Checks::' * target.unittest}test_{number}"


def support_source(target: Target, names: Iterable[str]) -> list[str]:
    """The definitions of those helpers that are among the names."""
    used = [source for name, source in target.helpers.items() if name in names]
    return [target.root_definition() + "\n", *used] if used else []


def checks_file(cases: Sequence[Case], target: Target) -> str:
    """A test file in which `test_N` is the Nth case. Each imports for itself, so that one fails alone."""
    functions, everything = [], set()
    for number, case in enumerate(cases):
        body = case_body(case)
        names = target.free_names(body)
        everything |= names
        code = "\n".join([*target.imports(names), case_body(case, unittest=target.unittest)])
        functions.append(f"def test_{number}({'self' * target.unittest}):\n" + indent_code(code))
    if target.unittest and functions:
        functions = ["import unittest", unittest_class("Checks", functions)]
    support = support_source(target, everything)
    header = ["import pytest"] * any("pytest." in f for f in functions) + ["from pathlib import Path"] * bool(
        support
    )
    return "\n\n".join([target.path_setup(), *header, *support, *functions]) + "\n"


def indent_code(code: str) -> str:
    """Indent statements without changing any string that spans lines, other than a docstring."""
    tree = ast.parse(code)
    spoken = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = (
        n for n in ast.walk(tree) if isinstance(n, ast.Constant | ast.JoinedStr) and id(n) not in spoken
    )
    within = {line for node in strings for line in range(node.lineno, node.end_lineno or 0)}
    lines = (
        line if n in within or not line.strip() else INDENT + line for n, line in enumerate(code.split("\n"))
    )
    return "\n".join(lines).strip("\n")


def checks_path(target: Target) -> str:
    return posixpath.join(posixpath.dirname(target.suite), "testgen_checks.py")
