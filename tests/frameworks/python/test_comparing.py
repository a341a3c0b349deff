"""Direct calls of changed functions: what they show, and what they leave to a refactor."""

import textwrap

import pytest

from testgen.frameworks.choose import open_framework
from testgen.frameworks.comparing import Versions
from testgen.frameworks.python.comparing.calls import read_value, spell
from testgen.frameworks.python.comparing.results import ProbeResult, read_result
from testgen.frameworks.python.runner import Observation
from testgen.support.config import Settings
from testgen.workspace import UNCHANGED, Change
from tests.support import write_files

CART = """
class Cart:
    def __init__(self):
        self._items = []
    def add(self, price, qty=1):
        self._items.append((price, qty))
    def total(self):
        t = sum(p * q for p, q in self._items)
        return t - 10 if t >= 250 else t
"""
RATE = """
def _rate(kind):
    return {"gold": 20}.get(kind, 0)
def price(n, kind):
    return n - n * _rate(kind) // 100
"""
ORDER = """
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
class Tier(Enum):
    PLAIN = 1
    GOLD = 2
@dataclass
class Order:
    amount: Decimal
    tier: Tier
def is_free(order: Order):
    return order.tier is Tier.GOLD and order.amount > Decimal("49.99")
"""
STAMPED = "import time\ndef order(n):\n    return {'at': time.time(), 'free': n >= 40}\n"


def compare(tmp_path, old, *edits, files=None, moved=None):
    """`edits` are pairs of a text and what replaces it."""
    new = old = textwrap.dedent(old)
    for text, other in edits:
        assert text in new
        new = new.replace(text, other)
    write_files(tmp_path, {"m.py": old, **(files or {})})
    changed = {moved: new.encode(), "m.py": None} if moved else {"m.py": new.encode()}
    tests = [path for path in files or () if path.startswith("test_")]
    with open_framework(tmp_path, Settings()) as framework:
        return framework.comparer.compare(Versions(UNCHANGED, Change("new", changed), [*changed], tests), 60)


def shown(comparison):
    return [f"{each.probe}: {each.old} -> {each.new}" for each in comparison.differences]


def slow(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("old", "edit", "expected"),
    [
        pytest.param(
            CART, (">= 250", "> 250"), "it = Cart(); it.add(250); it.total(): 240 -> 250", id="method"
        ),
        slow(RATE, (".get(kind,", ".get(kind.lower(),"), "'GOLD'): ", id="helper"),
        slow(ORDER, ("amount > D", "amount >= D"), "is_free(Order(Decimal('49.99'), Tier.GOLD))", id="types"),
        slow(
            "def f(a, b):\n    return 0 if a * b + 17 >= 7919 else 5\n", (">=", ">"), ": 0 -> 5", id="product"
        ),
        slow(
            "def f(rows):\n    return sum(r['price'] for r in rows if r['qty'] > 9)\n",
            ("> 9", ">= 9"),
            "f([{'price': 1, 'qty': 9}]): 0 -> 1",
            id="records",
        ),
        slow("def f(s):\n    return len(s.split())\n", ("split()", "split(' ')"), "f(''): 0 -> 1", id="text"),
        slow(
            "def f(xs, n=None):\n    return xs if n is None else xs[:n]\n",
            ("n is None", "not n"),
            "n=0",
            id="option",
        ),
        slow(
            "def f(x, acc=None):\n    acc = [] if acc is None else acc\n    acc.append(x)\n    return list(acc)\n",
            ("acc=None", "acc=[]"),
            "f(0); f(0): [0] -> [0, 0]",
            id="shared default",
        ),
        slow(
            "def f(xs):\n    return sorted(xs)[-1]\n",
            ("return sorted(xs)", "xs.sort(); return xs"),
            "argument 1 after f([1, 0]): [1, 0] -> [0, 1]",
            id="argument",
        ),
        slow("def f(n):\n    print(n > 7)\n", (">", ">="), "what f(7) prints", id="output"),
        slow(
            "from datetime import date\ndef f(due: date, paid: date):\n    return (paid - due).days > 30\n",
            ("> 30", ">= 30"),
            "False -> True",
            id="dates",
        ),
        slow(STAMPED, (">=", ">"), "order(40)['free']: True -> False", id="beside a timestamp"),
        slow(
            "def f(n):\n    return n\n",
            ("def", "oops\ndef"),
            "import m: fine -> raises NameError",
            id="import",
        ),
        slow(
            "T = {}\ndef _add(k, v):\n    T[k] = v\ndef f(k):\n    return T.get(k)\n_add('sheep', 7)\n",
            ("7", "8"),
            "f('sheep'): 7 -> 8",
            id="table filled on loading",
        ),
    ],
)
def test_the_smallest_input_that_differs_is_shown(tmp_path, old, edit, expected):
    assert expected in "\n".join(shown(compare(tmp_path, old, edit)))


