import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.support.calls import Call, render_literal
from testgen.tasks.examples import find_examples, sure_and_doubtful
from testgen.tasks.records import CallExample

TASK = "Write a function `f(x)`.\n\n"


def claims(text):
    examples = find_examples(text)
    assert all(example.quote in text for example in examples)
    return [(e.call, e.result) if isinstance(e, CallExample) else e for e in examples]


@pytest.mark.parametrize(
    "spelling",
    [
        ">>> f(1)\n2",
        ">>> f(1)  # a remark\n2",
        ">>> f(1) == 2",
        ">>> f(1) == 2\nTrue",
        ">>> f(1) -> 2",
        ">>> f(1)\n2\nNote: this is only prose.",
        ">>> f(1)  # 2",
        ">>> f(\n...     1,\n... )\n2",
        ">>> from solution import f\n>>> f(1)\n2",
        ">>> import solution\n>>> solution.f(1)\n2",
        "```pycon\n>>> f(1)\n2\n```",
        "In [1]: f(1)\nOut[1]: 2",
        "```\nIn [7]: %time 1\nWall time: 0 ns\n\nIn [8]: f(\n   ...:     1)\nworking\nOut[8]: \n2\n\nIn [9]:\n```",
        "In [1]: from solution import f\n\nIn [2]: f(1)\n\nOut[2]: 2",
        "> >>> f(1)\n> 2\n>\n> as you see",
        "\t>>> f(1)\n\t2",
        "assert f(1) == 2",
        "assert(f(1) == 2)",
        'assert 2 == f(1), "message"',
        "assert f(1) => 2",
        "- `assert f(1) == 2`",
        "```python\ndef test_f():\n    assert f(1) == 2\n```",
        "```python\nf(1)  # 2\n```",
        "```python\nresult = f(1)  # returns 2\n```",
        "```python\nf(1) == 2\n```",
        "```\nf(1) -> 2\n```",
        "f(1) == 2",
        "f(1)  = 2",
        "f(1) -> 2",
        "f(1)==>2",
        "f(1) --> 2",
        "f(1) → 2",
        "f(1) ➞ 2",
        "f(1) # => 2 (one more)",
        "f(1)   # returns 2",
        "f(1) returns 2 # a remark",
        "f(1) should return 2.",
        "Note that f(1) should\nreturn 2.",
        "f(1) must be 2, not 3.",
        "f(1) ->5 - 2 - 1 = 2",
        "f(1) == 1 + 1 + 0 = 2",
        "for f(1) == 2",
        "* f(1) => 2",
        "1. `f(1)` → `2`",
        "- `f(1)`: `2`",
        "- **`f(1)`** returns **2**",
        "- `f(1) == 2`",
        "- `f(1)` returns `2` because one is added.",
        "- `f(1)` → `2` — the smallest case",
        "- Smallest case: `f(1)` is `2`",
        "- With one item: `f(1)` is `2`",
        "If it is empty, return 0. For example, `f(1)` gives `2`.",
        "One is added (e.g. `f(1)` returns `2`).",
        "The result of `f(1)` is 2.",
        "Calling `f(1)` will return 2.",
        "Input: 1\nOutput: 2",
        "Input: x = 1\nOutput: 2 # a remark\nExplanation: one more",
        "Input:\n    x : 1\nOutput: 2",
        "**Input:** `x = 1`\n\n**Output:** `2`",
        "- Input: `1`\n- Expected output: `2`",
        "Input: 1, Output: 2",
        "输入：x = 1\n输出：2",
        "例如：`f(1)` 返回 `2`。",
        "```\nInput: x = 1\nOutput: 2\n```",
        "Input: `1` → Output: `2`",
        "Input:\n```\n1\n```\nOutput:\n```\n2\n```",
        "Input: f(1)\nOutput: 2",
        "For x = 1, the output should be 2.",
        "For x = 1 the result is 2",
        "For `x = 1`, the sum will be 7 the output should be `2`.",
        "Given `1`, return `2`.",
        "Examples:\n- `1` → `2`",
        "| Call | Result |\n|---|---|\n| `f(1)` | `2` |",
        "| x | Expected | Notes |\n|--:|:-:|---|\n| 1 | 2 | smallest |",
        "Input | Output\n--- | ---\n1 | 2",
        "| x | `f(x)` |\n|---|---|\n| 1 | 2 |",
        "| Input | Actual | Expected |\n|---|---|---|\n| 1 | 3 | 2 |",
    ],
)
def test_reads_each_spelling(spelling):
    assert claims(TASK + spelling + "\n") == [("f(1)", "2")]


