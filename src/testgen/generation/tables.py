"""Turn a small model's one-line asserts into parametrised tests."""

import ast
import keyword
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testgen.generation.reading import Reading
from testgen.generation.templates import render
from testgen.support.calls import Call, parse_call, render_literal
from testgen.tasks.markup import parse_python
from testgen.vetting.claims import Claim, function_of
from testgen.vetting.draft_claims import ClaimReader
from testgen.vetting.rendering import check_lines, is_checkable

_TAKEN = {"expected", "request", "pytest", "set", "bool", "sorted", "repr"}


def read_claims(reply: str, function: str, reading: Reading) -> Iterator[Claim]:
    """What each whole line claims, compared in the way that the examples are."""
    example = next((e for e in reading.calls if function_of(e.call) == function), None)
    for line in reply.splitlines():
        tree = parse_python(f"def test():\n    {line.strip()}")
        if tree and isinstance(node := tree.body[0], ast.FunctionDef):
            for claim in ClaimReader({function: function}, {}).read(node).found:
                like = (
                    replace(claim, comparison=example.comparison, tolerance=example.tolerance)
                    if example
                    else claim
                )
                if is_checkable(like) and (like.comparison != "truth" or like.result in ("True", "False")):
                    yield like


def table_source(name: str, requirement: str, claims: Sequence[Claim], parameters: Sequence[str]) -> str:
    """Claims that the same statements check share a test."""
    tables: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for claim in claims:
        if (call := parse_call(claim.call)) and call.args and not call.keywords:
            names = _names(call, parameters)
            body = check_lines(claim, f"{call.function}({', '.join(names)})", "expected")
            row = ", ".join([*map(render_literal, call.args), claim.result])
            tables.setdefault(((*names, "expected"), tuple(body)), []).append(f"({row})")
    return "\n\n\n".join(
        render("code/table", name=name, requirement=requirement, names=names, body=body, rows=rows)
        for (names, body), rows in tables.items()
    )


def _names(call: Call, parameters: Sequence[str]) -> list[str]:
    names = list(parameters[: len(call.args)])
    if len(names) == len(call.args) and not any(
        n in {*_TAKEN, call.function} or keyword.iskeyword(n) for n in names
    ):
        return names
    return ["value"] if len(call.args) == 1 else [f"arg{n + 1}" for n in range(len(call.args))]
