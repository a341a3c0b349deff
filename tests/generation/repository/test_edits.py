"""Edits as models write them."""

import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testgen.generation.repository.edits import BadEditError, read_edits

CART = """\
import math


class Cart:
    def total(self):
        total = sum(self.prices)

        return math.floor(total)

    def count(self):
        total = sum(self.prices)

        return len(self.prices)
"""
FIXED = CART.replace("math.floor(total)", "round(total)")
OLD, NEW = "        return math.floor(total)\n", "        return round(total)\n"


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def edited(reply, cart=CART, default=""):
    files = {"shop/cart.py": cart.encode(), "shop/rates.json": b'{\n"a": 1,\n"b": 2,\n"c": 3\n}\n'}
    return read_edits(reply, files.get, list(files), lambda path: not default or "test" in path, default)


FIXES = {
    "path above the fence": f"Here:\n\n**`shop/cart.py`**\n```python\n{block(OLD, NEW)}```\nDone, e.g. so.",
    "path in the fence": f"```python\n### shop/cart.py\n{block(OLD, NEW)}```",
    "bare name in prose": f"I change cart.py like this, in self.total\n{block(OLD, NEW)}",
    "no path": block(OLD, NEW),
    "another machine's path": f"/testbed/shop/cart.py\n{block(OLD, NEW)}",
    "lost indentation": f"shop/cart.py\n{block(OLD.lstrip(), NEW.lstrip())}",
    "blank lines around": "shop/cart.py\n" + block(f"\n\n{OLD}", f"\n\n{NEW}"),
    "after reasoning": f"<think>shop/cart.py\n{block(OLD, '')}</think>shop/cart.py\n{block(OLD, NEW)}",
    "CRLF": f"shop/cart.py\n{block(OLD, NEW)}".replace("\n", "\r\n"),
    "wrong counts": f"```diff\n--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -90,7 +90,9 @@\n\n-{OLD}+{NEW}```\n- a note",
    "no numbers": f"--- shop/cart.py\n+++ shop/cart.py\n@@ ... @@\n-{OLD}+{NEW}\nThat is all.",
    "codex": f"*** Begin Patch\n*** Update File: shop/cart.py\n@@ class Cart:\n-{OLD}+{NEW}*** End Patch",
    "whole file": f"shop/cart.py\n```python\n{FIXED}```\nUse it so:\n```python\nCart().total()\n```",
    "named in a comment": f"```python\n# file: shop/cart.py\n{FIXED}```",
    "named on the fence": f"```python:shop/cart.py\n{FIXED}```",
}


@pytest.mark.parametrize("form", FIXES)
def test_each_form_gives_the_same_fix(form):
    assert edited(FIXES[form]) == {"shop/cart.py": FIXED.encode()}


def test_a_file_keeps_its_line_ends():
    assert (
        edited(block(OLD, NEW), CART.replace("\n", "\r\n"))["shop/cart.py"]
        == FIXED.replace("\n", "\r\n").encode()
    )


def test_a_part_given_for_the_whole_file_loses_nothing():
    part = "class Cart:\n    # ... as before ...\n    def total(self):\n        return 0\n"
    source = edited(f"shop/cart.py\n```python\n{part}```")["shop/cart.py"].decode()
    assert ("return 0" in source, "def count" in source, "floor" in source) == (True, True, False)


def test_files_are_added_and_removed():
    reply = (
        "--- /dev/null\n+++ b/shop/tax.py\n@@ -0,0 +1 @@\n+RATE = 1\n"
        "--- a/shop/rates.json\n+++ /dev/null\n@@ -1 +0,0 @@\n-{\n"
        "\nAnd shop/new.py:\n```python\nX = 1\n```\nCheck shop/cart.py with\n```sh\nmake\n```"
    )
    assert edited(reply) == {"shop/tax.py": b"RATE = 1\n", "shop/rates.json": None, "shop/new.py": b"X = 1\n"}


def test_a_line_number_chooses_between_equal_places():
    hunk = "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -12 +12 @@\n-        total = sum(self.prices)\n"
    assert "def count(self):\n\n" in edited(hunk)["shop/cart.py"].decode()


def test_tests_that_name_no_file_go_in_the_default_one():
    reply = "This checks shop/cart.py (https://x.org/a.html):\n"
    reply += "```python\ndef test_it():\n    assert 1\n```\nRun:\n```\npytest -k test\n```"
    assert edited(reply, default="tests/test_a.py") == {"tests/test_a.py": b"def test_it():\n    assert 1\n"}


FAULTS = {
    "no edit": "I cannot help with that.",
    "2 times": "shop/cart.py\n" + block("        total = sum(self.prices)\n", ""),
    "at `return 7` are not in shop/cart.py": "shop/cart.py\n" + block("return 7\n", ""),
    "no file shop/gone.py": f"shop/gone.py\n{block(OLD, NEW)}",
    "../x.py is outside": "../x.py\n```python\nX = 1\n```",
    "/etc/x.py is outside": "--- /dev/null\n+++ /etc/x.py\n@@ -0,0 +1 @@\n+X = 1\n",
    "only a part": 'shop/rates.json\n```json\n"a": 2,\n```',
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_edit_that_cannot_be_made_says_why(fault):
    with pytest.raises(BadEditError, match=fault):
        edited(FAULTS[fault])


LINES = st.lists(st.sampled_from(["a", "  b", "c = 1", "", "-d", "+e"]), min_size=1, max_size=12)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(LINES, LINES)
def test_any_correct_diff_gives_the_new_file(old, new):
    old, new = ([f"{line}\n" for line in ["top", *lines, "end"]] for lines in (old, new))
    diff = "".join(difflib.unified_diff(old, new, "a/shop/cart.py", "b/shop/cart.py"))
    assert not diff or edited(diff, "".join(old)) == {"shop/cart.py": "".join(new).encode()}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*dict.fromkeys("\n".join(FIXES.values()).split("\n")), "\ud800", "/", "a/"]))
)
def test_any_reply_gives_files_of_the_project_or_a_reason(lines):
    try:
        paths = edited("\n".join(lines), default="test_a.py")
    except BadEditError:
        paths = {}
    assert not [path for path in paths if path.startswith(("/", ".."))]
