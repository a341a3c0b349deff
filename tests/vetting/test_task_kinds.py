import site
import subprocess
import sys

import testgen
from tests.support import write_files
from tests.support.median import accepts, evidence, named, vet

SALES = "region,amount\nnorth,10\nsouth,5\nnorth,-4\neast,7\nsouth,1\neast,2\n"


def totals(keep="True", emit="print(text)"):
    return f"""\
import csv
sums = {{}}
for row in csv.DictReader(open("sales.csv")):
    amount = int(row["amount"])
    sums[row["region"]] = sums.get(row["region"], 0) + (amount if {keep} else 0)
text = "region,total\\n" + "".join(f"{{k}},{{v}}\\n" for k, v in sorted(sums.items()))
{emit}
"""


def test_a_class_is_examined_by_its_doctest(workspace):
    task = "Write a class `Stack`.\n\n>>> s = Stack()\n>>> s.push(1)\n>>> s.push(2)\n>>> s.pop()\n2\n"
    stack = "class Stack(list):\n    push = list.append\n"
    queue = stack + "    def pop(self): return list.pop(self, 0)\n"
    draft = "def test_empty():\n    with pytest.raises(IndexError):\n        Stack().pop()\n"
    report = vet(workspace, draft, [stack, stack, queue], task, "import pytest\nfrom solution import Stack\n")
    assert [witness.qualified for witness in report.witnesses] == [True, True, False]
    assert evidence(report) == {"test_empty": "agreed"}
    assert accepts(workspace, stack, report)
    assert not accepts(workspace, queue, report)


def test_a_question_about_a_program_shows_the_fewest_input_rows(workspace):
    write_files(workspace, {"sales.csv": SALES})
    task = "Write a program that reads `sales.csv` and prints the total amount for each region, as CSV.\n"
    draft = """
        import subprocess, sys
        def test_header():
            done = subprocess.run([sys.executable, "solution.py"], capture_output=True, text=True)
            assert done.stdout.startswith("region,total")
    """
    report = vet(workspace, draft, [totals(), totals("amount > 0")], task, header="")
    assert evidence(report) == {"test_header": "agreed"}
    (question,) = report.questions
    assert question.context == "sales.csv:\nregion,amount\nnorth,-4"
    assert question.options == ('"region,total\\nnorth,-4"', '"region,total\\nnorth,0"')
    report = testgen.answer({question.id: question.options[0]})
    assert accepts(workspace, totals(), report)
    assert not accepts(workspace, totals("amount > 0"), report)


def test_a_shell_transcript_is_an_example(workspace):
    task = "Write a program that shouts.\n\n```\n$ python solution.py hi there\nHI THERE\n```\n"
    shout = "import sys\nprint(' '.join(sys.argv[1:]).upper())\n"
    report = vet(workspace, "", [shout, "print('no')"], task)
    assert [witness.qualified for witness in report.witnesses] == [True, False]
    assert accepts(workspace, shout, report)


def test_witnesses_of_a_report_may_be_scripts_and_a_stale_report_is_ignored(workspace):
    write_files(workspace, {"sales.csv": SALES, "report.csv": "region,total\neast,9\n"})
    task = "Read `sales.csv` and write the total amount for each region to `report.csv`.\n"
    write = 'open("report.csv", "w").write(text)'
    draft = "def test_east():\n    assert 'east,9' in open('report.csv').read()\n"
    witnesses = [totals(emit=write), totals("amount > 0", write)]
    report = vet(workspace, draft, witnesses, task, header="", solution="report.csv")
    assert (named(report, "test_east").evidence, named(report, "test_east").regression) == ("agreed", False)
    (question,) = report.questions
    assert question.options == ('"north,6"', '"north,10"')
    assert question.context.splitlines()[2:] == ["north,10", "north,-4"]
    report = testgen.answer({question.id: question.options[0]})
    assert accepts(workspace, "region,total\neast,9\nnorth,6\nsouth,6\n", report)
    assert not accepts(workspace, "region,total\neast,9\nnorth,10\nsouth,6\n", report)


def test_a_regex_file_is_judged_by_its_tests_and_not_by_its_spelling(workspace):
    draft = """
        import re
        PATTERN = open("regex.txt").read().strip()
        def test_year():
            assert re.fullmatch(PATTERN, "2024")
        def test_short():
            assert not re.fullmatch(PATTERN, "24")
    """
    write_files(workspace / "witnesses", {"a.txt": r"\d{4}", "b/regex.txt": "[0-9]{4}", "c.txt": r"\d+"})
    report = vet(workspace, draft, (), "Write a regex for a year to `regex.txt`.", "", solution="regex.txt")
    assert evidence(report) == {"test_year": "agreed", "test_short": "unconfirmed"}
    assert (report.questions[0].call, report.questions[0].test) == (None, "draft.py::test_short")


def test_in_an_editable_project_witnesses_must_keep_its_tests_passing(workspace):
    old = "def double(n):\n    return 2 * n\n"
    new = old + "def triple(n):\n    return 3 * n\n"
    project = {
        "src/shop/__init__.py": "",
        "src/shop/maths.py": old,
        "tests/test_old.py": "from shop.maths import double\ndef test_double():\n    assert double(2) == 4\n",
    }
    write_files(workspace, project)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    (packages,) = workspace.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{workspace / 'src'}\n{site.getsitepackages()[0]}\n")
    task = "Add `triple(n)` to `src/shop/maths.py`. For example, triple(2) == 6.\n"
    draft = "def test_new():\n    assert triple(5) == 15\ndef test_old():\n    assert double(5) == 10\n"
    header = "from shop.maths import double, triple\n"
    report = vet(workspace, draft, [new, new, new.replace("2 * n", "n")], task, header)
    assert report.solution == "src/shop/maths.py"
    assert report.witnesses[2].reason == "it breaks tests/test_old.py::test_double"
    assert [(named(report, n).evidence, named(report, n).regression) for n in ("test_new", "test_old")] == [
        ("agreed", False),
        ("agreed", True),
    ]
    assert (workspace / "src/shop/maths.py").read_text() == old


def test_a_suite_of_regression_checks_alone_is_not_ok(workspace):
    old = "def double(n):\n    return 2 * n\n"
    write_files(workspace, {"maths.py": old})
    draft = "from maths import double\ndef test_old():\n    assert double(5) == 10\n"
    report = vet(
        workspace, draft, [old, old], "Make `double` in `maths.py` take text too.", "", solution="maths.py"
    )
    assert report.blocking == 1
    assert not report.ok


def test_a_project_test_that_every_witness_breaks_is_reported_and_disqualifies_none(workspace):
    project = {
        "fees.py": "def fee(n):\n    return 1\n",
        "tests/test_old.py": "from fees import fee\ndef test_flat():\n    assert fee(9) == 1\n",
        "conftest.py": "",
    }
    write_files(workspace, project)
    new = "def fee(n):\n    return n\n"
    report = vet(
        workspace, "", [new, new], "Change `fee` in `fees.py`, so that fee(3) == 3.", solution="fees.py"
    )
    assert report.superseded == ("tests/test_old.py::test_flat",)
    assert all(witness.qualified for witness in report.witnesses)
