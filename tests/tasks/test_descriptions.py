import io
import sys

import pytest

from testgen.support.errors import InputError
from testgen.tasks.description import read_description
from testgen.tasks.functions import find_functions
from testgen.tasks.kinds import task_type
from testgen.tasks.paths import find_outputs, guess_solution
from testgen.tasks.prohibitions import find_prohibitions


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("Word-Count.md", "# Anything", "word_count"),
        ("task.md", "# Task: Résumé parser\n", "resume_parser"),
        ("README.md", "Ranges\n======\n", "ranges"),
        ("task.md", "# Task\nWrite `parseDate(text)`.", "parse_date"),
        ("solution.py", '# a comment\ndef median(xs):\n    """The middle."""', "median"),
        ("2-sum.txt", "Add.", "task_2_sum"),
        ("任务.md", "求和", "task"),
        ("task.md", "# " + "very long " * 20, "very_long_very_long_very_long_very_long"),
    ],
)
def test_names_the_task(tmp_path, file, text, name):
    (tmp_path / file).write_text(text)
    assert read_description(tmp_path / file).name == name


def test_reads_standard_input_however_it_was_saved(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("Write `f(x)`.\r\n".encode("utf-16"))))
    description = read_description("-")
    assert (description.name, description.text) == ("f", "Write `f(x)`.\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n#\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r\x01\x02", "not a text file"),
        (b"a" * 500_000, "larger than"),
    ],
    ids=["empty", "binary", "oversized"],
)
def test_refuses_what_is_no_description(tmp_path, content, cause):
    (tmp_path / "task.md").write_bytes(content)
    with pytest.raises(InputError, match=f"task.md: .*{cause}"):
        read_description(tmp_path / "task.md")


@pytest.mark.parametrize(
    ("text", "signatures"),
    [
        ("Implement `clamp(x: int, low=0) -> int`, like `max(a, b)`.", ["clamp(x: int, low=0) -> int"]),
        ("Write a function clamp(x, low) that limits x.", ["clamp(x, low)"]),
        ("Write a function called `clamp`.", ["clamp(...)"]),
        ("`clamp()` limits. Its signature is `clamp(x, low)`.", ["clamp(x, low)"]),
        ("Limit a number.\nassert set(clamp(1)) == set([1])", ["clamp(...)"]),
        ("Add up.\nassert sum(1, 2) == 3", ["sum(...)"]),
        ("Using the existing `clean(text)`, add `slug(text)`.", ["slug(text)"]),
        ("Write `encode(s)` and `decode(s)`.", ["encode(s)", "decode(s)"]),
        ("```python\ndef clamp(x, *, low=0): ...\n```", ["clamp(x, *, low=0)"]),
        ("```python\ndef clamp(x: int) -> int:\n```", ["clamp(x: int) -> int"]),
        ('def given(x):\n    return x\n\ndef wanted(y):\n    """Do it."""', ["wanted(y)"]),
        (
            "```python\nclass Cache:\n    def __init__(self, size): ...\n"
            "    def get(self, key): ...\n```\n`get(key)` looks up.",
            ["Cache(size)"],
        ),
        ("Write a class `Cache` with methods `get(key)` and `put(key, value)`.", ["Cache(...)"]),
        ("Write a report of sales (by city). It runs in O(n).", []),
    ],
)
def test_finds_what_is_asked_for(text, signatures):
    assert [function.signature for function in find_functions(text)] == signatures


@pytest.mark.parametrize(
    ("sentence", "modules", "names"),
    [
        ("Do not use the `statistics` module.", ("statistics",), ()),
        ("Don't import re or numpy.", ("re", "numpy"), ()),
        ("You must **not** call `sorted()` or `list.sort`; use `heapq`.", (), ("sorted", "list.sort")),
        ("Solve it without using eval.", (), ("eval",)),
        ("`itertools` is not allowed.", ("itertools",), ()),
        ("Do not use `int()` to parse `text`.", (), ("int",)),
        ("Do not use any library other than `csv`.", (), ()),
        ("Do not use recursion.", (), ()),
        ("Never modify `items`.", (), ()),
    ],
)
def test_finds_prohibitions(sentence, modules, names):
    [found] = find_prohibitions(f"Sort things. {sentence} Be quick.")
    assert (found.quote, found.modules, found.names) == (sentence, modules, names)


def test_finds_prohibitions_in_a_list():
    found = find_prohibitions(
        "Do not use:\n- `re`\n- `eval()`\n\nUse only the standard library.\n\n- `csv` helps"
    )
    assert [(p.modules, p.names, p.third_party) for p in found] == [
        (("re",), (), False),
        ((), ("eval",), False),
        ((), (), True),
    ]


def test_rules_about_input_are_not_prohibitions():
    assert find_prohibitions("Negative numbers are not allowed. Names do not contain digits.") == ()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Fix the crash when converting CSV to JSON.", "debugging"),
        ("Convert `a.csv` to Parquet.", "conversion"),
        ("Refactor the parser.", "refactoring"),
        ("Write a function that finds a fixed prefix.", "implementation"),
    ],
)
def test_tells_the_type(text, kind):
    assert task_type(text) == kind


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("Read `sales.csv` and write `out/report.csv`.", ["out/report.csv"]),
        ("Write the totals from sales.csv to report.csv.", ["report.csv"]),
        ("Write a summary of `sales.csv` to `report.csv`.", ["report.csv"]),
        ("Convert /app/sales.csv into /app/sales.parquet.", ["sales.parquet"]),
        ("Save your regex in /app/regex.txt", ["regex.txt"]),
        ("Create a file called `a.txt` and `b.txt`.", ["a.txt", "b.txt"]),
        ("## Output\n\n- `a.json`: totals\n- `b.json`: errors", ["a.json", "b.json"]),
        ("`done.txt` must be created.", ["done.txt"]),
        ("Write a script that cleans `sales.csv`.", []),
        ("Write a function that counts the rows in `sales.csv`.", []),
        ("Produce one line for each row in `sales.csv`.", []),
        ("The data is stored in `sales.csv`.", []),
        ("Another program writes `sales.csv`.", []),
        ("Read `sales.csv`, sort it and save it to `sales.csv`.", []),
        ("Do not create `tmp.txt`.", []),
        ("Write to /etc/a.conf, ../b.txt or https://example.com/c.json.", []),
    ],
)
def test_tells_outputs_from_inputs(tmp_path, text, outputs):
    (tmp_path / "sales.csv").write_text("city\n")
    assert list(find_outputs(text, tmp_path)) == outputs


@pytest.mark.parametrize(
    ("text", "solution"),
    [
        ("Write `wc.py`, which counts words.", "wc.py"),
        (
            "Implement `slug(text)` in `src/pkg/text.py`, with tests in `tests/test_text.py`.",
            "src/pkg/text.py",
        ),
        ("Add a function `slug` to `pkg/text.py`.", "pkg/text.py"),
        ("Fix the bug in `parser.py`.", "parser.py"),
        ("In `pkg/text.py`, add `slug(text)`.", "pkg/text.py"),
        ("Count words.\n\n```\n$ python wc.py\n```", "wc.py"),
        ("Save a regex for dates in /app/regex.txt.", "regex.txt"),
        ("Write a script that saves totals to `report.csv`.", None),
        ("Write `slug(text)`, using the helpers in `util.py`.", None),
        ("Create `a.py` and `b.py`.", None),
    ],
)
def test_guesses_the_solution_only_when_it_is_plain(tmp_path, text, solution):
    assert guess_solution(text, tmp_path) == solution