@pytest.mark.parametrize(
    "spelling",
    [
        "f(0) raises ValueError",
        "`f(0)` raises a `ValueError`.",
        "`f(0)` should raise `ValueError('too small')`",
        "f(0) -> ValueError",
        "f(0)  # raises ValueError: too small",
        "- `f(0)` → raises `ValueError` (too small)",
        ">>> f(0)\nTraceback (most recent call last):\n    ...\nValueError: too small",
        "```python\nwith pytest.raises(ValueError):\n    f(0)\n```",
        "| x | Result |\n|---|---|\n| 0 | raises `ValueError` |",
    ],
)
def test_reads_exceptions(spelling):
    assert claims(TASK + spelling + "\n") == [("f(0)", "raises ValueError")]


@pytest.mark.parametrize(
    ("spelling", "call", "result"),
    [
        ("f(true) => false", "f(True)", "False"),
        ('f({"a": null}) -> [true]', 'f({"a": None})', "[True]"),
        ("f(“a”) → −1", 'f("a")', "-1"),
        ("f('a) -> 3') -> 'b. c'", 'f("a) -> 3")', '"b. c"'),
        ("f([\n  [1],\n  [2]\n]) == [(0, 0)]", "f([[1], [2]])", "[(0, 0)]"),
        ("f(x=3) is None", "f(x=3)", "None"),
        ("f('not wrong') -> 'bug'", 'f("not wrong")', '"bug"'),
        (">>> f(1)\n[1,\n 2]", "f(1)", "[1, 2]"),
    ],
)
def test_reads_values_as_people_write_them(spelling, call, result):
    assert claims(TASK + spelling) == [(call, result)]


