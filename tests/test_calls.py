import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.support.calls import Call, NotLiteralError, parse_call, parse_literal, render_literal
from tests.support.literals import literals


@given(literals)
def test_a_rendered_literal_parses_back(value):
    assert parse_literal(render_literal(value)) == value


@given(st.text(max_size=30))
def test_any_text_is_a_call_or_none(text):
    assert isinstance(parse_call(text), Call | None)


def test_one_call_has_one_spelling():
    assert str(parse_call("f( 'a',{2,1},key = (1 ,) )")) == 'f("a", {1, 2}, key=(1,))'


@pytest.mark.parametrize(
    "text", ["open('x')", "a.b", "[1, ...]", "2 ** 99", "[" * 500 + "]" * 500, "{[1]: 2}"]
)
def test_anything_but_plain_data_is_refused(text):
    with pytest.raises(NotLiteralError):
        parse_literal(text)
