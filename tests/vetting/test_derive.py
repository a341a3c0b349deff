from hypothesis import given
from hypothesis import strategies as st

from testgen.support.calls import Call, parse_call
from testgen.vetting.probes.domain import Domain
from testgen.vetting.probes.varying import derive_inputs, smaller_calls
from tests.support.literals import literals


def test_inputs_vary_by_type():
    found = derive_inputs(['f([3, 1, 2], "ab", 4)'], "", 200)
    edges = [
        '[], "ab", 4',
        '[2, 1, 3], "ab", 4',
        '[3, 3], "ab", 4',
        '[3, 1, 2], "AB", 4',
        '[3, 1, 2], "abé", 4',
    ]
    assert {f"f({edge})" for edge in [*edges, '[3, 1, 2], "ab", 0', '[3, 1, 2], "ab", -4']} <= set(found)


def test_the_description_decides_what_looks_like_the_task():
    def strangeness(description):
        return Domain(description, ["f(3)"]).strangeness("f(-1)")

    assert strangeness("n may be negative") == 0 < strangeness("") < strangeness("n is a positive integer")


@given(st.lists(literals, min_size=1, max_size=3))
def test_derived_and_shrunk_inputs_are_always_canonical_literal_calls(arguments):
    seed = str(Call("f", tuple(arguments)))
    derived = derive_inputs([seed], "up to 10", 10)
    assert derived == derive_inputs([seed], "up to 10", 10)
    assert all(str(parse_call(call)) == call != seed for call in derived + smaller_calls(seed))
    assert all(len(call) < len(seed) for call in smaller_calls(seed))


def test_a_number_outside_the_task_takes_those_beyond_it_along():
    domain = Domain("", ["f(15)"])
    assert [domain.goes_with("f(1)", [call]) for call in ("f(0)", "f(2)", "f(99)")] == [True, False, False]