@pytest.mark.parametrize(
    ("old", "edits"),
    [
        pytest.param(RATE, [('return {"', 'return -{"'), ("* _rate", "* -_rate")], id="a helper's contract"),
        slow(CART, [("_items", "_lines")], id="private state"),
        slow("def f(n):\n    return 0 if n >= 100 else 5\n", [(">= 100", "> 99")], id="whole numbers"),
        slow("def f(a: float, b: float):\n    return a * b / 3\n", [("b / 3", "(b / 3)")], id="float noise"),
        slow("def f(s):\n    return s == s[::-1]\n", [("s[::-1]", "''.join(reversed(s))")], id="other types"),
        slow(
            "def f(w: list[str]):\n    return list(set(w))\n",
            [("set(", "dict.fromkeys(")],
            id="order of a set",
        ),
        slow(
            "import random\ndef f(n):\n    return random.randint(0, 1)\n",
            [("int(0, 1)", "range(2)")],
            id="chance",
        ),
        slow(STAMPED, [("n >= 40", "not n < 40")], id="a timestamp"),
    ],
)
def test_what_a_caller_cannot_rely_on_is_free_to_change(tmp_path, old, edits):
    comparison = compare(tmp_path, old, *edits)
    assert (shown(comparison), comparison.unreached) == ([], [])
    assert comparison.probes > 20


def test_inputs_that_no_guess_would_find_come_from_the_tests(tmp_path):
    old = "import ipaddress\ndef f(text):\n    return ipaddress.ip_network(text).prefixlen > 20\n"
    test = "from m import f\ndef test_f():\n    assert f('0.0.0.0/24')\n"
    comparison = compare(tmp_path, old, ("> 20", ">= 20"), files={"test_m.py": test})
    assert shown(comparison) == ["f('0.0.0.0/20'): False -> True"]


@pytest.mark.slow
def test_a_changed_constant_is_compared_through_another_module(tmp_path):
    user = {"use.py": "from m import LIMIT\ndef is_late(s):\n    return s > LIMIT\n"}
    comparison = compare(tmp_path, "LIMIT = 60 * 60\n", ("60 * 60", "3601"), files=user)
    assert shown(comparison) == ["is_late(3601): True -> False"]


@pytest.mark.slow
def test_in_a_large_change_each_function_is_tried_at_its_own_boundaries(tmp_path):
    old = "".join(f"def f{n}(a, b):\n    return b if a >= {7 * n + 11} else a + b\n" for n in range(45))
    comparison = compare(tmp_path, old, ("a + b", "b + a"), (">= 319", "> 319"))
    assert (shown(comparison), comparison.unreached) == (["f44(319, 0): 0 -> 319"], [])


def test_a_function_counts_as_reached_only_where_it_changed(tmp_path):
    comparison = compare(
        tmp_path, "def make():\n    def f(n):\n        return n > 9\n    return f\n", (">", ">=")
    )
    assert [each.name for each in comparison.unreached] == ["make"]


@pytest.mark.slow
def test_a_function_is_followed_to_another_file(tmp_path):
    comparison = compare(tmp_path, "def f(n):\n    return n > 7\n", (">", ">="), moved="n.py")
    assert [(each.function.path, each.probe) for each in comparison.differences] == [("n.py", "f(7)")]


def test_a_changed_condition_around_definitions_is_named(tmp_path):
    old = "import sys\nif sys.argv:\n    from math import floor as f\nelse:\n    from math import ceil as f\n"
    [said] = compare(tmp_path, old, ("if sys", "if not sys")).not_compared
    assert said.startswith("Code outside any function changed in m.py")


def test_what_cannot_be_compared_is_named(tmp_path):
    old = "def f(n):\n    return n\ndef g(a, b):\n    return a - b\n"
    comparison = compare(tmp_path, old, ("def f", "def h"), ("a, b", "b, a"))
    assert (comparison.differences, [each.name for each in comparison.unreached]) == ([], ["h", "g"])
    assert [text.split(",")[0] for text in comparison.not_compared] == [
        "g in m.py takes other parameters now",
        "f is gone",
    ]


@pytest.mark.slow
def test_a_probe_that_hangs_is_dropped_and_one_that_only_now_hangs_is_named(tmp_path):
    comparison = compare(tmp_path, "def f(n):\n    while n > 0:\n        n -= 1\n", ("> 0", "!= 0"))
    assert (comparison.differences, comparison.out_of_time) == ([], False)
    assert comparison.not_compared == ["f(-1) ends with the old code, and hangs or crashes with the new."]


def test_what_comes_back_from_the_sandbox_is_read_and_never_run():
    assert spell(read_value("_('shop:Item')([1, (2,)], n=_('decimal:Decimal')('1.50'))")[0]) == (
        "Item([1, (2,)], n=Decimal('1.50'))"
    )
    assert read_value("__import__('os').getcwd()") == read_value("{[1]: 2}") == read_value("(") == []
    assert read_result(Observation("value", "'[1]'")) == ProbeResult("hung")