@pytest.mark.parametrize(
    "text",
    [
        "f(n) = f(n - 1) + f(n - 2)",
        "f(3) = f(2) + f(1)",
        "f(3) = 1 + 2",
        "f(3) = 3!",
        "2 * f(3) = 12",
        "f(1) + f(2) = 3",
        "The length of f(3) is 2.",
        "f(3) != 2",
        "f(3) = 2 (mod 7)",
        'f(3) -> "YYYY-MM-DD"',
        "Call `check(x)` first. `check(1)` returns True.",
        "```python\ndef f(x):\n    return x + 1\n\nf(1)  # 2\n```\nMake it double.",
        '>>> f(3)\nTraceback (most recent call last):\n  File "f.py", line 2, in f\nIndexError: oops',
        "f(3) raises KeyError if the file is missing.",
        "f(3) >= 2",
        "f(3) is not 2",
        "f(3) returns 2 items.",
        "f(3) returns 1,000",
        "f(3) -> 1, 2",
        "f(3) -> 50%",
        "f(3) -> 2024-01-05",
        "f(3) -> 12:30",
        "f(3) -> 1.2.3",
        "f(3) -> 007",
        "f(3) -> 1 or 2",
        "f(3) -> [0, 1] (or [1, 0])",
        "f(3) returns 2 if the cache is warm.",
        "f(3) -> [1, 2, ...]",
        "f(3) -> 'abc...'",
        "f([1, 2, ...]) -> 3",
        'f(3) ==> ("a")',
        'f(3) == ""a"',
        "f(word) => True",
        "f(3) should not return 2.",
        "f(3) never raises ValueError.",
        "f(3) currently returns 2.",
        "Currently, `f(3)` returns `2`.",
        "`f(3)` returns 2 instead of 4.",
        "`f(3)` returns 2, which is wrong.",
        "`f(3)` returns 2. That is wrong.",
        "A naive version would give f(3) == 2.",
        "It is not true that f(3) == 2.",
        "If f(3) returns 2, the order is off.",
        "After a reset, `f(3)` returns 2.",
        "f(3) -> 2 ❌",
        "~~f(3) -> 2~~",
        "<!-- f(3) -> 2 -->",
        "Wrong:\n- f(3) -> 2\n- f(4) -> 3",
        "## Counter-examples\n\n```python\nf(3) == 2\n```",
        "```python\n# Incorrect\nf(3)  # 2\n```",
        "If the cache is warm, f(3) returns 2.",
        "```python\nf(3) == 2  # wrong!\n```",
        "```python\nf(3)  # 3 is the size\n```",
        "## Actual behaviour\n\n```\n>>> f(3)\n2\n```",
        "```\n>>> f(3)\n2\n```\n\nThat should be 4.",
        ">>> f(n) == 2\nFalse",
        ">>> f(3)\n1\n2\n3",
        ">>> f(3)\nhello there",
        ">>> f(3)  # doctest: +SKIP\n2",
        ">>> f(3)  # random\n2",
        ">>> f(3)",
        "f(3) -> 2\nf(3) -> 4",
        "f(1, 2, 3) -> 4",
        "len([1, 2]) == 2",
        "It takes O(1) = 1 step.",
        "Use the existing `clean('A')`, which returns 'a'.",
        "As a reminder, factorial(3) = 6 and gcd(4, 6) = 2.",
        "Input: a list of numbers\nOutput: 2",
        "Input: 1 2 3\nOutput: 6",
        "Input: [1]\nOutput: 1\n2",
        "For y = 1, the output should be 2.",
        "The symbols:\n- 'I' -> 1\n- 'V' -> 5",
        "| Input | Output |\n|---|---|\n| `1h30m` | 5400 |\n| `90` | 90 |",
        "| Symbol | Value |\n|---|---|\n| 'I' | 1 |",
        "| x | Mode | Result |\n|---|---|---|\n| 1 | strict | 2 |",
        "| Input | Current output |\n|---|---|\n| 1 | 2 |",
        "| Input | Output |\n|---|---|\n| any negative number | 0 |\n| 1-10 | 1 |",
    ],
)
def test_leaves_what_is_not_an_example(text):
    assert claims(TASK + text + "\n") == []


@pytest.mark.parametrize(
    "report",
    [
        "`f(3)` returns 2 but should return 4.",
        "`f(3)` returns `2`. It should return `4`.",
        "`f(3)` currently returns 2; expected 4.",
        "`f(3)` should return 4 instead of 2.",
        "`f(3)` should return 4, but it currently returns 2.",
        "```python\nf(3)  # 2, should be 4\n```",
    ],
)
def test_takes_only_the_wanted_result_from_a_bug_report(report):
    assert claims(f"# Fix `f(x)`\n\n{report}\n") == [("f(3)", "4")]


@pytest.mark.parametrize("spelling", ["f(1) == 2", "f(1) -> 2", ">>> f(1)\n2", "Input: 1\nOutput: 2"])
def test_a_sentence_about_something_else_costs_no_example(spelling):
    remarks = (
        "Do not print anything. Keep the existing tests in place. We use it on a random sample of users. "
        "The current time does not matter. It replaces the generator in old.py. Keep no state between calls. "
        "It prints a log. It is a generator of reports. The old importer crashes, a bug. Avoid async def."
    )
    for remark in remarks.split(". "):
        assert claims(f"{TASK}{spelling}\n\n{remark}.\n") == [("f(1)", "2")]
        assert claims(f"Add `f(x)`.\n\n{remark}.\n\n{spelling}\n") == [("f(1)", "2")]


