"""A watched file means what it meant before."""

import ast
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.frameworks.python.watching.files import read_python
from testgen.frameworks.python.watching.watcher import watched_tests

SHAPES = (
    *("{} == {}", "{}<{}", "({}) - ({})", "not({}) in({})", "eq({}, key={})", "eq(*[{}], **dict(a={}))"),
    *(
        "eq(x for x in [{}, {}])",
        "({}) if ({}) else 0",
        "[{},\n  {}]",
        "(y := {}) != ({})",
        "(lambda: {} > {})",
    ),
)
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "'é'", "f'{a < 1}'", "-1", "(yield)", "a[1:2]", "(a, 1)"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(SHAPES), inner.map("({})".format), inner.map("({})".format)
    ),
    max_leaves=6,
)


class Unwatch(ast.NodeTransformer):
    def visit_Call(self, node):
        return (
            self.visit(node.args[0])
            if ast.unparse(node.func).startswith("__watched__")
            else self.generic_visit(node)
        )


def unwatched(source):
    """The statements of a file, and those of its watched form without what was added."""
    (file,) = read_python(SimpleNamespace(read=lambda *_: source), None, ["tests/test_a.py"])
    body = Unwatch().visit(ast.parse(watched_tests(file, "folder"))).body
    return file.tree.body, [node for node in body if "runpy" not in ast.dump(node)]


@given(EXPRESSIONS)
def test_operands_are_wrapped_whole_and_lines_keep_their_numbers(expression):
    old, new = unwatched(f"import a\ndef test():\n    assert {expression}\n    check({expression})".encode())
    assert list(map(ast.dump, new)) == list(map(ast.dump, old))
    assert [node.lineno for node in new[1].body] == [node.lineno for node in old[1].body]


@pytest.mark.parametrize(
    "source",
    [
        b"",
        b"# only a comment",
        b"\xef\xbb\xbfassert a == 'caf\xc3\xa9' != b\r\n",
        b"# coding: latin-1\nassert '\xe9' + a == b",
        b"'''Doc.'''  # note\nfrom __future__ import (\n    annotations,\n)\n\x0c\nx = a < b",
        b"#!/usr/bin/env python\n@mark\nclass A:\n\tx = a - b",
        b"a == b",
    ],
)
def test_a_file_may_begin_and_be_saved_in_any_way(source):
    old, new = unwatched(source)
    assert list(map(ast.dump, new)) == list(map(ast.dump, old))
