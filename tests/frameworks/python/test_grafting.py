from hypothesis import given
from hypothesis import strategies as st

from testgen.frameworks.python.suites.grafting import graft, graft_all

OLD = """\
import os
from shop import total


def helper():
    return 1


class Tests:
    def test_old(self):
        assert total() == helper()


if __name__ == "__main__":
    main()
"""
NEW = "\n    def test_new(self):\n        assert {}\n"


def with_method(check):
    return OLD.replace("helper()\n\n\nif", f"helper()\n{NEW.format(check)}\n\nif")


def grafted(drafted, kept, current=OLD, superseded=()):
    data, names = graft(current.encode(), OLD, drafted, kept, superseded)
    return data.decode(), names


def test_a_test_brings_what_it_needs_and_nothing_else():
    wanted = (
        with_method("tax(RATE)")
        .replace("import total", "import tax, total")
        .replace("def helper", "RATE = 2\n\n\ndef helper")
    )
    drafted = "import json\n" + wanted.replace("import os\n", "") + "\ndef test_dropped():\n    assert json\n"
    text, _ = grafted(drafted, ["Tests::test_new"])
    assert text.replace("\n", "") == wanted.replace("\n", "")


def test_a_changed_helper_goes_beside_the_one_that_old_tests_use():
    text, _ = grafted(with_method("helper()").replace("return 1", "return 2"), ["Tests::test_new"])
    assert "def helper():\n    return 1\n\n\ndef helper_2():\n    return 2\n" in text
    assert "assert total() == helper()\n" in text
    assert "assert helper_2()\n" in text


def test_an_old_test_gives_way_only_to_a_stronger_one_or_if_superseded():
    stronger, weaker = (
        OLD.replace("helper()\n\n\nif", "helper()\n        assert os\n\n\nif"),
        OLD.replace("==", ">=", 1),
    )
    assert grafted(stronger, ["Tests::test_old"])[0] == stronger
    assert grafted(weaker, ["Tests::test_old"], superseded=["Tests::test_old"])[0] == weaker
    text, names = grafted(weaker, ["Tests::test_old"])
    assert names == {"Tests::test_old": "Tests::test_old_2"}
    assert "total() == helper()" in text


def test_classes_of_one_name_from_two_drafts_are_both_kept():
    first, second = (f"{OLD}\n\nclass More:{NEW.format(n)}" for n in (1, 2))
    text, names = grafted(second, ["More::test_new"], current=grafted(first, ["More::test_new"])[0])
    assert names == {"More::test_new": "More2::test_new"}
    assert text.count("def test_new") == 2


@given(st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]), st.booleans())
def test_every_byte_of_the_file_stays(ending, encoding, last_line_ends):
    head = "# coding: latin-1\n" if encoding == "latin-1" else ""
    old = f"{head}# café \t\ndef test_old():\n\tassert 1" + "\n" * last_line_ends
    saved = old.replace("\n", ending).encode(encoding)
    data, _ = graft(saved, old, old + "\ndef test_new():\n\tassert 'é'\n", ["test_new"], ())
    assert data.startswith(saved)
    assert data.decode(encoding).endswith(f"1{ending * 3}def test_new():{ending}\tassert 'é'{ending}")


def test_one_text_with_two_helpers_is_two_tests():
    first, second = (f"{with_method('value()')}\n\ndef value():\n    return {n}\n" for n in (1, 2))
    text, names = grafted(second, ["Tests::test_new"], current=grafted(first, ["Tests::test_new"])[0])
    assert names == {"Tests::test_new": "Tests::test_new_2"}
    assert "test_new(self):\n        assert value()" in text
    assert "test_new_2(self):\n        assert value_2()" in text


def test_a_row_joins_the_table_of_a_test_that_is_itself_unchanged():
    old = 'CASES = [1]\n\n\n@parametrize("n", CASES)\ndef test_n(n):\n    assert n\n'
    drafted = old.replace("[1]", "[1, 2]")
    assert graft(old.encode(), old, drafted, ["test_n"], ()) == (drafted.encode(), {"test_n": "test_n"})


def test_fixtures_that_two_drafts_append_are_both_kept_unless_they_share_a_name():
    old, fixture = b"import pytest\n", b"\n\n@pytest.fixture\ndef %b():\n    return %d\n"
    one, two = fixture % (b"one", 1), fixture % (b"two", 2)
    assert graft_all(old + one, old, old + two) in (old + one + two, old + two + one)
    assert graft_all(old + one, old, old + fixture % (b"one", 2)) is None