def test_the_results_of_a_function_that_is_introduced_as_returning_none_are_in_doubt():
    sure, doubtful = sure_and_doubtful(
        "Write `f(x)`, which sorts x in place.\n\nf([2, 1]) -> [1, 2]", "solution.py"
    )
    assert (sure, [e.call for e in doubtful]) == ([], ["f([2, 1])"])


@pytest.mark.parametrize(
    ("session", "code"),
    [
        ("In [1]: f(1)\nOut[1]: Money(2)", 'assert repr(f(1)) == "Money(2)"'),
        (
            ">>> from shop.cart import g\n>>> g(1)\n2 * x",
            'from shop.cart import g\nassert repr(g(1)) == "2 * x"',
        ),
        (">>> from shop import *\n>>> g(pi)\npi/2", 'from shop import g, pi\nassert repr(g(pi)) == "pi/2"'),
    ],
)
def test_a_result_that_no_literal_spells_is_left_to_execution(session, code):
    sure, doubtful = sure_and_doubtful(TASK + session, "src/shop/money.py")
    assert (sure, [example.code for example in doubtful]) == ([], [code])


def test_a_pasted_crash_is_in_doubt():
    crash = f"In [1]: f(0)\n{'-' * 75}\nKeyError      Traceback (most recent call last)\nCell In[1], line 1\n"
    sure, doubtful = sure_and_doubtful(TASK + crash, "solution.py")
    assert (sure, [example.result for example in doubtful]) == ([], ["raises KeyError"])


@pytest.mark.parametrize(
    "text", ["After a reset, `f(3)` returns 2.", ">>> f(3)  # may vary\n2", "Wrong:\n>>> f(3)\n2"]
)
def test_a_doubtful_example_is_set_apart_and_not_lost(text):
    sure, doubtful = sure_and_doubtful(f"{TASK}```\nassert f(1) == 0\n```\n\n{text}\n", "solution.py")
    assert ([e.call for e in sure], [(e.call, e.result) for e in doubtful]) == (["f(1)"], [("f(3)", "2")])


def test_reads_several_examples_in_one_sentence():
    text = TASK + "For example f(1) should\nreturn 2 and f(2) should return 3, while `f(3)` is `4`."
    assert claims(text) == [("f(1)", "2"), ("f(2)", "3"), ("f(3)", "4")]


@pytest.mark.parametrize(
    ("spelling", "result", "comparison", "tolerance"),
    [
        ("assert f(1)", "True", "truth", None),
        ("assert not f(1)", "False", "truth", None),
        ("assert set(f(1)) == set((4, 5))", "(4, 5)", "unordered", None),
        ("f(1) -> [4, 5] in any order", "[4, 5]", "unordered", None),
        ("Return them in any order.\n\nf(1) -> [4, 5]", "[4, 5]", "unordered", None),
        ("assert math.isclose(f(1), 200, rel_tol=0.001)", "200.0", "close", 0.2),
        ("assert f(1) == pytest.approx(2.5, abs=0.1)", "2.5", "close", 0.1),
        ("f(1) -> 0.333", "0.333", "close", 0.001),
        ("f(1) ≈ 3.1", "3.1", "close", 0.1),
        ("f(1) -> 0.5", "0.5", "close", None),
        ("Round to cents.\n\nf(1) -> 6.25", "6.25", "close", None),
    ],
)
def test_says_how_to_compare(spelling, result, comparison, tolerance):
    [example] = find_examples(TASK + spelling)
    assert (example.result, example.comparison, example.tolerance) == (result, comparison, tolerance)


def test_takes_a_stubs_examples_and_not_its_helpers():
    stub = '''
def twice(n):
    """
    >>> twice(2)
    4
    """
    return 2 * n

def biggest(items: list):
    """The biggest item doubled, or None if there is none.
    >>> biggest([])

    >>> biggest([1, 3])
    6"""
'''
    assert claims(stub) == [("biggest([])", "None"), ("biggest([1, 3])", "6")]


