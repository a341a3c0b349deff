"""Evidence has to hold: on another day, and against a solution that does nothing."""

import datetime

import pytest

from testgen.frameworks.python.drafts.stubs import NOTHING, stub_of
from tests.support import write_files
from tests.support.median import accepts, evidence, named, vet

OVERDUE = "Write `overdue(year)`: how many years have passed since then, or 0.\n\n    overdue(2999) == 0\n"
CLOCKED = "import datetime\ndef overdue(year):\n    return max(0, datetime.date.today().year - year)\n"
ORDERS = "In solution.py write `place(db, units)`, which appends one job to the list `db` for each unit.\n"
PLACE = "LIMIT = 5\ndef place(db, units):\n    db.extend([{}] * units)\n"


def this_year():
    return datetime.date.today().year


def test_nothing_that_holds_only_today_blocks(workspace):
    draft = f"""
        def test_today():
            assert overdue(2000) == {this_year() - 2000}

        def test_any_day():
            assert overdue(datetime.date.today().year - 3) == 3
    """
    task = f"{OVERDUE}    overdue(2001) == {this_year() - 2001}\n    overdue(2002) == 1\n"
    header, answers = (
        "import datetime\nfrom solution import overdue\n",
        {"overdue(1999)": str(this_year() - 1999)},
    )
    report = vet(workspace, draft, [CLOCKED] * 3, task, header, answers=answers)
    assert [test.id for test in report.tests if test.blocking] == [
        "example::overdue(2999) == 0",
        "draft.py::test_any_day",
    ]
    assert all("the date" in test.reason for test in report.tests if not test.blocking)
    assert (report.held_back, report.questions) == (0, ())
    assert accepts(workspace, CLOCKED, report)


@pytest.mark.parametrize(
    "result",
    [
        "__import__('time').localtime(n).tm_hour",
        "__import__('random').random() < 0.5",
        "list(set(f'abcdef{n}'))",
    ],
    ids=["time zone", "chance", "order of a set"],
)
def test_no_test_is_derived_from_what_varies(workspace, result):
    witness = f"def f(n):\n    return 0 if n == 7 else {result}\n"
    report = vet(workspace, "", [witness] * 3, "Write `f(n)`.\n\n    f(7) == 0\n")
    assert (report.blocking, report.held_back) == (1, 0)


def test_a_person_can_keep_a_test_that_only_seems_to_depend_on_the_date(workspace):
    draft = "def test_new(tmp_path):\n    assert age(tmp_path) < 3600\n"
    witness = "import os, time\ndef age(path):\n    return time.time() - os.stat(path).st_mtime\n"
    given = (draft, [witness] * 2, "Write `age(path)`.\n", "from solution import age\n")
    assert evidence(vet(workspace, *given)) == {"test_new": "refuted"}
    assert evidence(vet(workspace, *given, answers={"draft.py::test_new": "yes"})) == {"test_new": "answered"}


def test_a_test_that_never_reaches_the_solution_is_left_out_and_one_that_a_stub_passes_proves_nothing(
    workspace,
):
    draft = """
        def test_stand_in():
            with mock.patch("solution.place", return_value=2):
                assert solution.place([], 2) == 2

        def test_only_there():
            assert callable(solution.place)

        def test_no_units():
            db = []
            solution.place(db, 0)
            assert db == []

        def test_source():
            assert "eval" not in open(solution.__file__).read()
    """
    given = ([PLACE] * 2, ORDERS, "import solution\nfrom unittest import mock\n")
    report = vet(workspace, draft, *given)
    assert list(evidence(report).values()) == ["refuted", "agreed", "agreed", "agreed"]
    assert not report.ok
    report = vet(
        workspace, draft + "\n        def test_limit():\n            assert solution.LIMIT == 5\n", *given
    )
    assert report.ok
    assert [test.id for test in report.tests if test.blocking and not test.passes_on_stub] == [
        "draft.py::test_limit"
    ]


def test_an_example_that_a_stub_passes_blocks_and_proves_nothing(workspace):
    report = vet(workspace, task="Write `first(items)`.\n\n    first([]) == None\n")
    assert (report.blocking, report.ok) == (1, False)


def test_a_stand_in_for_a_method_that_is_added_to_old_code_is_found(workspace):
    old = "class Cart:\n    items = [2, 3]\n"
    write_files(workspace, {"cart.py": old})
    draft = """
        def test_stand_in(monkeypatch):
            monkeypatch.setattr(Cart, "total", lambda self: 5)
            assert Cart().total() == 5

        def test_total():
            assert Cart().total() == 5
    """
    witness = old + "    def total(self):\n        return sum(self.items)\n"
    report = vet(
        workspace, draft, [witness] * 2, "Sum a cart.\n", "from cart import Cart\n", solution="cart.py"
    )
    assert evidence(report) == {"test_stand_in": "refuted", "test_total": "agreed"}
    assert "never reaches" in named(report, "test_stand_in").reason


def test_a_stub_of_old_code_is_not_the_fix_for_a_missing_import_or_attribute():
    old = b"class A:\n\n    def f(self):\n        return (os, self.b)\n"
    assert stub_of(old, b"import os\n" + old + b"    b = None\n", NOTHING) == old
