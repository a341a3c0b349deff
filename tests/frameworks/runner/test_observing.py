import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.frameworks.python.runner import Observation
from testgen.frameworks.python.runner.inside.literals import spell
from testgen.support.calls import render_literal
from testgen.workspace import Change
from tests.support.running import solution

KEYS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.binary(max_size=4)
VALUES = st.recursive(
    KEYS | st.sets(KEYS, max_size=3) | st.frozensets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


def observe(runner, text, *calls, **options):
    (row,) = runner.observe(calls, [solution(text)], preamble="from solution import *", **options)
    return [(seen.kind, seen.text) for seen in row]


@given(VALUES)
def test_results_are_spelt_as_everywhere_else(value):
    assert spell(value) == render_literal(value)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Counter('aab')", ("value", '{"a": 2, "b": 1}')),
        ("namedtuple('Pair', 'x y')(1, 2)", ("value", "(1, 2)")),
        ("type('Liar', (int,), {'__repr__': lambda self: 'exit()'})(3)", ("value", "3")),
        ("iter([])", ("opaque", "list_iterator")),
        ("[0] * 10**6", ("opaque", "list")),
        ("10**100_000", ("opaque", "int")),
        ("(cycle := []).append(cycle) or cycle", ("opaque", "list")),
        ("1 / 0", ("raises", "ZeroDivisionError")),
        ("undefined", ("raises", "NameError")),
        ("f()", ("raises", "RecursionError")),
        ("bytearray(10**11)", ("crashed", "")),
        ("os._exit(0)", ("crashed", "")),
    ],
)
def test_every_kind_of_result_is_told_apart(runner, result, expected):
    text = f"import os\nfrom collections import *\ndef f(): return {result}"
    assert observe(runner, text, "f()", "1") == [expected, ("value", "1")]


def test_a_missing_function_or_a_failed_import_is_unloaded(runner):
    assert observe(runner, "def g(): pass", "f()", "g()") == [("unloaded", ""), ("value", "None")]
    assert observe(runner, "1 / 0", "f()", "1") == [("unloaded", "")] * 2


@pytest.mark.parametrize(
    "hang",
    [
        "while True: pass",
        "sum(range(10**12))",
        "try:\n      while True: pass\n    except BaseException: return 0",
    ],
    ids=["loop", "loop in C", "interrupt swallowed"],
)
def test_hangs_time_out_and_other_calls_still_answer(runner, hang):
    text = f"def f(x):\n  if x:\n    {hang}\n  return x"
    seen = observe(runner, text, "f(1)", "f(0)", "f(1)", "f(0)", timeout=0.05)
    assert seen == [("timeout", ""), ("value", "0")] * 2


def test_a_solution_that_keeps_hanging_gets_less_time(runner):
    text = "from time import process_time\ndef f():\n  while True: pass"
    *hangs, (_, processor_seconds) = observe(runner, text, *["f()"] * 30, "process_time()", timeout=0.2)
    assert set(hangs) == {("timeout", "")}
    assert float(processor_seconds) < 30 * 0.2 / 3


def test_a_preamble_can_run_the_solution_as_a_program(runner):
    preamble = (
        "from subprocess import *\ndef run(w): return check_output(['python', 'solution.py', w], text=True)"
    )
    program = solution("import sys; print(sys.argv[1].upper(), open('data/input.txt').read())")
    assert runner.observe(["run('hi')"], [program], preamble=preamble) == [
        [Observation("value", '"HI original\\n"')]
    ]


def test_build_adds_only_the_outputs_that_a_script_wrote(runner):
    writer = solution("open('report.csv', 'wb').write(b'a,\\xff'); open('other', 'w')", "make.py")
    linker = solution("import os, sys; os.symlink(sys.executable, 'report.csv')", "make.py")
    built = runner.build(
        [writer, solution("1 / 0", "make.py"), linker], "make.py", ["report.csv", "data/input.txt"]
    )
    assert built[0] == Change("witness", {**writer.files, "report.csv": b"a,\xff"})
    assert [set(other.files) for other in built[1:]] == [{"make.py"}] * 2


def test_patterns_that_solutions_share_behave_the_same_for_each(runner):
    text = """
        import re, warnings
        def f():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                re.compile("[[a]")
            return len(caught), bool(re.match("a+b", "AAB", re.I)), bool(re.match("a+b", "AAB"))
    """
    assert [observe(runner, text, "f()") for _ in range(4)] == [[("value", "(1, True, False)")]] * 4


def test_after_a_hang_the_limit_is_on_lines_and_does_not_depend_on_speed(runner):
    counting = """
        import time

        def count(n):
            for _ in range(n): time.sleep(PAUSE)
            return n

        def hang():
            while time: pass
    """
    fast, slow = (solution(counting.replace("PAUSE", pause)) for pause in ("0", "0.0001"))
    calls = ["count(101)", "hang()", "count(90)", "count(101)", "hang()", "count(90)"]
    rows = runner.observe(calls, [fast, slow], preamble="from solution import *", timeout=0.1, lines=100)
    kinds = ["value", "timeout", "value", "timeout", "timeout", "value"]
    assert [[seen.kind for seen in row] for row in rows] == [kinds, kinds]