def test_reads_a_stubs_examples_that_still_use_an_earlier_name():
    stub = 'def total(xs):\n    """Add up.\n    Examples:\n    add_up([1, 2]) ==> 3\n    """\n'
    assert claims(stub) == [("total([1, 2])", "3")]


def test_reads_calls_through_the_solutions_package():
    text = "Add `span(n)`.\n\n>>> import shop as s\n>>> s.span(1)\n2\n\n`shop.span(2)` is 3, `other.span(3)` is 4."
    assert [example.call for example in find_examples(text, "src/shop/time.py")] == ["span(1)", "span(2)"]


def test_puts_named_arguments_in_the_signatures_order():
    text = "Implement `pad(text, width, fill=' ')`.\n\nInput: width = 3, text = 'a'\nOutput: 'a  '\n"
    assert claims(text) == [('pad("a", 3)', '"a  "')]


def test_a_rule_about_one_of_two_arguments_is_no_example():
    assert claims("Implement `power(base, n)`. If n = 0, return 1.") == []


def test_reads_a_column_for_each_parameter():
    text = "Implement `pad(text: str, width: int) -> str`.\n\n| width | text | returns |\n|-|-|-|\n| 3 | `12` | `012` |"
    assert claims(text) == [('pad("12", 3)', '"012"')]


def test_reads_unquoted_text_in_a_table_but_not_prose():
    text = """Implement `seconds(text: str) -> int`.

| Input | Output |
|---|---|
| `1h30m` | 5400 |
| `90` | 90 |
| empty string | 0 |
| `soon` | error |
"""
    assert claims(text) == [('seconds("1h30m")', "5400"), ('seconds("90")', "90")]


def test_gives_an_unnamed_example_to_the_function_of_its_section():
    text = "## `up(n)`\n\nInput: 1\nOutput: 2\n\n## `down(n)`\n\nInput: 1\nOutput: 0\n\n"
    text += "## Both\n\nInput: 5\nOutput: 5\n"
    assert claims(text) == [("up(1)", "2"), ("down(1)", "0")]


def test_a_result_that_contradicts_the_signature_is_not_meant_literally():
    assert claims("Implement `bits(n: int) -> str`.\n\nbits(5) -> 101\nbits(2) -> '10'") == [
        ("bits(2)", '"10"')
    ]


def test_terms_of_a_sequence_are_not_results_of_a_function_that_lists_them():
    text = "Write `seq(n)`, which lists the terms.\n\nseq(1) = 4\nseq(n) = seq(n - 1) + 2\n\nseq(2) = [4, 6]"
    assert claims(text) == [("seq(2)", "[4, 6]")]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab '\"\\\n()[],#=>é", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner),
    max_leaves=5,
)


@given(
    VALUES,
    VALUES,
    st.sampled_from(
        [">>> {}\n{}", "assert {} == {}", "- `{}` → `{}`", "{} returns {}.", "In [1]: {}\nOut[1]: {}"]
    ),
)
def test_any_literal_is_read_back(argument, result, spelling):
    call, shown = str(Call("f", (argument,))), render_literal(result)
    assert claims(TASK + spelling.format(call, shown)) == [(call, shown)]


PIECES = [
    "f(",
    ")",
    "[",
    "1",
    "'",
    ">>> ",
    "> ",
    "In [1]: ",
    "Out[1]: ",
    "from solution import *",
    "\n",
    "```\n",
    "|",
    "|-|\n",
    "->",
    "assert ",
    "Input: ",
    "Output: ",
    "$ ",
    "#",
    "`",
    "def ",
    ":",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_only_examples_that_quote_it(text):
    assert all(example.quote in TASK + text for example in find_examples(TASK + text))
