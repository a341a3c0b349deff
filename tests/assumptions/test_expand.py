import ast

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from testgen.assumptions import Assumptions, Constraint, Entity, expand, parse_assumptions
from testgen.support.errors import InputError


def functions(scaffold):
    return [node for node in ast.parse(scaffold).body if isinstance(node, ast.FunctionDef)]


def test_has_one_failing_test_per_cell_and_criterion():
    text = "ENTITIES:\n- 书名: 文本\nCONSTRAINTS:\n- 必填: 不能为空, applies_to: [书名]\n"
    text += "ACCEPTANCE CRITERIA:\n1. It's saved"
    scaffold, namespace = expand(parse_assumptions(text)), {}
    exec(scaffold, namespace)
    tests = {name: test for name, test in namespace.items() if name.startswith("test_")}
    assert list(tests) == ["test_书名_必填", "test_criterion_1_it_s_saved"]
    assert "不能为空" in tests["test_书名_必填"].__doc__
    assert 'Quote: "exact words"' in scaffold
    for test in tests.values():
        with pytest.raises(pytest.fail.Exception, match=r"^unfilled: "):
            test()


def test_names_that_would_collide_are_numbered():
    constraint = Constraint(id="ok", applies_to=("a-b", "a b", "ａ/ｂ"))
    found = functions(expand(Assumptions(constraints=(constraint,))))
    assert [node.name for node in found] == ["test_a_b_ok", "test_a_b_ok_2", "test_a_b_ok_3"]


def test_constraints_without_any_cell_still_get_tests():
    assert [
        node.name for node in functions(expand(parse_assumptions("### CONSTRAINTS\n- sorted: rising")))
    ] == ["test_sorted"]


def test_a_scaffold_with_no_test_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        expand(parse_assumptions("### ENTITIES\n- title: text"))


@given(st.text().map("x{}".format))
@example('"""\nimport os\n"""')
@example("ends in a backslash \\")
@example('\\N{x} \0 \r \u202e "')
def test_any_text_stays_text(text):
    assumptions = Assumptions(
        entities=(Entity(name=text, description=text),),
        constraints=(Constraint(id=text, description=text, applies_to=(text,)),),
        criteria=(text,),
        interface=text,
    )
    module = ast.parse(expand(assumptions).encode())
    assert [type(node) for node in module.body] == [ast.Import, ast.FunctionDef, ast.FunctionDef]
    assert [len(node.body) for node in module.body[1:]] == [2, 2]
    assert module.body[1].name == assumptions.cells[0].test_name
    assert ast.get_docstring(module.body[2]).split() == text.split()
