"""Cutting tests into probes, varying them, and the tests that answers make. Nothing is run in the sandbox."""

import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.probes.results import as_result, same
from testgen.frameworks.python.probes.slices import slices_of
from testgen.frameworks.python.probes.variations import named, source_of, variations
from testgen.frameworks.python.probes.writing import with_probes, with_test


def source(body, header="def test_it():"):
    return f"{header}\n{textwrap.indent(body, '    ')}\n"


def cut(body, header="def test_it():"):
    return slices_of(Draft(source(body, header), "draft.py", "").functions["test_it"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = f(1)\nassert a == 2\nb = g(3)\nassert 4 == b.x", ["a = f(1)\na", "b = g(3)\nb.x"]),
        ("a = E(1)\nb = E(1)\nassert a == b", ["a = E(1)\nb = E(1)\na == b"]),
        ("wanted = [1]\nassert wanted == f(2)", ["f(2)"]),
        ("got = []\nfill(got)\nassert got == other()", ["got = []\nfill(got)\ngot"]),
        ("row = create(1)\nassert rows() == [row]", ["row = create(1)\nrows()"]),
        ("self.assertIn('a', f())\nself.assertFalse(g())", ["'a' in f()", "bool(g())"]),
        ("with pytest.raises(E), open('f') as f:\n    load(f)", ["with open('f') as f:\n    load(f)"]),
        ("raises(E, lambda: f(1))\nself.assertRaises(E, g, 2)", ["f(1)", "g(2)"]),
        ("try:\n    x = f(1)\nexcept E:\n    self.fail('no')", ["x = f(1)"]),
        ("for a, b in [(1, 2), (3, 4)]:\n    assert f(a) == b", ["a = 1\nf(a)", "a = 3\nf(a)"]),
        (
            "with frozen():\n    assert f() == 1\n    assert g() == 2",
            ["with frozen():\n    f()", "with frozen():\n    g()"],
        ),
        ("self.assertContains(get('/'), 'hi')", ["self.assertContains(get('/'), 'hi')"]),
    ],
)
def test_a_slice_is_the_set_up_and_what_one_assertion_looks_at(body, expected):
    assert [piece.source for piece in cut(body)] == expected


def test_a_row_of_a_table_becomes_set_up_and_fixtures_stay():
    header = "@pytest.mark.parametrize('n, out', [(1, 2)])\ndef test_it(db, n, out):"
    [piece] = cut("assert f(n) == out", header)
    assert piece.source == "n = 1\nf(n)"
    assert [argument.arg for argument in piece.header.args.args] == ["db"]


def test_a_variation_changes_one_input_and_tries_the_constants_of_the_code():
    [piece] = cut("assert total([a + b], Decimal('10.00'), 70, code='X')['sum'] == 1")
    varied = {each.source for each in variations(piece, [50, "VIP"])}
    assert {
        "total([], Decimal('10.00'), 70, code='X')['sum']",
        "total([a - b], Decimal('10.00'), 70, code='X')['sum']",
        "total([a + b], Decimal('10.05'), 70, code='X')['sum']",
        "total([a + b], Decimal('10.00'), 49, code='X')['sum']",
        "total([a + b], Decimal('10.00'), 70, code='')['sum']",
        "total([a + b], Decimal('10.00'), 70, code='VIP')['sum']",
        "total([a + b], Decimal('10.00'), 70)['sum']",
    } <= varied
    assert all(each.endswith("['sum']") for each in varied)


@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=20))
def test_every_variation_can_be_made_again_from_its_name_and_compiles(value):
    body = f"assert f({value!r}, [2 ** 3], k={value!r}) == 1"
    slices = cut(body)
    varied = list(variations(slices[0], [value]))
    assert [named(each.name, slices).source for each in varied] == [each.source for each in varied]
    assert {source_of(each.name) for each in varied} == {"test_it"}
    compile(with_probes(source(body), varied)[0], "probes", "exec")


@pytest.mark.parametrize("edit", ["0=__import__('os')", "9=1", "0:empty"])
def test_a_name_brings_in_no_code(edit):
    assert named(f"test_it[probe 1, {edit}]", cut("assert f(1) == 2")) is None


@pytest.mark.parametrize(
    ("result", "check"),
    [
        ("[1]", "assert f(x) == [1]"),
        ("None", "assert f(x) is None"),
        ("Decimal('9.05')", 'assert f(x) == Decimal("9.05")'),
        ('x**2"; exit()', """assert repr(f(x)) == 'x**2"; exit()'"""),
        ("an instance of Cart", 'assert type(f(x)).__name__ == "Cart"'),
        ("raises KeyError", "with pytest.raises(KeyError):\n    f(x)"),
    ],
)
def test_an_answer_becomes_a_check_beside_its_test(result, check):
    body = "x = 1\nassert f(x) == 2"
    written, name = with_test(source(body), cut(body)[0], result, None)
    assert name == "test_it_result"
    imports = "import pytest\n" * ("pytest" in check) + "from decimal import Decimal\n" * ("Decimal" in check)
    expected = imports + source(body) + source(f"x = 1\n{check}", "def test_it_result():")
    assert ast.dump(ast.parse(written)) == ast.dump(ast.parse(expected))


def test_a_price_that_a_person_types_is_a_decimal_where_the_code_gives_those():
    assert as_result("9.05", ["Decimal('9.04')"]) == "Decimal('9.05')"
    assert as_result("round it up", ["Decimal('9.04')"]) is None
    assert same("Decimal('9.0')", "Decimal('9.00')")
    assert not same("Decimal('9.04')", "Decimal('9.05')")
