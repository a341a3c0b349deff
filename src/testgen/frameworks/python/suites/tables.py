"""Write examples, answers and derived inputs as parametrised tests."""

import keyword
from collections.abc import Iterator, Mapping, Sequence

from testgen.frameworks.python.drafts.cases import Origin, VettedTest
from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.suites.checks import (
    INDENT,
    case_body,
    check_lines,
    evidence_comment,
    expected_source,
    indent_code,
    one_line,
    unittest_class,
    xfail_mark,
)
from testgen.support.calls import Call, parse_call, render_literal

_NAMES: dict[Origin, str] = {
    "example": "matches_the_examples",
    "answer": "matches_the_answers",
    "derived": "on_varied_inputs",
}
_RESERVED = {"expected", "request", "pytest", "caught", "set", "bool", "sorted", "repr", "kind", "self"}


class TableWriter:
    def __init__(self, target: Target, parameters: Mapping[str, Sequence[str]], taken: set[str]) -> None:
        """`parameters` names each function's arguments; `taken` are the draft's test names."""
        self._target, self._parameters, self._taken = target, parameters, set(taken)

    def functions(self, tests: Sequence[VettedTest]) -> Iterator[str]:
        """Tests that are checked by the same statements share a function."""
        if self._target.unittest:
            yield from self._class(tests)
            return
        groups: dict[object, list[VettedTest]] = {}
        for test in tests:
            groups.setdefault(self._shape(test), []).append(test)
        for group in groups.values():
            yield self._table(group) if len(group) > 1 else self._single(group[0])

    def _class(self, tests: Sequence[VettedTest]) -> Iterator[str]:
        """unittest has no tables, so each case is a method."""
        methods = [
            f"def {self._name(test)}(self):\n{INDENT}{evidence_comment([test])}\n"
            + indent_code(case_body(test.case, unittest=True))
            for test in tests
        ]
        if methods:
            varied = tests[0].case.origin == "derived"
            yield unittest_class("VariedInputTests" if varied else "GivenResultTests", methods)

    def _shape(self, test: VettedTest) -> object:
        if test.case.code:
            return test.case.id
        return test.case.origin, test.believed, *self._generic_body(test.case.claims[0])

    def _single(self, test: VettedTest) -> str:
        mark = [] if test.believed else [f"@{xfail_mark(test)}"]
        quote = [f"# Quote: {one_line(test.case.quote)}"] if test.case.quote and not test.case.code else []
        notes = (INDENT + note for note in (*quote, evidence_comment([test])))
        return "\n".join([*mark, f"def {self._name(test)}():", *notes, indent_code(case_body(test.case)), ""])

    def _table(self, group: Sequence[VettedTest]) -> str:
        first = group[0]
        names = [*self._argument_names(_call(first.case.claims[0])), "expected"]
        return "\n".join(
            [
                "@pytest.mark.parametrize(",
                f"{INDENT}{render_literal(tuple(names))},",
                f"{INDENT}[",
                *(f"{INDENT * 2}{_row(test)}," for test in group),
                f"{INDENT}],",
                ")",
                f"def {self._name(first)}({', '.join(names)}):",
                INDENT + evidence_comment(group),
                *(INDENT + line for line in self._generic_body(first.case.claims[0])),
                "",
            ]
        )

    def _generic_body(self, claim: Claim) -> list[str]:
        call = _call(claim)
        names = self._argument_names(call)
        by_keyword = (
            f"{key}={name}" for (key, _), name in zip(call.keywords, names[len(call.args) :], strict=True)
        )
        return check_lines(
            claim, f"{call.function}({', '.join([*names[: len(call.args)], *by_keyword])})", "expected"
        )

    def _argument_names(self, call: Call) -> list[str]:
        declared = list(self._parameters.get(call.function, ()))[: len(call.args)]
        if len(declared) < len(call.args):
            declared = ["value"] if len(call.args) == 1 else [f"arg{n + 1}" for n in range(len(call.args))]
        names = [*declared, *(key for key, _ in call.keywords)]
        unusable = _RESERVED | {call.function}
        if len(set(names)) < len(names) or not all(
            n.isidentifier() and not keyword.iskeyword(n) for n in names
        ):
            return [f"arg{n + 1}" for n in range(len(names))]
        return [f"{name}_" if name in unusable else name for name in names]

    def _name(self, test: VettedTest) -> str:
        claims = test.case.claims
        own = claims and claims[0].function not in self._target.helpers
        what = claims[0].function if own else self._target.task.name
        stem = (
            f"test_{what}_{'raises_and_' if claims and claims[0].exception else ''}{_NAMES[test.case.origin]}"
        )
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name


def _call(claim: Claim) -> Call:
    call = parse_call(claim.call)
    assert call is not None, "a claim holds a literal call"
    return call


def _row(test: VettedTest) -> str:
    claim = test.case.claims[0]
    cells = ", ".join([*map(render_literal, _call(claim).values), expected_source(claim)])
    if not test.believed:
        return f"pytest.param({cells}, marks={xfail_mark(test)})"
    return f"({cells})" if _call(claim).values else f"({cells},)"
