import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.support.markdown import fenced, find_fences, find_tables, without_fences


@pytest.mark.parametrize(("newline", "indent"), [("\n", ""), ("\r\n", ""), ("\n", "      ")])
def test_fences_and_tables_are_found_with_their_places(newline, indent):
    lines = ["Use:", "```Python title", "f(1)", "```", "| x | y |", "|-|-|", "| a\\|b | 2 | a note", "Done."]
    text = newline.join(indent + line for line in lines)
    [fence], [table] = find_fences(text), find_tables(text)
    assert (fence.language, fence.body) == ("python", "f(1)")
    assert without_fences(text).split()[:3] == ["Use:", "|", "x"]
    assert [row.cells for row in table] == [["x", "y"], ["a|b", "2"]]
    assert all(text.startswith(row.line, row.start) for row in table)


@given(st.lists(st.sampled_from(["```", "````", "~~~", "`", "a", "\n"])).map("".join))
def test_no_code_ends_the_block_around_it(code):
    assert [fence.body for fence in find_fences(f"{fenced(code)}\nafter")] == [code]
