import pytest

from testgen.tasks.examples import find_examples
from testgen.tasks.functions import find_functions
from testgen.tasks.prohibitions import find_prohibitions
from testgen.tasks.records import CodeExample, CommandExample, FileExample

STACK = """
class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def pop(self): return self.items.pop({index})
    def __len__(self): return len(self.items)
"""


def passes(example, solution):
    try:
        exec(solution + "\n" + example.code, {})
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    "session",
    [
        ">>> s = Stack()\n>>> s.push(1)\n>>> s.push(2)\n>>> s.pop()\n2\n>>> len(s)\n1",
        ">>> from stack import Stack\n>>> s = Stack()\n>>> for n in (1, 2):\n...     s.push(n)\n>>> print(s.pop())\n2",
        "s = Stack()\ns.push(1)\ns.push(2)\ns.pop()  # => 2\ns.pop()  # 1\ns.pop()  # raises IndexError",
        "s = Stack()\ns.push(1); s.push(2)\nassert s.pop() == 2",
        "s = Stack()\ns.push(1)\ns.push(2)\ntop = s.pop()\nprint(top)  # 2",
        "s = Stack()\ns.push(1)\ns.push(2)\ns.pop() -> 2",
    ],
)
def test_a_session_with_state_becomes_code_that_tells_right_from_wrong(session):
    [example] = find_examples(f"Write a class `Stack`.\n\n```\n{session}\n```\n")
    assert passes(example, STACK.format(index=-1))
    assert not passes(example, STACK.format(index=0))


def test_a_description_pasted_with_no_break_spaces_reads_the_same_except_in_strings():
    text = "Write `pad(s, n)`. Don't use `re`, it's slow.\n\n    pad('a', 1) == 'a_'\n"
    plain, pasted = text.replace("_", "\xa0"), text.replace("_", " ").replace(" ", "\xa0")
    for find in (find_examples, find_functions, find_prohibitions):
        assert len(find(pasted)) == 1
        assert find(pasted) == find(plain)
    assert find_examples(pasted) != find_examples(text.replace("_", " "))


def test_an_expected_exception_must_be_raised():
    text = "Write a class `Stack`.\n\n>>> Stack().pop()\nTraceback (most recent call last):\nstack.Empty: no items"
    [example] = find_examples(text)
    solution = "class Empty(Exception): pass\nclass Stack:\n    def pop(self): {}"
    assert passes(example, solution.format("raise Empty"))
    assert not passes(example, solution.format("return None"))


@pytest.mark.parametrize("gap", ["s.push(something)", "...", "push an item"])
def test_a_session_ends_where_a_step_cannot_be_repeated(gap):
    text = f"Write a class `Stack`.\n\n>>> s = Stack()\n>>> len(s)\n0\n>>> {gap}\n>>> len(s)\n1"
    assert [example.code for example in find_examples(text)] == ["s = Stack()\nassert len(s) == 0"]


@pytest.mark.parametrize(
    "session", [">>> put('a', 1)\n>>> get('a')\n1", "```\nput('a', 1)\nget('a') -> 1\n```"]
)
def test_functions_that_share_state_stay_together(session):
    [example] = find_examples(f"Write `put(key, value)` and `get(key)`.\n\n{session}")
    assert example.code == "put('a', 1)\nassert get('a') == 1"


def test_a_wrapped_call_keeps_its_wrapper():
    [example] = find_examples("Write a generator `upto(n)`: `list(upto(2))` gives `[0, 1]`.")
    assert example == CodeExample("assert list(upto(2)) == [0, 1]", "`list(upto(2))` gives `[0, 1]`")


@pytest.mark.parametrize("shown", ["assert abs(half(5) - 2.5) < 1e-3", ">>> print(half(5) > 2)\nTrue"])
def test_a_check_that_is_more_than_a_call_stays_code(shown):
    [example] = find_examples(f"Write `half(n)`.\n\n{shown}\n")
    assert passes(example, "def half(n): return n / 2")
    assert not passes(example, "def half(n): return n // 2")


def test_printed_text_is_compared_as_text():
    [example] = find_examples("Write `box(n)`.\n\n>>> print(box(2))\n##\n##\n")
    assert passes(example, "def box(n): return '##\\n##'")
    assert not passes(example, "def box(n): return '##'")


def test_a_function_that_prints_has_no_result_to_compare():
    assert find_examples("Write `show(n)`, which prints the square.\n\n>>> show(3)\n9\n") == []


def commands(transcript):
    found = find_examples(f"Write wc.py.\n\n```console\n{transcript}\n```\n", "wc.py")
    assert all(isinstance(example, CommandExample) for example in found)
    return [(example.args, example.stdin, example.stdout) for example in found]


@pytest.mark.parametrize(
    ("line", "args", "stdin"),
    [
        ("python wc.py -l 'a b'", ("-l", "a b"), ""),
        ("./wc.py", (), ""),
        ("python3 -m wc --top 2  # a remark", ("--top", "2"), ""),
        ("python wc.py \\\n  -l", ("-l",), ""),
        ('echo "a b" | python wc.py', (), "a b\n"),
        ("printf 'a\\nb' | python wc.py -l", ("-l",), "a\nb"),
    ],
)
def test_reads_a_run_of_the_solution(line, args, stdin):
    assert commands(f"$ {line}\n2\n  words\n") == [(args, stdin, "2\n  words\n")]


@pytest.mark.parametrize(
    "transcript",
    [
        "$ python other.py\n2",
        "$ python wc.py | sort\n2",
        "$ python wc.py < words.txt\n2",
        "$ python wc.py <<EOF\na\nEOF\n1",
        "$ python wc.py *.txt\n2",
        "$ python wc.py <file>\n2",
        "$ python wc.py\n1\n...\n9",
        "$ python wc.py nowhere\nerror: no such thing",
        "$ python wc.py -x\nbad flag\n$ echo $?\n2",
        "$ echo hi > a.txt\n$ python wc.py a.txt\n1",
        "$ cat a.txt\nhi\n$ python wc.py a.txt\n1",
        "$ python wc.py add milk\n$ python wc.py list\nmilk",
    ],
)
def test_leaves_runs_that_cannot_be_repeated_as_shown(transcript):
    assert commands(transcript) == []


def test_reads_sample_input_and_output_of_a_program():
    text = "Sum the numbers on standard input.\n\nSample input:\n```\n1 2\n```\nSample output:\n```\n3\n```\n"
    [example] = find_examples(text)
    assert (example.args, example.stdin, example.stdout) == ((), "1 2\n", "3\n")


@pytest.mark.parametrize(
    ("lead_in", "lines"),
    [
        ("`report.csv` must start with:", ("city,total", "Oslo,3")),
        ("Its first lines are:", ("city,total", "Oslo,3")),
        ("`report.csv` looks like this:", ("city,total",)),
        ("`sales.csv` starts with:", None),
    ],
)
def test_reads_what_is_sure_about_an_output_file(lead_in, lines):
    text = f"Read `sales.csv` and write `report.csv`. {lead_in}\n\n```csv\ncity,total\nOslo,3\n...\n```\n"
    assert find_examples(text) == ([FileExample("report.csv", lines, "\n".join(lines))] if lines else [])
