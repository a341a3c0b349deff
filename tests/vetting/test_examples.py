"""Execution decides what is an example, and the report says what became of each."""

import pytest

from testgen.frameworks.python.drafts.citing import cites
from testgen.frameworks.python.drafts.claims import Claim
from tests.support import write_files
from tests.support.cli import cli
from tests.support.median import accepts, evidence, lay_out, vet

BUGGY, FIXED = "def f(n):\n    return abs(n) + 1\n", "def f(n):\n    return n + 1\n"
ACRONYM = (
    "Write `short(name)`. Techies turn a long name like Portable Network Graphics into its acronym (PNG).\n"
)


def used(report):
    return {example.check or example.text: example.used for example in report.examples}


def test_the_terminal_and_json_say_which_examples_were_used_and_which_doubted(workspace):
    lay_out(
        workspace,
        task="Write `f(n)`.\n\n- f(1) -> 2\n- After a reset, f(2) is 0\n- f(3) -> 4 or 5\n>>> f(x)\n7\n",
    )
    arguments = ("vet", "task.md", "--tests", "draft.py")
    examples = cli(*arguments, "--json").json["examples"]
    assert [(e["text"], e["used"]) for e in examples] == [
        ("f(1) -> 2", True),
        ("f(2) is 0", False),
        ("f(3) -> 4 or 5", False),
        (">>> f(x)\n7", False),
    ]
    shown, doubted = cli(*arguments).out.split("Examples doubted")
    assert "Examples used\n  f(1) == 2" in shown
    assert all(example["reason"] in doubted for example in examples[1:])
    assert "Should example::f(2) == 0 hold?" in doubted


@pytest.mark.parametrize("witnesses", [[], [FIXED] * 2])
def test_the_old_code_tells_the_bug_from_what_is_wanted(workspace, witnesses):
    write_files(workspace, {"counting.py": BUGGY})
    task = "About `f(n)`.\n\nIn [1]: f(-3)\nOut[1]: 4\nIn [2]: f(-1)\nOut[2]: 2\n\nOr\n\nIn [3]: f(-1)\nOut[3]: 0\n"
    report = vet(workspace, "", witnesses, task, solution="counting.py")
    assert used(report) == {"f(-3) == 4": False, "f(-1) == 0": True, "f(-1) == 2": False}
    assert accepts(workspace, FIXED, report)
    assert not accepts(workspace, BUGGY, report)


@pytest.mark.parametrize("body", ["print(sorted(x))", "x.sort()", "yield from sorted(x)"])
def test_a_result_that_the_witnesses_give_without_returning_it_does_not_block(workspace, body):
    report = vet(workspace, "", [f"def f(x):\n    {body}\n"] * 2, "Write `f(x)`.\n\nf([2, 1]) -> [1, 2]\n")
    assert (used(report), report.blocking) == ({"f([2, 1]) == [1, 2]": False}, 0)
    assert "do not return it" in report.examples[0].reason


def test_witnesses_that_do_nothing_cost_no_example(workspace):
    report = vet(
        workspace, "", ["def f(x): pass\n"] * 2, "Write `f(x)`.\n\nf([1]) -> [1]\nf([2, 1]) -> [1, 2]\n"
    )
    assert list(used(report).values()) == [True, True]


def test_a_drafter_cites_an_example_by_quoting_its_input_and_result(workspace):
    draft = """
        def test_cited():
            '''Quote: "Portable Network Graphics into its acronym (PNG)"'''
            assert short("Portable Network Graphics") == "PNG"

        def test_other_values():
            '''Quote: "Portable Network Graphics into its acronym (PNG)"'''
            assert short("Ruby On Rails") == "ROR"

        def test_invented():
            '''Quote: "Read Only Memory into its acronym (ROM)"'''
            assert short("Read Only Memory") == "ROM"
    """
    witnesses = ["def short(s): return ''.join(w[0] for w in s.split())\n", "def short(s): return s\n"]
    report = vet(workspace, draft, witnesses, ACRONYM, "from solution import short\n")
    assert list(evidence(report).values()) == ["example", "unconfirmed", "unconfirmed"]
    assert used(report) == {'short("Portable Network Graphics") == "PNG"': True}


@pytest.mark.parametrize(
    ("call", "result", "holds"),
    [
        ("f([1, 2], 'ab')", "3", True),
        ("f([2, 1], 'ab')", "3", False),
        ("f([1, 2], 'AB')", "3", False),
        ("f([1, 2], 'ab')", "-3", False),
        ("f(3)", "1", False),
        ("f(2)", "2", False),
        ("f([], 'ab')", "3", False),
    ],
)
def test_a_citation_needs_each_argument_and_then_the_result(call, result, holds):
    quote = "the numbers 1, 2 with the key `ab` make 3"
    assert cites(quote, [Claim(call, result)], f"So {quote}.") is holds
